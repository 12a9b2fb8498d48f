# The policy under which these stores were written. Add to it, and change nothing.
timeout: 20s
tools:
  lookup: {tier: read}
  inbox: {tier: read, labels: [untrusted]}
  poll: {tier: read}
  mail: {tier: outbound}
  credit: {tier: reversible}
  wire: {tier: irreversible}
  refund: {tier: irreversible, once_per: args.order}
approvers:
  finance: [dana, lee]
allow: [refund, mail, "mcp__crm__*"]
ask:
  - {id: wires, match: wire, approvers: [finance]}
  - {id: tainted, match: mail, when: '"untrusted" in run.labels'}
limits:
  - {id: daily, match: credit, sum: args.amount, max: 100, per: actor, window: 24h}
  - {id: loop, match: poll, max: 1, per: run, then: suspend}
