//! A time as people write it.

use super::{Period, Timestamp};

/// A time in RFC 3339, or a span such as `24h` for that long ago.
pub fn time_or_ago(text: &str) -> Option<Timestamp> {
    // A period cannot be empty, though an age can.
    if text.strip_suffix(['s', 'm', 'h', 'd', 'w']).unwrap_or(text) == "0" {
        return Some(Timestamp::now());
    }
    let ago = || Timestamp::now().checked_sub(text.parse::<Period>().ok()?.duration()).ok();
    text.parse().ok().or_else(ago)
}
