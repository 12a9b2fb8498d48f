//! Reading server-sent events.

use std::io::{self, BufRead, Read};
use std::time::Duration;

use crate::message::{Flaw, MAX_BYTES};

const FIRST_RETRY: Duration = Duration::from_secs(1);

/// Where a stream has got to, so that it can be taken up again.
pub(crate) struct Events {
    pub last_id: Option<String>,
    pub retry: Duration,
}

impl Default for Events {
    fn default() -> Self {
        Self { last_id: None, retry: FIRST_RETRY }
    }
}

impl Events {
    /// The data of the next event that has any.
    pub fn next(&mut self, input: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
        let (mut data, mut id) = (Vec::new(), None);
        loop {
            let mut line = Vec::new();
            input.take(MAX_BYTES as u64 + 1).read_until(b'\n', &mut line)?;
            if data.len() + line.len() > MAX_BYTES {
                return Err(io::Error::other(Flaw::oversized(&[]).cause));
            } else if !line.ends_with(b"\n") {
                return Ok(None);
            }
            let text = |value: &[u8]| String::from_utf8_lossy(value.trim_ascii()).into_owned();
            if line.trim_ascii().is_empty() {
                self.last_id = id.take().or(self.last_id.take());
                if !data.trim_ascii().is_empty() {
                    return Ok(Some(data));
                }
                data.clear();
            } else if let Some(value) = line.strip_prefix(b"data:") {
                data.extend(value.strip_prefix(b" ").unwrap_or(value));
            } else if let Some(value) = line.strip_prefix(b"id:") {
                id = Some(text(value)).filter(|id| !id.contains(char::is_control));
            } else if let Some(value) = line.strip_prefix(b"retry:") {
                self.retry = text(value).parse().map_or(self.retry, Duration::from_millis);
            }
        }
    }
}

#[test]
fn only_whole_events_count() {
    let mut input =
        &b": hi\r\nid: 1\r\nretry: 5\r\ndata:\r\n\r\ndata: [1,\ndata:2]\n\nid: 3\ndata: 4\n"[..];
    let mut events = Events::default();
    assert_eq!(events.next(&mut input).unwrap().unwrap(), b"[1,\n2]\n");
    assert_eq!(events.next(&mut input).unwrap(), None);
    assert_eq!((events.last_id.as_deref(), events.retry.as_millis()), (Some("1"), 5));
}
