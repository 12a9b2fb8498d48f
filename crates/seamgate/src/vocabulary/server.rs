//! Which server to use in place of the local store, and with what token.

use std::path::Path;
use std::{env, fs, io};

use serde::{Deserialize, Serialize};

use crate::base::files::replace;

const FILE: &str = "server.json";

/// A server that judges and records in the place of the local policy and store.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Server {
    /// `https://…`, `http://…` on this machine, or `unix:PATH`.
    pub address: String,
    /// The token with which a gate speaks.
    pub actor_token: Option<String>,
    /// The token with which an operator speaks.
    pub approver_token: Option<String>,
    /// Why the saved settings cannot be used. Every request then fails.
    #[serde(skip)]
    pub(crate) flaw: Option<String>,
}

fn variable(name: &str) -> Option<String> {
    let value = env::var_os(name).map(|own| own.to_string_lossy().into_owned());
    value.filter(|own| !own.trim().is_empty())
}

impl Server {
    /// The server at `address`, to which all requests go with `token`.
    pub fn new(address: &str, token: Option<&str>) -> Self {
        let token = token.map(str::trim).filter(|own| !own.is_empty()).map(str::to_owned);
        let address = address.trim().trim_end_matches('/').to_owned();
        Self { address, actor_token: token.clone(), approver_token: token, flaw: None }
    }

    /// The server that `SEAMGATE_SERVER` names, with the token in `SEAMGATE_TOKEN`.
    pub fn from_environment() -> Option<Self> {
        Some(Self::new(&variable("SEAMGATE_SERVER")?, Self::token_from_environment().as_deref()))
    }

    /// The token in `SEAMGATE_TOKEN`.
    pub fn token_from_environment() -> Option<String> {
        variable("SEAMGATE_TOKEN")
    }

    /// The server that the environment names, or else the one that [`Self::connect`] saved in the
    /// folder `state`. `SEAMGATE_TOKEN` takes the place of the saved tokens.
    pub fn find(state: &Path) -> Option<Self> {
        let (named, saved) = (Self::from_environment(), Self::saved(state));
        let token = saved.as_ref().and_then(|_| Self::token_from_environment());
        match (named, saved) {
            // A saved token goes to no other server than its own.
            (Some(named), Some(saved)) if token.is_none() && named.address == saved.address => {
                Some(saved)
            }
            (None, Some(saved)) if token.is_some() && saved.flaw.is_none() => {
                Some(Self::new(&saved.address, token.as_deref()))
            }
            (named, saved) => named.or(saved),
        }
    }

    pub(crate) fn saved(state: &Path) -> Option<Self> {
        let file = state.join(FILE);
        let read = match fs::read(&file) {
            Err(error)
                if matches!(
                    error.kind(),
                    io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
                ) =>
            {
                return None;
            }
            // A state folder that cannot be entered is the local store's fault to report.
            Err(_) if !file.exists() => return None,
            read => read.and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)),
        };
        Some(read.unwrap_or_else(|error| Self {
            flaw: Some(format!(
                "{} cannot be read ({error}); run `seamgate connect` again",
                file.display()
            )),
            ..Self::default()
        }))
    }

    pub(crate) fn save(&self, state: &Path) -> io::Result<()> {
        replace(&state.join(FILE), &serde_json::to_vec(self)?, true)
    }

    /// Says whether there was one.
    pub(crate) fn forget(state: &Path) -> io::Result<bool> {
        match fs::remove_file(state.join(FILE)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            removed => removed.map(|()| true),
        }
    }

    /// Whether it is the supervisor of the sandbox that this process runs in, which holds every
    /// layer of the policy itself.
    pub fn is_supervisor(&self) -> bool {
        self.address.starts_with("unix:")
    }
}
