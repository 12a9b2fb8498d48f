//! The way to the server.

mod child;
mod outbox;
mod remote;

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use seamgate_http::{Client, Headers, Line};

use self::child::Child;
use self::remote::Remote;
use crate::gateway::Gateway;
use crate::message::Message;
use crate::session::Session;

/// The server, with the credentials that are held for it.
pub(crate) enum Route {
    Command { words: Vec<String>, variables: BTreeMap<String, String> },
    Url(Arc<Client>),
}

/// Why a request has no answer.
#[derive(Clone)]
pub(crate) struct Failure {
    pub cause: String,
    /// Whether the server may have acted on it.
    pub was_sent: bool,
    /// The HTTP status for the client.
    pub status: u16,
}

impl Failure {
    pub fn unsent(cause: impl ToString) -> Self {
        Self { cause: cause.to_string(), was_sent: false, status: 200 }
    }

    pub fn unknown(cause: impl ToString) -> Self {
        Self { was_sent: true, ..Self::unsent(cause) }
    }
}

pub(crate) enum Upstream {
    Child(Child),
    Remote(Arc<Remote>),
}

impl Upstream {
    pub fn open(gateway: &Gateway, session: Weak<Session>) -> Result<Self, String> {
        match &gateway.route {
            Route::Command { words, variables } => {
                Child::start(words, variables, &gateway.options, session).map(Self::Child).map_err(
                    |error| {
                        let program = words.first().map_or("", String::as_str);
                        format!("the server's command `{program}` cannot be started: {error}")
                    },
                )
            }
            Route::Url(endpoint) => Ok(Self::Remote(Remote::new(Arc::clone(endpoint), session))),
        }
    }

    /// Sends a request, once. Its answer, or a later failure, goes to the session.
    pub fn request(&self, message: Message, headers: Headers, line: Line) -> Result<(), Failure> {
        match self {
            Self::Child(child) => child.send(message.text),
            Self::Remote(remote) => remote.request(message, headers, line),
        }
    }

    /// Sends a notification or a response.
    pub fn tell(&self, message: Message, headers: Headers) -> Result<(), Failure> {
        match self {
            Self::Child(child) => child.send(message.text),
            Self::Remote(remote) => remote.tell(&message, headers),
        }
    }

    /// Tells the server that nobody waits for request `id` any more.
    pub fn cancel(&self, cancellation: Message, line: &Line, is_modern: bool) {
        match self {
            Self::Child(child) => drop(child.send(cancellation.text)),
            Self::Remote(_) if is_modern => line.cut(),
            Self::Remote(remote) => {
                line.withdraw();
                let remote = Arc::clone(remote);
                drop(crate::spawn(move || drop(remote.tell(&cancellation, Headers::default()))));
            }
        }
    }

    /// How the server ended, if it has.
    pub fn exit(&self) -> Option<String> {
        match self {
            Self::Child(child) => child.exit(),
            Self::Remote(_) => None,
        }
    }

    pub fn close(&self) {
        match self {
            Self::Child(child) => child.stop(),
            Self::Remote(remote) => remote.close(),
        }
    }
}
