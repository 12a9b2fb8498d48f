//! A server's one policy, which outlives a broken edit.

use std::sync::{Arc, Mutex};

use schemars::JsonSchema;
use seamgate_world::Project;
use serde::Serialize;

use crate::base::lock;
use crate::gate::Gate;
use crate::sources::{InForce, Purpose};
use crate::vocabulary::{Fault, FaultKind, Options};

/// The policy that a gate judges by.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct PolicyStatus {
    /// Its digest, as verdicts give it.
    pub digest: String,
    /// The files that it was made of.
    pub files: Vec<String>,
    /// Why those files, as they are now, are not wholly in force.
    pub error: Option<String>,
}

#[derive(Clone)]
struct State {
    good: Arc<InForce>,
    /// What the files last held, which may be the same.
    latest: Arc<InForce>,
}

pub(super) struct Served(Mutex<State>);

impl Served {
    pub(super) fn in_force(&self, options: &Options, project: &Project) -> Arc<InForce> {
        self.refreshed(options, project).good
    }

    fn refreshed(&self, options: &Options, project: &Project) -> State {
        let state = lock(&self.0).clone();
        if state.latest.is_current() {
            return state;
        }
        let mut state = lock(&self.0);
        if !state.latest.is_current()
            && let Ok(mut latest) = InForce::find(options, project, Purpose::Enforce)
        {
            // An editor empties a file before it writes it. Its last text is remembered only where
            // the state folder can be written.
            let emptied = latest.blank.iter().find(|file| !state.good.blank.contains(file));
            let emptied =
                emptied.map(|file| Fault::new(FaultKind::Policy, format!("{file} is empty")));
            latest.fault = latest.fault.or(emptied);
            state.latest = Arc::new(latest);
            if state.latest.fault.is_none() {
                state.good = Arc::clone(&state.latest);
            }
        }
        state.clone()
    }
}

impl Gate {
    /// A gate for a server. Its policy is the one for `options.cwd`, which must load now; after an
    /// edit that breaks it, the last good one stays in force.
    pub fn serving(options: Options) -> Result<Self, Fault> {
        let gate = Self::new(Options { server: None, ..options });
        let good = Arc::new(InForce::find(&gate.options, gate.own_project(), Purpose::Enforce)?);
        good.fault.clone().map_or(Ok(()), Err)?;
        let state = State { latest: Arc::clone(&good), good };
        Ok(Self { served: Some(Served(state.into())), ..gate })
    }

    /// The policy for the working folder, after a look at its files.
    pub fn policy_status(&self) -> Result<PolicyStatus, Fault> {
        let State { good, latest } = match &self.served {
            Some(served) => served.refreshed(&self.options, self.own_project()),
            None => {
                let found = self.in_force(self.own_project(), crate::judge::Mode::Check)?;
                State { good: Arc::clone(&found), latest: found }
            }
        };
        let fault = latest.fault.as_ref().map(|fault| fault.message.clone());
        let error = fault.or_else(|| latest.notice.clone()).or_else(|| latest.reminder.clone());
        Ok(PolicyStatus { digest: good.digest.clone(), files: good.files.clone(), error })
    }
}
