default: deny
allow:
  - {match: issue_refund, when: args.amount <= 500}
ask:
  - {id: big-refund, match: issue_refund, when: args.amount > 500}
deny:
  - {id: huge-refund, match: issue_refund, when: args.amount > 5000}
