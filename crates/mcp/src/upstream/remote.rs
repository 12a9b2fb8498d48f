//! A server that speaks Streamable HTTP.

use std::io::{self, BufReader};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use seamgate_http::{Client, Headers, JSON, Line, Response, Unanswered};
use serde_json::Value;

use super::Failure;
use crate::http::events::Events;
use crate::http::{EVENT_STREAM, SESSION, routing};
use crate::message::{Flaw, MAX_BYTES, Message};
use crate::protocol::{INITIALIZE, INITIALIZED};
use crate::session::{Origin, Session};
use crate::{lines, lock, spawn};

/// How long the server may take to accept a message that has no answer.
const ACCEPT_TIME: Duration = Duration::from_secs(10);
const FAREWELL_TIME: Duration = Duration::from_secs(1);
/// The bounds on a server's wish for how long to wait before a stream is taken up again.
const RETRY: (Duration, Duration) = (Duration::from_millis(50), Duration::from_secs(10));

pub(crate) struct Remote {
    endpoint: Arc<Client>,
    session: Weak<Session>,
    /// What a legacy server expects with each message, once it is initialized.
    standing: Mutex<Headers>,
    /// The client's `initialize`, for when the server forgets its session.
    opening: Mutex<Option<Message>>,
    /// The stream on which a legacy server speaks unasked.
    listening: Mutex<Line>,
}

impl From<Unanswered> for Failure {
    fn from(unanswered: Unanswered) -> Self {
        match unanswered {
            Unanswered::Unsent(error) => Self::unsent(error),
            Unanswered::Broken(error) => error.into(),
        }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::unknown(format!("the server's answer broke off: {error}"))
    }
}

impl Remote {
    pub fn new(endpoint: Arc<Client>, session: Weak<Session>) -> Arc<Self> {
        let (standing, opening, listening) = Default::default();
        Arc::new(Self { endpoint, session, standing, opening, listening })
    }

    pub fn request(
        self: &Arc<Self>,
        message: Message,
        headers: Headers,
        line: Line,
    ) -> Result<(), Failure> {
        // What the client sends next needs the session id that this brings.
        if message.method() == INITIALIZE && !message.is_modern() {
            *lock(&self.opening) = Some(message.clone());
            let response = self.post(&message, headers, &line, None)?;
            return self.read_answer(response, &message, &line, |answer, origin| {
                self.deliver(Ok(answer), origin)
            });
        }
        let remote = Arc::clone(self);
        let exchange = move || {
            let failure = remote.exchange(&message, headers, &line).err();
            if let Some((failure, session)) = failure.zip(remote.session.upgrade()) {
                session.fail(message.id(), &failure);
            }
        };
        spawn(exchange).map_err(Failure::unsent)
    }

    fn exchange(
        self: &Arc<Self>,
        request: &Message,
        headers: Headers,
        line: &Line,
    ) -> Result<(), Failure> {
        let session_id = lock(&self.standing).get(SESSION).map(str::to_owned);
        let mut response = self.post(request, headers.clone(), line, None)?;
        // The server did not act on a request in a session that it does not know.
        if let (404, Some(forgotten)) = (response.status, session_id) {
            self.reopen(&forgotten).map_err(|failure| Failure { was_sent: false, ..failure })?;
            response = self.post(request, headers, line, None)?;
        }
        self.read_answer(response, request, line, |answer, origin| self.deliver(Ok(answer), origin))
    }

    fn reopen(self: &Arc<Self>, forgotten: &str) -> Result<(), Failure> {
        let opening = lock(&self.opening);
        let is_due = lock(&self.standing).get(SESSION) == Some(forgotten);
        let Some(opening) = opening.as_ref().filter(|_| is_due) else { return Ok(()) };
        let line = Line::default();
        let response = self.post(opening, Headers::default(), &line, Some(ACCEPT_TIME))?;
        self.read_answer(response, opening, &line, |_, _| ())?;
        self.session.upgrade().inspect(|session| session.forget_tools());
        let initialized = serde_json::json!({"jsonrpc": "2.0", "method": INITIALIZED});
        self.tell(&Message::new(initialized), Headers::default())
    }

    pub fn tell(self: &Arc<Self>, message: &Message, headers: Headers) -> Result<(), Failure> {
        let line = Line::default();
        let response = self.post(message, headers, &line, Some(ACCEPT_TIME))?;
        let status = response.status;
        self.endpoint.recycle(response, &line);
        if status >= 300 {
            return Err(refusal(status));
        } else if message.method() == INITIALIZED {
            let (remote, line) = (Arc::clone(self), Line::default());
            std::mem::replace(&mut *lock(&self.listening), line.clone()).cut();
            spawn(move || remote.listen(&line)).map_err(Failure::unsent)?;
        }
        Ok(())
    }

    pub fn close(&self) {
        lock(&self.listening).cut();
        let standing = std::mem::take(&mut *lock(&self.standing));
        if standing.get(SESSION).is_some() {
            drop(self.endpoint.send("DELETE", standing, "", &Line::default(), Some(FAREWELL_TIME)));
        }
    }

    fn post(
        &self,
        message: &Message,
        given: Headers,
        line: &Line,
        patience: Option<Duration>,
    ) -> Result<Response, Unanswered> {
        let is_in_session = !message.is_modern() && message.method() != INITIALIZE;
        let mut headers =
            if is_in_session { lock(&self.standing).clone() } else { Headers::default() };
        if message.is_modern() {
            routing::add(&mut headers, &routing::of_envelope(message));
        }
        given.0.into_iter().for_each(|(name, value)| headers.set(&name, value));
        headers.set("content-type", JSON);
        headers.set("accept", format!("{JSON}, {EVENT_STREAM}"));
        self.endpoint.send("POST", headers, &message.text, line, patience)
    }

