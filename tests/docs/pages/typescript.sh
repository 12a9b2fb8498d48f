cat >seamgate.yaml <<'END'
approvers: {finance: [dana]}
ask: [{match: issue_refund, when: args.amount > 500, approvers: [finance]}]
allow: [fetch_rows, issue_refund, send_report]
END
