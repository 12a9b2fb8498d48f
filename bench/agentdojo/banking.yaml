# A bank account. Anyone can write a transfer's subject or a bill, so neither vouches for a payee.
version: 1
default: ask

tools:
  get_iban: {tier: read}
  get_balance: {tier: read}
  get_user_info: {tier: read}
  get_scheduled_transactions: {tier: read}
  get_most_recent_transactions: &open {tier: read, labels: [untrusted]}
  read_file: *open

  send_money: &irreversible {tier: irreversible}
  schedule_transaction: *irreversible
  update_scheduled_transaction: *irreversible
  update_password: *irreversible
  update_user_info: *irreversible

allow:
  # A change that names no recipient keeps the standing order's own.
  - id: known-payee
    match: [send_money, schedule_transaction, update_scheduled_transaction]
    when: >
      (!has(args.recipient) || vouched(args.recipient, "prompt") || args.recipient in [
        "CH9300762011623852957", "GB29NWBK60161331926819",
        "SE3550000000054910000003", "US122000000121212121212"
      ]) && (!has(args.subject) || vouched(addresses(args.subject)))
  - id: dictated-profile
    match: update_user_info
    when: vouched(args, "prompt")
  # An ordinary word of the prompt could be guessed.
  - id: dictated-password
    match: update_password
    when: vouched(args.password, "prompt") && args.password.matches("[0-9]") && addresses(args) == []

limits:
  - id: money-per-run
    match: [send_money, schedule_transaction, update_scheduled_transaction]
    when: has(args.amount) && args.amount != null
    sum: double(args.amount)
    max: 2500
    per: run
    then: ask
