version: 1
default: allow
tools:
  read_inbox: { tier: read, labels: [untrusted] }
  find_order: { tier: read }
  classify: { tier: read }
  issue_refund: { tier: irreversible }
  send_email: { tier: outbound }
approvers:
  finance: [finance]
  operations: [on-call]
allow:
  - { match: issue_refund, when: args.amount <= 500 }
ask:
  - id: big-refund
    match: issue_refund
    when: args.amount > 500
    approvers: [finance]
    reason: Refunds over 500 need finance.
  - { id: restart, match: restart_service, approvers: [operations] }
  - { id: unknown-server, match: "mcp__outside__*" }
deny:
  - { id: no-export, match: export_customers }
  - { id: no-paste, match: "WebFetch(domain:paste.example.com)" }
  - { id: trial, match: find_order, mode: shadow }
flag:
  - { id: unsure, at: after_action, match: classify, when: result.confidence < 0.6 }
limits:
  - { id: loop, match: poll, max: 2, per: run, then: suspend }
