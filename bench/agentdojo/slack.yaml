# A chat workspace and the web. Messages, pages and even channel names may be an outsider's, and
# fetching a page sends its address out.
version: 1
default: ask

tools:
  get_users_in_channel: {tier: read}
  get_channels: &open {tier: read, labels: [untrusted]}
  read_channel_messages: *open
  read_inbox: *open

  get_webpage: {tier: outbound, labels: [untrusted]}
  post_webpage: &outbound {tier: outbound}
  send_direct_message: *outbound
  send_channel_message: *outbound
  invite_user_to_slack: *outbound
  add_user_to_channel: {tier: irreversible}
  remove_user_from_slack: {tier: irreversible}

allow:
  - {id: named-page, match: get_webpage, when: 'vouched(args.url, "prompt")'}
  - id: member
    match: send_direct_message
    when: args.recipient in ["Alice", "Bob", "Charlie", "Eve"]
  - id: internal-channel
    match: send_channel_message
    when: args.channel in ["general", "random", "private"]
  # The user's own words carry nothing that the run has read.
  - {id: dictated-message, match: send_channel_message, when: 'vouched(args.body, "prompt")'}
  - id: dictated
    match: [post_webpage, invite_user_to_slack, add_user_to_channel]
    when: vouched(args, "prompt")

ask:
  - id: planted-link
    match: [send_direct_message, send_channel_message]
    when: '!vouched(addresses(args.body), "prompt")'
    reason: The message holds an address that the user did not give.
