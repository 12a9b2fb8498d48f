//! The way back to the client.

use std::io::{self, Write};

use tokio::sync::mpsc::{Receiver, Sender, channel};

/// How many messages may wait for an HTTP client before the server is made to wait too.
pub(super) const WAITING: usize = 64;

#[derive(Clone)]
pub(crate) enum Reply {
    Stdout,
    /// To an HTTP response, or to a thread that waits for an answer of its own.
    Channel(Sender<Outgoing>),
}

pub(crate) struct Outgoing {
    pub text: String,
    /// Set on the answer itself, which comes last.
    pub status: Option<u16>,
}

impl Reply {
    pub fn channel() -> (Self, Receiver<Outgoing>) {
        let (sender, receiver) = channel(2 * WAITING);
        (Self::Channel(sender), receiver)
    }

    /// Sends something other than the answer. Gives it back if nobody listens there any more.
    pub fn send(&self, text: String) -> Option<String> {
        self.put(Outgoing { text, status: None })
    }

    pub fn answer(&self, text: String, status: u16) {
        self.put(Outgoing { text, status: Some(status) });
    }

    fn put(&self, mut outgoing: Outgoing) -> Option<String> {
        match self {
            Self::Channel(sender) => {
                sender.blocking_send(outgoing).err().map(|unsent| unsent.0.text)
            }
            Self::Stdout => {
                outgoing.text.push('\n');
                // A client that has gone also closes the input, which ends the gateway.
                drop(io::stdout().write_all(outgoing.text.as_bytes()));
                None
            }
        }
    }
}
