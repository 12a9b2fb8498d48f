version: 1
default: deny

tools:
  read_ticket: {tier: read, labels: [untrusted]}
  issue_refund: {tier: irreversible, scopes: [refund:write], once_per: args.order_id}

actors:
  lacks-scope: {tools: [read_ticket, issue_refund]}
  lacks-tool: {scopes: [refund:write], tools: [read_ticket]}
  support-bot: {scopes: [refund:write], tools: [read_ticket, issue_refund]}
approvers:
  finance: [dana, lee]

allow:
  - {match: issue_refund, when: args.amount <= 500}
ask:
  - id: big-refund
    match: issue_refund
    when: args.amount > 500
    approvers: [finance]
    reason: Refunds over 500 need finance.
