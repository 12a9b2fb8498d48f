echo 'tools: {issue_refund: {tier: irreversible}}' >seamgate.yaml

before() {
  line=${line/https:\/\/collector.example.com/http://127.0.0.1}
  [[ $line != curl* ]] || line="$line | grep '\"decision\":\"ask\"'"
}
