version: 1
default: deny

tools:
  read_receipt: {tier: read, labels: [private]}
  file_report: {tier: reversible}
  notify_in_app: {tier: reversible}
  send_email:
    tier: outbound
    schema:  # A summary may go out. Items may not.
      type: object
      required: [to, summary]
      properties:
        to: {type: string}
        summary: {type: string, maxLength: 200}

approvers:
  finance: [dana, lee]

allow:
  - {match: send_email, when: args.to.endsWith("@example.com")}
ask:
  - id: outside-mail
    match: send_email
    when: '!args.to.endsWith("@example.com")'
    approvers: [finance]
    reason: Mail to outsiders needs finance.
