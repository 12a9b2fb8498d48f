//! The server's view of an event that came over a socket.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use seamgate_effects::path;
use seamgate_store::Run;
use serde_json::Value;

use crate::base::{digest, json, lock};
use crate::vocabulary::question::Answers;
use crate::vocabulary::wire::ClientReport;
use crate::vocabulary::{Contract, Event, Fault, FaultKind, Seam};

/// How many declared contracts are kept compiled.
const MAX_CONTRACTS: usize = 4096;
/// The longest that a folder's path may be.
const MAX_PATH_BYTES: usize = 8192;

/// Who sent an event over a socket, and what they told of their machine.
#[derive(Debug, Default)]
pub struct Client {
    /// The owner of the token. Without one, the client is inside this gate's own sandbox.
    pub(crate) actor: Option<String>,
    /// `None` from a caller that is not seamgate's own, and so sends no facts.
    pub(crate) client_report: Option<ClientReport>,
    pub(crate) facts: Answers,
}

impl Client {
    /// Refuses a run that is another actor's, or from a sandbox another project's.
    pub(crate) fn claim(&self, run: &Run, project: &str) -> Result<(), Fault> {
        let whose = match &self.actor {
            Some(_) if run.actor != self.actor => "actor",
            None if run.project != project => "project",
            _ => return Ok(()),
        };
        let id = crate::vocabulary::wording::plain(&run.id);
        Err(Fault::new(FaultKind::Identity, format!("the run {id} belongs to another {whose}")))
    }
}

fn bad(cause: impl std::fmt::Display) -> Fault {
    Fault::new(FaultKind::Input, cause)
}

impl Event {
    /// Reads an event that came over a socket. `actor`, the owner of the token, overrides the
    /// event's own. The gate never looks at its own disk for such an event.
    pub fn from_client(bytes: &[u8], actor: Option<&str>) -> Result<Self, Fault> {
        let mut value = json::parse(bytes)?;
        let client_report = value.as_object_mut().and_then(|fields| fields.remove("client"));
        let mut client_report: Option<ClientReport> =
            serde_json::from_value(client_report.unwrap_or_default())
                .map_err(|error| bad(format_args!("in `client`: {error}")))?;
        let mut event = Self::from_value(value)?;
        if matches!(event.event, Seam::BeforeAction | Seam::Checkpoint) {
            json::check_numbers(bytes)?;
        }
        let mut facts = Answers::new();
        if let Some(told) = &mut client_report {
            for folder in [&mut told.place.cwd, &mut told.place.root, &mut told.place.home] {
                *folder = path::join("/", folder);
            }
            let contract = told.contract.take().map(|entry| declared(event.tool(), &entry));
            event.contract = contract.transpose()?;
            event.definition = told.definition.take().map(Arc::new);
            event.result = event.result.or(told.has_result.then_some(Value::Null));
            event.origin = told.take_origin();
            facts.extend(std::mem::take(&mut told.facts));
        }
        let told = client_report
            .iter()
            .flat_map(|own| [&own.place.cwd, &own.place.root, &own.place.home, &own.project]);
        if told.chain(&event.cwd).any(|folder| folder.len() > MAX_PATH_BYTES) {
            return Err(bad(format_args!("a folder's path is longer than {MAX_PATH_BYTES} bytes")));
        }
        let actor = actor.map(str::to_owned);
        event.actor = actor.clone().or(event.actor);
        event.client = Some(Arc::new(Client { actor, client_report, facts }));
        Ok(event)
    }

    /// The owner of the token with which it came.
    pub(crate) fn token_owner(&self) -> Option<&str> {
        self.client.as_ref()?.actor.as_deref()
    }

    pub(crate) fn client_report(&self) -> Option<&ClientReport> {
        self.client.as_ref()?.client_report.as_ref()
    }

    /// Whether it came from elsewhere with no facts.
    pub(crate) fn is_blind(&self) -> bool {
        self.client.as_ref().is_some_and(|client| client.client_report.is_none())
    }
}

/// A schema takes a millisecond to build, and comes again with every call.
pub(crate) fn declared(tool: &str, entry: &Value) -> Result<Arc<Contract>, Fault> {
    static COMPILED: Mutex<BTreeMap<(String, String), Arc<Contract>>> = Mutex::new(BTreeMap::new());
    let key = (digest::of_value(entry), tool.to_owned());
    if let Some(contract) = lock(&COMPILED).get(&key) {
        return Ok(Arc::clone(contract));
    }
    let contract = Arc::new(Contract::declare(tool, entry).map_err(bad)?);
    let mut compiled = lock(&COMPILED);
    if compiled.len() == MAX_CONTRACTS {
        compiled.pop_first();
    }
    compiled.insert(key, Arc::clone(&contract));
    Ok(contract)
}
