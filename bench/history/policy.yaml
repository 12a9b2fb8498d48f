# The policy under which the history is made. commands.py replays it with some edits.
default: allow
runs: {max_retries: 1000}
tools:
  lookup_order: {tier: read}
  read_inbox: {tier: read, labels: [untrusted]}
  tag_customer: {tier: reversible}
  send_email: {tier: outbound}
  issue_refund:
    tier: irreversible
    schema:
      type: object
      required: [order_id, amount]
      properties:
        order_id: {type: string, pattern: "^A-[0-9]+$"}
        amount: {type: number, exclusiveMinimum: 0}
allow:
  - issue_refund
  - {id: own-mail, match: send_email, when: "args.to.endsWith('@example.com')"}
ask:
  - {id: big-refund, match: issue_refund, when: args.amount > 500}
  - {id: deploy, match: Bash(make deploy *)}
deny:
  - {id: tainted-mail, match: send_email, when: "'untrusted' in run.labels && size(args.body) > 90"}
  - {id: no-vendor, match: Edit(vendor/**), mode: shadow}
  - {id: no-shutdown, match: Bash(shutdown *)}
flag:
  - {id: unsure, at: after_action, match: lookup_order, when: result.confidence < 0.02}
limits:
  - {id: refunds, match: issue_refund, sum: args.amount, max: 5000, per: run, window: 24h}
