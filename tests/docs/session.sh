# The shell in which one page's examples run. See README.md.
# shellcheck shell=bash

# Sees each command as $line before it runs. A page's own may prepare for it, or change it.
before() { :; }

step() {
  local line=$2 out=/srv/out/$1 exit
  { before; } >"$out.before" 2>&1 || { cat "$out.before"; exit 1; }
  case $line in
    *seamgate\ serve* | *seamgate\ *--listen* | *seamgate\ *--follow* | *http.server*) stays >"$out" 2>&1 ;;
    *) eval "$line" >"$out" 2>&1 ;;
  esac
  exit=$?
  echo "$exit" >"$out.exit"
}

# Starts a command that runs until it is stopped, and leaves it running until the next such.
stays() {
  [[ -z $staying ]] || { kill "$staying" && wait "$staying"; }
  eval "exec env ${line% &}" &
  staying=$!
  until sleep 1 && [[ -s $out || $line == *--follow* ]]; do kill -0 "$staying" || return; done
  kill -0 "$staying"
}

save() { install -D "$1" "$2"; }

policy() { cp "$1" seamgate.yaml && seamgate test && seamgate trust; }

# Events are answered without a fault, and other JSON parses.
events() {
  if grep -q '^{ *"event"' "$1"; then
    seamgate hook json <"$1" | tee /srv/verdicts && ! grep -qv '"fault":null' /srv/verdicts
  else
    python -m json.tool "$1" || python -m json.tool --json-lines "$1"
  fi
}

python_block() {
  { [[ ! -f $PAGE.py ]] || cat "$PAGE.py"; cat "$1"; } >/srv/example.py
  python /srv/example.py
}

typescript_block() {
  local package=$ROOT/packages/node
  mkdir -p /srv/node_modules
  ln -sfn "$package" /srv/node_modules/seamgate
  ln -sf "$package"/node_modules/{ai,zod,@types} /srv/node_modules
  if [[ -f $PAGE.mts ]]; then cp "$PAGE.mts" /srv/given.mts; else : >/srv/given.mts; fi
  { echo 'import "./given.mjs";'; cat "$1"; } >/srv/example.mts
  node "$package/node_modules/typescript/bin/tsc" --strict --skipLibCheck --module node16 \
    --target es2022 --types node /srv/example.mts && node /srv/example.mjs
}

# For a page's set-up: sends EVENT, with the JSON FIELDS, and prints the verdict.
send() { seamgate hook json <<<"{\"event\": \"$1\", $2}"; }

# For a page's set-up: prints one field of the JSON on standard input.
field() { python -c 'import json, sys; print(json.load(sys.stdin)[sys.argv[1]])' "$1"; }

set -eo pipefail
"$ROOT/bench/fixture.sh" /srv
cd ~/project
# shellcheck disable=SC1090
[[ ! -f $PAGE.sh ]] || source "$PAGE.sh"
set +e
