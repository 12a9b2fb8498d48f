//! A server in the place of the local store: requests to one, and what one makes of a client.

mod back_off;
mod consult;

use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI64, AtomicU64};
use std::time::Instant;

use seamgate_http::{Headers, JSON, Url, encoded};
use serde::de::DeserializeOwned;
use serde_json::Value;

use self::back_off::BackOff;
use crate::base::json;
use crate::vocabulary::{Fault, FaultKind, Server};

/// The most that a server's answer may weigh.
const MAX_ANSWER_BYTES: usize = 2 * json::MAX_BYTES;

/// A server, as one token's owner sees it.
pub(crate) struct Remote {
    pub server: Server,
    token: Option<String>,
    client: OnceLock<Result<seamgate_http::Client, String>>,
    /// How many milliseconds it has asked for, to run its outside checks.
    pub patience: AtomicU64,
    /// How many milliseconds its clock is ahead of this machine's, as far as that has shown.
    clock_lead: AtomicI64,
    /// A gate asks before every action, so it must not wait for a hung server each time.
    back_off: Option<BackOff>,
}

/// Why a request was not carried out.
pub(crate) struct Failure {
    /// The server's status code; 0 if it gave none.
    pub status: u16,
    pub message: String,
    /// The request was sent, and no answer came.
    pub may_have_acted: bool,
}

impl Failure {
    fn of(message: String) -> Self {
        Self { status: 0, message, may_have_acted: false }
    }
}

impl From<Failure> for Fault {
    fn from(Failure { status, message, .. }: Failure) -> Self {
        let kind = match status {
            401 | 403 => FaultKind::Identity,
            400 | 413 | 422 => FaultKind::Input,
            _ => FaultKind::Server,
        };
        Self::new(kind, message)
    }
}

impl Remote {
    pub(crate) fn for_gate(server: &Server, state: &Path) -> Self {
        let token = server.actor_token.as_ref().or(server.approver_token.as_ref());
        Self { back_off: Some(BackOff::new(state, &server.address)), ..Self::new(server, token) }
    }

    pub(crate) fn new(server: &Server, token: Option<&String>) -> Self {
        Self {
            server: server.clone(),
            token: token.cloned(),
            client: OnceLock::new(),
            patience: AtomicU64::new(0),
            clock_lead: AtomicI64::new(0),
            back_off: None,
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
        let failed = Failure::of;
        let client = self.client.get_or_init(|| self.connect());
        let client = client.as_ref().map_err(|cause| failed(cause.clone()))?;
        let address = &self.server.address;
        let fetch = |method, path, body, deadline| {
            let headers = Headers::default().with("content-type", JSON);
            client.fetch(method, path, headers, body, deadline, MAX_ANSWER_BYTES)
        };
        let answers = |deadline| fetch("GET", "/v1/me", "", deadline).is_ok();
        if self.back_off.as_ref().is_some_and(|own| own.is_still_hung(answers)) {
            return Err(failed(format!("the server at {address} has stopped answering")));
        }
        let reply = fetch(method, path, body, deadline).map_err(|error| {
            self.back_off.iter().for_each(|own| own.note_failure(deadline));
            match error {
                seamgate_http::Unanswered::Unsent(_) => failed(format!("the server at {error}")),
                broken => Failure {
                    may_have_acted: true,
                    ..failed(format!("the server at {address} gave no answer: {broken}"))
                },
            }
        })?;
        if !(200..300).contains(&reply.status) {
            let told = serde_json::from_slice::<Value>(&reply.body).unwrap_or_default();
            let message = told["error"]["message"].as_str().or(told["fault"]["message"].as_str());
            return Err(match (reply.status, message) {
                (401, Some(cause)) => Failure {
                    status: 401,
                    ..failed(format!("the server at {address} refused the token: {cause}"))
                },
                (status, Some(message)) => Failure { status, ..failed(message.to_owned()) },
                // A proxy that gave up on the server answers like this.
                (status, None) => Failure {
                    may_have_acted: status >= 500,
                    ..failed(format!("the server at {address} answered with status {status}"))
                },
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
