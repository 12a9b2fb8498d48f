//! The server's tools: pinned as they are listed, and known before one is called.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use seamgate::{Event, Seam};
use seamgate_http::Headers;
use serde_json::{Value, json};

use super::outbound::forbid_caching;
use super::pending::Pending;
use super::{Request, Session};
use crate::http::routing;
use crate::message::Message;
use crate::protocol::{self, INTERNAL_ERROR, LIST_TOOLS, METHOD_NOT_FOUND};
use crate::tool::{self, Tool};
use crate::{lock, spawn, warn};

const MAX_TOOLS: usize = 50_000;
const MAX_PAGES: usize = 10_000;

#[derive(Default)]
pub(super) struct Catalog {
    tools: HashMap<String, Arc<Tool>>,
    /// Calls that wait for the list, in order.
    backlog: VecDeque<Request>,
    /// Whether a thread is working through them.
    is_fetching: bool,
}

impl Session {
    pub fn forget_tools(&self) {
        self.state().catalog.tools.clear();
    }

    fn tool_of(&self, request: &Request) -> Option<Arc<Tool>> {
        self.state().catalog.tools.get(request.message.params()["name"].as_str()?).cloned()
    }

    /// Judges a call once its tool's definition is known. The caller holds the turn.
    pub(super) fn call_when_listed(self: &Arc<Self>, mut request: Request) {
        let tool = self.tool_of(&request);
        let mut state = self.state();
        if tool.is_some() && !state.catalog.is_fetching {
            drop(state);
            return self.act(request, tool.as_deref());
        }
        request.is_followed = false;
        state.catalog.backlog.push_back(request);
        if !state.catalog.is_fetching {
            let session = Arc::clone(self);
            // Without a thread the call waits for the next one's, or times out.
            state.catalog.is_fetching = spawn(move || session.work_through_backlog()).is_ok();
        }
    }

    fn work_through_backlog(&self) {
        loop {
            let mut state = self.state();
            state.catalog.is_fetching = !state.catalog.backlog.is_empty();
            let Some(request) = state.catalog.backlog.pop_front() else { return };
            drop(state);
            let known = self.tool_of(&request);
            let found = match known.is_some() || !self.is_awaited(&request) {
                true => Ok(known),
                false => self.find_tool(&request),
            };
            let _turn = lock(&self.turn);
            match found {
                Ok(tool) => self.act(request, tool.as_deref()),
                Err((error, status)) => self.answer(&request, Message::new(error), status),
            }
        }
    }

    /// Asks for the list as the client would have, so that the server stays in the client's era.
    fn find_tool(&self, request: &Request) -> Result<Option<Arc<Tool>>, (Value, u16)> {
        let params = request.message.params();
        let meta = params["_meta"].as_object().into_iter().flatten();
        let meta = meta.filter(|own| own.0.starts_with("io.modelcontextprotocol/"));
        let meta: Value = meta.map(|(key, own)| (key.clone(), own.clone())).collect();
        let version = request.headers.as_ref().and_then(|own| own.get(routing::VERSION));
        let headers = version.map(|own| Headers(vec![(routing::VERSION.into(), own.into())]));
        let asked = if request.message.is_modern() { json!({"_meta": meta}) } else { json!({}) };
        // Taken from the answer itself, as the catalog may be forgotten again at any moment.
        let mut found = None;
        self.list_tools(asked, headers, |definition| {
            if found.is_none() && definition["name"] == params["name"] {
                found = Some(Arc::new(Tool::new(&tool::pinned(definition))));
            }
        })?;
        Ok(found)
    }

    /// Gives `visit` every tool, or else gives the server's error and its status.
    pub fn list_tools(
        &self,
        mut params: Value,
        headers: Option<Headers>,
        mut visit: impl FnMut(&Value),
    ) -> Result<(), (Value, u16)> {
        for _ in 0..MAX_PAGES {
            let (answer, status) = self.ask_server(LIST_TOOLS, params.clone(), headers.clone());
            if answer["error"]["code"] == METHOD_NOT_FOUND {
                return Ok(());
            } else if answer.get("error").is_some() {
                return Err((answer, status));
            }
            answer["result"]["tools"].as_array().into_iter().flatten().for_each(&mut visit);
            match answer["result"]["nextCursor"].as_str() {
                Some(cursor) => params["cursor"] = cursor.into(),
                None => return Ok(()),
            }
        }
        let cause = "the server's list of tools does not end";
        Err((Message::error(&Value::Null, INTERNAL_ERROR, cause).value, 200))
    }

    /// Pins one page of tools, and leaves out those that cannot be called.
    pub(super) fn listed(&self, pending: &Pending, answer: &mut Message) {
        let Some(definitions) = answer.value["result"]["tools"].as_array() else { return };
        let (gate, server) = (&self.gateway.ledger.gate, &self.gateway.config.name);
        // Of two tools with one name, the model must not read one while the other is compared.
        let mut names = HashSet::new();
        let is_first: Vec<_> =
            definitions.iter().map(|own| names.insert(own["name"].as_str())).collect();
        if is_first.contains(&false) {
            answer.retain(&["result", "tools"], &is_first);
            return self.listed(pending, answer);
        }
        let mut earlier = HashMap::new();
        let mut state = self.state();
        if pending.subject.is_none() || state.catalog.tools.len() > MAX_TOOLS {
            earlier = std::mem::take(&mut state.catalog.tools);
        }
        drop(state);
        let (mut keep, mut changed) = (Vec::new(), Vec::new());
        // In batches, so that a long list is not held twice over.
        for batch in definitions.chunks(100) {
            let own_name =
                |definition: &Value| definition["name"].as_str().unwrap_or_default().to_owned();
            let batch: Vec<_> =
                batch.iter().map(|own| (server.tool(&own_name(own)), tool::pinned(own))).collect();
            // If this fails, each tool is still pinned or compared when it is called.
            match gate.pin(batch.iter().map(|own| (own.0.as_str(), &own.1))) {
                Ok(names) => changed.extend(names.into_iter().map(str::to_owned)),
                Err(fault) => warn(fault),
            }
            for (name, definition) in batch {
                let (own, tool) = (own_name(&definition), Tool::new(&definition));
                let tool = earlier
                    .remove(&own)
                    .filter(|old| old.is_same(&tool))
                    .unwrap_or_else(|| Arc::new(tool));
                keep.push(
                    pending.is_own
                        || !protocol::JUDGED.contains(&own.as_str()) && self.may_pass(name, &tool),
                );
                self.state().catalog.tools.insert(own, tool);
            }
        }
        if let Some(first) = changed.first() {
            warn(format_args!(
                "{first} has changed; `seamgate mcp pin --name {server} --dry-run` shows how"
            ));
        }
        if keep.contains(&false) {
            answer.retain(&["result", "tools"], &keep);
            if pending.is_modern {
                forbid_caching(answer);
            }
        }
    }

    fn may_pass(&self, name: String, tool: &Tool) -> bool {
        let reference = self.gateway.reference;
        let contract = reference.and_then(|_| tool.terms(&name, reference).contract.clone().ok());
        let event = Event { tool: Some(name), contract, ..self.event(Seam::BeforeAction) };
        self.gateway.ledger.gate.always_denies(&event) != Ok(true)
    }
}
