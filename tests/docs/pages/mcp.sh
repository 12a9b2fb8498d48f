# The filesystem server is the real one. The CRM is the gateway tests' scripted server.
cat >/srv/bin/npx <<END
#!/bin/sh
[ "\$1" != -y ] || shift
package=\$1 && shift
exec node "$ROOT/.cache/mcp/node_modules/\$package/dist/index.js" "\$@"
END
printf '#!/bin/sh\nexec python %s/tests/mcp/scripted.py /srv\n' "$ROOT" >crm-server
chmod +x /srv/bin/npx crm-server
echo '[{"name": "search", "inputSchema": {"type": "object"}}]' >/srv/tools.json
echo 0123456789 | tee token.txt >bearer.txt

# Plays a client, which must be offered tools by the gateway that its arguments start.
client() {
  coproc { "$@"; }
  local answer
  echo '{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"docs","version":"1"}}}' >&"${COPROC[1]}"
  read -r answer <&"${COPROC[0]}"
  printf '%s\n' '{"jsonrpc":"2.0","method":"notifications/initialized"}' \
    '{"jsonrpc":"2.0","id":2,"method":"tools/list"}' >&"${COPROC[1]}"
  read -r answer <&"${COPROC[0]}"
  kill "$COPROC_PID" && wait "$COPROC_PID"
  [[ $answer == *inputSchema* ]] || { echo "$answer" && false; }
}

before() {
  case $line in
    'seamgate mcp --name files'*) line="client $line" ;;
    *'pin --name crm --dry-run'*) client seamgate mcp --name crm -- ./crm-server ;;
  esac
}
