//! An operator's store, server and policy files.

use std::path::Path;

use seamgate_policy::{Amendment, Policy};
use seamgate_store::{self as store, Tables};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::judge::usage::project_tag;
use crate::operator::Operator;
use crate::sources::{InForce, Purpose};
use crate::vocabulary::{Fault, FaultKind, Filter, Options, Order, Outcome, Record, Timestamp};

#[derive(Clone, Copy)]
pub struct Access<'a>(pub &'a Operator);

impl Access<'_> {
    pub fn options(&self) -> &Options {
        &self.0.options
    }

    pub fn first(self, filter: &Filter) -> Outcome<Option<Record>> {
        self.0.first(filter, Order::Ascending)
    }

    pub fn read<T: Default>(self, work: impl FnOnce(&Tables) -> store::Result<T>) -> Outcome<T> {
        self.0.read(work)
    }

    /// Is refused to an agent.
    pub fn change<T>(
        self,
        work: impl FnMut(&Tables, Timestamp) -> store::Result<Outcome<T>>,
    ) -> Outcome<T> {
        self.0.change(work)
    }

    /// Changes only what follows from the log.
    pub fn derive<T>(self, mut work: impl FnMut(&Tables) -> store::Result<T>) -> Outcome<T> {
        self.0.desk.local()?.derive(|tables, _| work(tables).map(Ok))
    }

    /// `None` if there is no server.
    pub fn get<T: DeserializeOwned>(
        self,
        path: &str,
        query: &[(&str, Option<String>)],
    ) -> Option<Outcome<T>> {
        Some(self.0.desk.server()?.get(&[path], &query.to_vec()))
    }

    pub fn post<T: DeserializeOwned>(self, path: &[&str], body: &Value) -> Option<Outcome<T>> {
        Some(self.0.desk.server()?.post(path, body))
    }

    /// Today's files as if trusted, with `amendments` pasted in; and their names.
    pub fn policy(self, amendments: &[Amendment<'_>]) -> Result<(Policy, Vec<String>), Fault> {
        let mut options = self.options().clone();
        let has_server = options.server.take().is_some();
        // This machine's other layers did not judge a server's events.
        if has_server {
            (options.user_policies, options.managed_policy) = (vec![], "/dev/null/none".into());
        }
        let (InForce { policy, files, fault, .. }, _) =
            InForce::load_amended(&options, &options.project("."), Purpose::Replay, amendments)?;
        let why = "the server's policy is not on this machine; name a file with --policy";
        let missing = (has_server && files.is_empty()).then(|| Fault::new(FaultKind::Policy, why));
        fault.or(missing).map_or(Ok((policy, files)), Err)
    }

    /// The ids of the rules and limits that are in force.
    pub fn written_rules(self) -> Result<Vec<String>, Fault> {
        let options = self.options();
        let in_force = InForce::find(options, &options.project("."), Purpose::Preview)?;
        in_force.fault.map_or(Ok(()), Err)?;
        Ok(in_force.policy.written_ids()?.into_iter().map(str::to_owned).collect())
    }

    /// Tell the projects whose events the policy is about.
    pub fn own_projects(self) -> Vec<u32> {
        let options = self.options();
        let beside = options.policy.as_ref().and_then(|file| file.parent()?.to_str());
        beside
            .into_iter()
            .chain(["."])
            .map(|own| project_tag(&options.project(own).identity))
            .collect()
    }

    /// The real paths of the policy's file and of the home folder.
    pub fn policy_file(self) -> (String, String) {
        let options = self.options();
        let in_project = || Path::new(&options.project(".").root).join("seamgate.yaml");
        (
            options.real(options.policy.clone().unwrap_or_else(in_project)),
            options.real(&options.home),
        )
    }
}
