//! A server in the place of the local store: requests to one, and what one makes of a client.

mod client;
mod connect;
mod consult;
mod operator;
mod server;
pub(crate) mod wire;

use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::time::Instant;

use seamgate_http::{Headers, JSON, Url, encoded};
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use self::client::Client;
pub use self::connect::Identity;
pub use self::server::Server;
pub use self::wire::{Offer, Standing};
use crate::{Fault, FaultKind, json};

/// The most that a server's answer may weigh.
const MAX_ANSWER_BYTES: usize = 2 * json::MAX_BYTES;

/// A server, as one token's owner sees it.
pub(crate) struct Remote {
    pub server: Server,
    token: Option<String>,
    client: OnceLock<Result<seamgate_http::Client, String>>,
    /// How many milliseconds it has asked for, to run its outside checks.
    pub patience: AtomicU64,
}

/// Why a request was not carried out.
pub(crate) struct Failure {
    /// The server's status code; 0 if it gave none.
    pub status: u16,
    pub message: String,
}

impl From<Failure> for Fault {
    fn from(Failure { status, message }: Failure) -> Self {
        let kind = match status {
            401 | 403 => FaultKind::Identity,
            400 | 413 | 422 => FaultKind::Input,
            _ => FaultKind::Server,
        };
        Self::new(kind, message)
    }
}

impl Remote {
    pub(crate) fn for_gate(server: &Server) -> Self {
        Self::new(server, server.actor_token.as_ref().or(server.approver_token.as_ref()))
    }

    fn new(server: &Server, token: Option<&String>) -> Self {
        Self {
            server: server.clone(),
            token: token.cloned(),
            client: OnceLock::new(),
            patience: AtomicU64::new(0),
        }
    }

    pub(crate) fn close(&self) {
        self.client.get().into_iter().flatten().for_each(seamgate_http::Client::close);
    }

    /// The thing with this id in a collection, if the token's owner may see one.
    pub(crate) fn find<T: DeserializeOwned>(
        &self,
        collection: &str,
        id: &str,
        deadline: Instant,
    ) -> Result<Option<T>, Failure> {
        match self.request("GET", &format!("/v1/{collection}/{}", encoded(id)), "", deadline) {
            Err(Failure { status: 404, .. }) => Ok(None),
            found => found.map(Some),
        }
    }

    pub(crate) fn request<T: DeserializeOwned>(
        &self,
        method: &str,
        path: &str,
        body: &str,
        deadline: Instant,
    ) -> Result<T, Failure> {
        let failed = |message: String| Failure { status: 0, message };
        let client = self.client.get_or_init(|| self.connect());
        let client = client.as_ref().map_err(|cause| failed(cause.clone()))?;
        let headers = Headers::default().with("content-type", JSON);
        let reply = client.fetch(method, path, headers, body, deadline, MAX_ANSWER_BYTES);
        let address = &self.server.address;
        let reply = reply.map_err(|error| match error {
            seamgate_http::Unanswered::Unsent(_) => failed(format!("the server at {error}")),
            broken => failed(format!("the server at {address} gave no answer: {broken}")),
        })?;
        if !(200..300).contains(&reply.status) {
            let told = serde_json::from_slice::<Value>(&reply.body).unwrap_or_default();
            let message = told["error"]["message"].as_str().or(told["fault"]["message"].as_str());
            return Err(match (reply.status, message) {
                (401, Some(cause)) => Failure {
                    status: 401,
                    message: format!("the server at {address} refused the token: {cause}"),
                },
                (status, Some(message)) => Failure { status, message: message.to_owned() },
                (status, None) => {
                    failed(format!("the server at {address} answered with status {status}"))
                }
            });
        }
        serde_json::from_slice(&reply.body).map_err(|error| {
            failed(format!("the answer from {address} is not a seamgate server's: {error}"))
        })
    }

    fn connect(&self) -> Result<seamgate_http::Client, String> {
        self.server.flaw.clone().map_or(Ok(()), Err)?;
        let url = match self.server.address.strip_prefix("unix:") {
            Some(socket) => Url::unix(socket),
            None => self
                .server
                .address
                .parse()
                .map_err(|cause| format!("the server's address is wrong: {cause}"))?,
        };
        if url.is_exposed() {
            return Err(format!("{} would show the token to the network; use https", url.origin()));
        }
        let bearer =
            self.token.iter().map(|token| ("authorization".into(), format!("Bearer {token}")));
        seamgate_http::Client::new(url, Headers(bearer.collect()))
            .map_err(|error| error.to_string())
    }
}
