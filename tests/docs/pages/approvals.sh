refund() {
  send before_action '"run": "support-4711", "actor": "support-bot", "tool": "issue_refund",'\
'"args": {"order_id": "A-'$(od -An -N4 -tu4 /dev/urandom | tr -d " ")'", "amount": 600}'
}

before() {
  case $line in
    *t_8f3k2m9x*)
      # The reader is one of the approvers.
      sed -i "s/\[dana, lee\]/[dana, $(id -un)]/" seamgate.yaml && seamgate trust
      ticket=$(refund | field ticket)
      if [[ $line == *withdraw* ]]; then seamgate approve "$ticket"; fi
      line=${line/t_8f3k2m9x/$ticket}
      ;;
    *'runs resume'*) for _ in {1..21}; do
      send before_action '"run": "support-4711", "tool": "unlisted"'
    done ;;
  esac
}