    /// Opens a stream, or takes one up where it stopped.
    fn get(&self, events: &Events, line: &Line) -> Result<Response, Failure> {
        let mut headers = lock(&self.standing).clone();
        headers.set("accept", EVENT_STREAM);
        events.last_id.iter().for_each(|id| headers.set("last-event-id", id));
        let response = self.endpoint.send("GET", headers, "", line, None)?;
        let is_stream = response.status == 200 && response.headers.is_type(EVENT_STREAM);
        if is_stream { Ok(response) } else { Err(refusal(response.status)) }
    }

    fn listen(&self, line: &Line) {
        let mut events = Events::default();
        while let Ok(response) = self.get(&events, line) {
            let mut input = BufReader::new(response.body);
            while let Ok(Some(data)) = events.next(&mut input) {
                self.deliver(Message::parse(data), &Origin { is_aside: true, ..Origin::default() });
            }
            std::thread::sleep(events.retry.clamp(RETRY.0, RETRY.1));
        }
    }

    /// Relays what comes before the answer to `request`, and gives that to `finish`.
    fn read_answer(
        &self,
        mut response: Response,
        request: &Message,
        line: &Line,
        finish: impl FnOnce(Message, &Origin),
    ) -> Result<(), Failure> {
        let status = Some(response.status);
        let origin = Origin { request: Some(request.id().clone()), status, is_aside: false };
        let session_id = response.headers.get(SESSION).map(str::to_owned);
        let mut events = Events::default();
        let answer = loop {
            if !response.headers.is_type(EVENT_STREAM) {
                break whole_answer(&mut response, request.id())?;
            }
            match self.streamed_answer(&mut response, &mut events, request.id(), &origin) {
                Ok(answer) => break answer,
                Err(_)
                    if events.last_id.is_some() && !request.is_modern() && !line.is_withdrawn() =>
                {
                    std::thread::sleep(events.retry.clamp(RETRY.0, RETRY.1));
                    let resumed = self.get(&events, line);
                    response = resumed.map_err(|failure| Failure::unknown(failure.cause))?;
                }
                Err(error) => return Err(error.into()),
            }
        };
        let version = &answer.value["result"]["protocolVersion"];
        if request.method() == INITIALIZE && version.is_string() {
            let mut standing =
                Headers(session_id.map(|id| (SESSION.into(), id)).into_iter().collect());
            routing::add(&mut standing, &[(routing::VERSION.into(), version)]);
            *lock(&self.standing) = standing;
        }
        finish(answer, &origin);
        self.endpoint.recycle(response, line);
        Ok(())
    }

    fn streamed_answer(
        &self,
        response: &mut Response,
        events: &mut Events,
        id: &Value,
        origin: &Origin,
    ) -> io::Result<Message> {
        let mut input = BufReader::with_capacity(lines::BUFFER_BYTES, &mut response.body);
        while let Some(data) = events.next(&mut input)? {
            match Message::parse(data) {
                Ok(message) if is_answer(&message, id) => return Ok(addressed(message, id)),
                Err(flaw) if !flaw.is_request => {
                    events.last_id = None;
                    return Err(io::Error::other(flaw.cause));
                }
                other => self.deliver(other, origin),
            }
        }
        Err(io::Error::other("the stream ended first"))
    }

    fn deliver(&self, message: Result<Message, Flaw>, origin: &Origin) {
        if let Some(session) = self.session.upgrade() {
            session.receive(message, origin);
        }
    }
}

fn whole_answer(response: &mut Response, id: &Value) -> Result<Message, Failure> {
    let bytes = response.body.whole(crate::message::MAX_BYTES)?;
    let parsed =
        if bytes.len() > MAX_BYTES { Err(Flaw::oversized(&[])) } else { Message::parse(bytes) };
    match (parsed, response.status) {
        (Ok(message), _) if is_answer(&message, id) => Ok(addressed(message, id)),
        (Ok(message), 400..) if message.value.get("error").is_some() => Ok(addressed(message, id)),
        (_, 300..) => Err(refusal(response.status)),
        (Ok(_), _) => Err(Failure::unknown("the server sent something other than the answer")),
        (Err(flaw), _) => {
            Err(Failure::unknown(format!("the server's answer is broken: {}", flaw.cause)))
        }
    }
}

fn is_answer(message: &Message, id: &Value) -> bool {
    message.method().is_empty() && (message.id() == id || message.id().is_null())
}

/// An error about a request as a whole may come without its id.
fn addressed(mut answer: Message, id: &Value) -> Message {
    if answer.id() != id {
        answer.set(&["id"], Some(id.clone()));
    }
    answer
}

fn refusal(status: u16) -> Failure {
    let hint = match status {
        300..=399 => "; give the URL that it redirects to",
        401 | 403 => "; a person can give the gateway its credentials with `seamgate mcp hold`",
        _ => "",
    };
    Failure {
        cause: format!("the server answered with HTTP status {status}{hint}"),
        was_sent: status >= 500,
        // A client that probes for the modern era reads these.
        status: if [400, 404, 405].contains(&status) { status } else { 200 },
    }
}
