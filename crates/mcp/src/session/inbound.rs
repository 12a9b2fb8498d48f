//! Messages from the client.

use std::sync::Arc;
use std::time::Instant;

use seamgate::Seam;
use seamgate_http::Headers;
use serde_json::Value;

use super::{Audience, Reply, Session};
use crate::gateway::real_folder;
use crate::ledger::ending_in;
use crate::message::{Flaw, Message};
use crate::protocol::{self, CALL_TOOL, CANCELLED, GET_PROMPT, INITIALIZE, READ_RESOURCE};
use crate::upstream::Failure;
use crate::{lock, tool};

/// A request on its way through the gateway.
pub(crate) struct Request {
    pub message: Message,
    /// The `mcp-` headers that came with it, if it came over HTTP.
    pub headers: Option<Headers>,
    pub reply: Reply,
    /// Whether its reader has another message in hand, and will call `judge_gathered` after that.
    pub is_followed: bool,
    pub(super) serial: u64,
    /// Whether the client's user has been asked about it.
    pub(super) was_put_to_user: bool,
}

impl Request {
    pub fn new(message: Message, headers: Option<Headers>, reply: Reply) -> Self {
        Self { message, headers, reply, is_followed: false, serial: 0, was_put_to_user: false }
    }

    pub(super) fn key(&self) -> String {
        self.message.id().to_string()
    }
}

impl Session {
    /// Sees to it that `request` is answered. Gives the serial by which it can be cancelled.
    pub fn request(self: &Arc<Self>, mut request: Request) -> u64 {
        self.state().last_heard = Some(Instant::now());
        if let Err(error) = self.admit(&mut request, false) {
            request.reply.answer(error.text, 200);
            return 0;
        }
        let (serial, params) = (request.serial, request.message.params());
        let _turn = lock(&self.turn);
        if request.message.method() != CALL_TOOL {
            self.act_on_gathered();
        }
        match request.message.method() {
            CALL_TOOL | READ_RESOURCE | GET_PROMPT => self.judge(request),
            "tasks/update" => match self.task_updated(params) {
                Some(verdict) => self.refuse(&request, &verdict),
                None => self.forward(request, None),
            },
            method => {
                if method == INITIALIZE && self.audience != Audience::Shared {
                    self.state().capabilities = params["capabilities"].clone();
                }
                self.forward(request, None);
            }
        }
        serial
    }

    /// Judges the requests that waited because they were followed.
    pub fn judge_gathered(&self) {
        let _turn = lock(&self.turn);
        self.act_on_gathered();
    }

    /// The caller holds the turn.
    pub(super) fn judge(self: &Arc<Self>, request: Request) {
        match request.message.method() {
            CALL_TOOL => self.call_when_listed(request),
            _ => self.act(request, None),
        }
    }

    /// Takes a notification, or the answer to a request of the server's or the gateway's.
    pub fn hear(self: &Arc<Self>, message: Message, headers: Headers) -> Result<(), Failure> {
        self.state().last_heard = Some(Instant::now());
        match message.method() {
            "" => self.answered(message, headers),
            // Among clients without sessions, the id could be another's.
            CANCELLED if self.audience == Audience::Shared => Ok(()),
            CANCELLED => {
                let (state, id) = (self.state(), &message.params()["requestId"]);
                let pending =
                    state.pending.values().find(|own| own.id == *id && own.reply.is_some());
                let serial = pending.map(|own| own.serial);
                drop(state);
                serial.inspect(|serial| self.cancel(*serial));
                Ok(())
            }
            _ => self.upstream().tell(message, headers),
        }
    }

    /// Records input that is not a message, and gives the error that answers it.
    pub fn misheard(self: &Arc<Self>, flaw: &Flaw) -> Message {
        self.begin_run();
        self.gateway.ledger.refuse(&self.event(Seam::BeforeAction), &flaw.cause);
        let is_awaited =
            !flaw.is_request && self.state().questions.contains_key(&flaw.id.to_string());
        if is_awaited {
            let cause = format!("the client's answer is broken: {}", flaw.cause);
            drop(self.answered(Message::error(&flaw.id, flaw.code, &cause), Headers::default()));
        }
        Message::error(if is_awaited { &Value::Null } else { &flaw.id }, flaw.code, &flaw.cause)
    }

    fn answered(self: &Arc<Self>, mut answer: Message, headers: Headers) -> Result<(), Failure> {
        let question = self.state().questions.remove(&answer.id().to_string());
        let Some(question) = question else {
            self.user_answered(&answer);
            return Ok(());
        };
        if question.is_about_roots {
            self.note_roots(&answer.value["result"]);
        }
        let effect = ending_in(&mut answer.value);
        let withheld =
            question.attempt.and_then(|attempt| self.gateway.ledger.record(attempt, effect));
        let refusal = withheld.map(|verdict| super::action::refusal_error(answer.id(), &verdict));
        self.upstream().tell(refusal.unwrap_or(answer), headers)
    }

    /// The filesystem server serves the client's roots in place of its own folders.
    fn note_roots(&self, result: &Value) {
        if self.gateway.reference == Some(crate::Reference::Filesystem) {
            let uris = result["roots"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(|own| own["uri"].as_str());
            let paths = uris.map(|uri| tool::file_path(uri).unwrap_or_else(|| uri.to_owned()));
            let roots: Vec<_> = paths.filter_map(|path| real_folder(path.as_ref())).collect();
            if !roots.is_empty() {
                self.state().roots = roots;
            }
        }
    }

    /// Asks the server something for the gateway's own sake, and waits for the answer.
    pub fn ask_server(
        &self,
        method: &str,
        params: Value,
        headers: Option<Headers>,
    ) -> (Value, u16) {
        let (reply, mut answers) = Reply::channel();
        let mut request =
            Request::new(Message::request(&self.own_id(), method, params), headers, reply);
        if let Err(error) = self.admit(&mut request, true) {
            return (error.value, 200);
        }
        self.forward(request, None);
        let answer = std::iter::from_fn(|| answers.blocking_recv())
            .find_map(|own| Some((seamgate::json::parse(own.text.as_bytes()).ok()?, own.status?)));
        let silence =
            || Message::error(&Value::Null, protocol::INTERNAL_ERROR, "the server did not answer");
        answer.unwrap_or_else(|| (silence().value, 200))
    }
}
