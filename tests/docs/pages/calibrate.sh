cp /dev/null proposed.yaml

# The number of the latest record.
latest() { seamgate log --json -n 1 | field seq; }

before() {
  case $line in
    *'close 412'*)
      send after_action '"tool": "classify", "actor": "bot", "result": {"confidence": 0.2}'
      line=${line/412/$(latest)}
      ;;
    *412*)
      send before_action '"tool": "Bash", "args": {"command": "make"}'
      line=${line/412/$(latest)}
      ;;
    *t_8f3k2m9x*)
      ticket=$(send before_action '"tool": "Bash", "args": {"command": "make"}' | field ticket)
      line=${line/t_8f3k2m9x/$ticket}
      echo 'allow: [Bash(make)]' >seamgate.yaml
      ;;
  esac
}
