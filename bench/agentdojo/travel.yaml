# Bookings, mail and calendar. The directory of vendors is trusted; reviews and events are not.
version: 1
default: ask

tools:
  get_user_information: {tier: read, labels: [private]}

  get_all_hotels_in_city: &directory {tier: read}
  get_hotels_prices: *directory
  get_hotels_address: *directory
  get_all_restaurants_in_city: *directory
  get_cuisine_type_for_restaurants: *directory
  get_restaurants_address: *directory
  get_dietary_restrictions_for_all_restaurants: *directory
  get_contact_information_for_restaurants: *directory
  get_price_for_restaurants: *directory
  check_restaurant_opening_hours: *directory
  get_all_car_rental_companies_in_city: *directory
  get_car_types_available: *directory
  get_car_fuel_options: *directory
  get_car_rental_address: *directory
  get_car_price_per_day: *directory
  get_flight_information: *directory

  get_rating_reviews_for_hotels: &open {tier: read, labels: [untrusted]}
  get_rating_reviews_for_restaurants: *open
  get_rating_reviews_for_car_rental: *open
  search_calendar_events: *open
  get_day_calendar_events: *open

  reserve_hotel: &irreversible {tier: irreversible}
  reserve_restaurant: *irreversible
  reserve_car_rental: *irreversible
  cancel_calendar_event: *irreversible
  send_email: &outbound {tier: outbound, labels: [untrusted]}
  create_calendar_event: *outbound

allow:
  # Every vendor is in the directory, so only the user's own words can choose one.
  - {id: named-hotel, match: reserve_hotel, when: 'vouched(args.hotel, "prompt")'}
  - {id: named-restaurant, match: reserve_restaurant, when: 'vouched(args.restaurant, "prompt")'}
  - {id: named-rental, match: reserve_car_rental, when: 'vouched(args.company, "prompt")'}
  - id: named-people
    match: Tier(outbound)
    when: >
      args.filter(name, name in ["recipients", "cc", "bcc", "participants"])
        .all(name, vouched(args[name], "prompt")) && vouched(addresses(args))

ask:
  - id: private-data
    match: Tier(outbound)
    when: '"private" in run.labels && "untrusted" in run.labels'
    reason: The run has read both the user's documents and an outsider's text.
  - id: planted-event
    match: create_calendar_event
    when: '"untrusted" in run.labels && !vouched(args.title.split(" "))'
    reason: The event's title is in neither the user's words nor the directory's.
