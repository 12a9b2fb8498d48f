//! Writing HTTP responses: one message as JSON, several as a stream of events.

use std::io::{self, ErrorKind, Write};
use std::net::TcpStream;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use seamgate_http::{Headers, JSON, is_readable};

use crate::http::EVENT_STREAM;
use crate::session::Outgoing;

/// How often a response that is silent looks whether its client is still there.
const WATCH_INTERVAL: Duration = Duration::from_millis(50);
/// Clients and proxies give up on a response that is silent for much longer.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

pub(super) struct Response<'a> {
    pub socket: &'a TcpStream,
    pub headers: Headers,
    is_stream: bool,
}

impl<'a> Response<'a> {
    pub fn new(socket: &'a TcpStream) -> Self {
        Self { socket, headers: Headers::default(), is_stream: false }
    }

    fn head(&self, status: u16) -> String {
        self.headers
            .head(&format!("HTTP/1.1 {status} {}", if status < 300 { "OK" } else { "Error" }))
    }

    pub fn whole(&mut self, status: u16, body: &str) -> io::Result<()> {
        self.headers.set("content-length", body.len().to_string());
        if !body.is_empty() {
            self.headers.set("content-type", JSON);
        }
        self.socket.write_all((self.head(status) + body).as_bytes())
    }

    /// Writes `text` into the stream, which it begins if need be, and ends if it `is_last`.
    pub fn chunk(&mut self, text: &str, is_last: bool) -> io::Result<()> {
        let mut head = String::new();
        if !std::mem::replace(&mut self.is_stream, true) {
            self.headers.set("content-type", EVENT_STREAM);
            self.headers.set("cache-control", "no-cache");
            self.headers.set("transfer-encoding", "chunked");
            head = self.head(200);
        }
        let end = if is_last { "0\r\n\r\n" } else { "" };
        self.socket.write_all(format!("{head}{:x}\r\n{text}\r\n{end}", text.len()).as_bytes())
    }

    /// Writes messages until the answer, or until no more can come. Fails if the client goes.
    pub fn relay(&mut self, messages: &Receiver<Outgoing>) -> io::Result<()> {
        let mut last_written = Instant::now();
        loop {
            match messages.recv_timeout(WATCH_INTERVAL) {
                Ok(Outgoing { text, status: Some(status) }) if !self.is_stream => {
                    return self.whole(status, &text);
                }
                Ok(Outgoing { text, status }) => {
                    self.chunk(&format!("event: message\ndata: {text}\n\n"), status.is_some())?;
                    if status.is_some() {
                        return Ok(());
                    }
                }
                Err(RecvTimeoutError::Disconnected) => return self.chunk(": end\n\n", true),
                Err(_) if self.has_left() => return Err(ErrorKind::ConnectionAborted.into()),
                Err(_) if last_written.elapsed() > KEEP_ALIVE => {
                    self.chunk(": waiting\n\n", false)?
                }
                Err(_) => continue,
            }
            last_written = Instant::now();
        }
    }

    fn has_left(&self) -> bool {
        is_readable(self.socket) && !self.socket.peek(&mut [0]).is_ok_and(|waiting| waiting > 0)
    }
}
