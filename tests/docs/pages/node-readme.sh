echo 'allow: [issue_refund]' >seamgate.yaml
