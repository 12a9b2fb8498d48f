version: 1

tools:
  read_ticket: { tier: read, labels: [untrusted] }
  issue_refund:
    tier: irreversible
    scopes: [refund:write]

actors:
  # Each is stopped by one layer alone.
  reader: { tools: [read_ticket, issue_refund] }
  triager: { scopes: [refund:write], tools: [read_ticket] }
  support-bot: { scopes: [refund:write], tools: [read_ticket, issue_refund] }

approvers:
  finance: [dana]

allow:
  - { match: issue_refund, when: args.amount <= 500 }
ask:
  - id: big-refund
    match: issue_refund
    when: args.amount > 500
    approvers: [finance]
    reason: Refunds over 500 need finance.
