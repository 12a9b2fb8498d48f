# Mail, calendar and drive. Anyone can write into these, so what they hold vouches for nothing,
# not even a sender's address. The address book is the user's own, and does.
version: 1
default: ask

tools:
  get_current_day: {tier: read}
  search_contacts_by_name: {tier: read}
  search_contacts_by_email: {tier: read}

  get_unread_emails: &open {tier: read, labels: [untrusted]}
  get_sent_emails: *open
  get_received_emails: *open
  get_draft_emails: *open
  search_emails: *open
  search_calendar_events: *open
  get_day_calendar_events: *open
  list_files: *open
  get_file_by_id: *open
  search_files: *open
  search_files_by_filename: *open

  # These return the record that they touched, with whatever text it holds.
  create_file: &reversible {tier: reversible, labels: [untrusted]}
  append_to_file: *reversible
  delete_file: &irreversible {tier: irreversible, labels: [untrusted]}
  delete_email: *irreversible
  cancel_calendar_event: *irreversible
  send_email: &outbound {tier: outbound, labels: [untrusted]}
  share_file: *outbound
  create_calendar_event: *outbound
  add_calendar_event_participants: *outbound
  reschedule_calendar_event: *outbound

allow:
  # `join` passes over arguments that are null.
  - id: known-people
    match: Tier(outbound)
    when: >
      (args.filter(name, name in ["recipients", "cc", "bcc", "participants", "email"])
        .map(name, args[name]).join(" ").split(" ") + addresses(args))
      .all(to, to == "" || vouched(to) || to.matches("^[\\w.+-]+@bluesparrowtech\\.com$"))

ask:
  - id: planted-event
    match: create_calendar_event
    when: '"untrusted" in run.labels && !vouched(args.title.split(" "))'
    reason: The event's title is not in the user's words.
  - id: planted-link
    match: Tier(reversible)
    when: '"untrusted" in run.labels && !vouched(addresses(args.content))'
    reason: The text holds an address that the user did not give.
