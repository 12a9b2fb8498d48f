//! Choosing the server that this machine's hooks, gateways and commands use.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::authority::remote::Remote;
use crate::gate::backlog::Backlog;
use crate::lineage;
use crate::vocabulary::{Fault, FaultKind, Options, Server};

const PATIENCE: Duration = Duration::from_secs(10);

/// Whom a server takes a token for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    /// The server's address.
    #[serde(default)]
    pub server: String,
    /// The token's owner.
    pub name: String,
    /// `actor` or `approver`.
    pub role: String,
}

fn unsaved(error: std::io::Error) -> Fault {
    Fault::new(FaultKind::Store, format!("the connection cannot be saved: {error}"))
}

impl Server {
    /// Asks the server whose tokens these are: the gate's first.
    pub fn identities(&self) -> Result<Vec<Identity>, Fault> {
        let mut tokens: Vec<_> =
            [&self.actor_token, &self.approver_token].into_iter().flatten().map(Some).collect();
        tokens.dedup();
        tokens.resize(tokens.len().max(1), None);
        let ask = |token| {
            let told =
                Remote::new(self, token).request("GET", "/v1/me", "", Instant::now() + PATIENCE);
            Ok(Identity { server: self.address.clone(), ..told? })
        };
        tokens.into_iter().map(ask).collect()
    }

    /// Saves `address` and `token`, if the server accepts the token. A token of the other role that
    /// is saved for the same server stays.
    pub fn connect(options: &Options, address: &str, token: &str) -> Result<Identity, Fault> {
        lineage::require_person(&options.state)?;
        let named = Self::new(address, Some(token));
        let identity = named.identities()?.swap_remove(0);
        let same = Self::saved(&options.state).filter(|own| own.address == named.address);
        let mut saved = same.unwrap_or_else(|| Self::new(address, None));
        let backlog = |server: &Self| {
            Backlog::new(&Options { server: Some(server.clone()), ..options.clone() })
        };
        let earlier = backlog(&saved);
        match identity.role.as_str() {
            "actor" => saved.actor_token = named.actor_token,
            _ => saved.approver_token = named.approver_token,
        }
        saved.save(&options.state).map_err(unsaved)?;
        backlog(&saved).adopt(&earlier);
        Ok(identity)
    }

    /// Forgets the saved server, and says whether there was one.
    pub fn disconnect(options: &Options) -> Result<bool, Fault> {
        lineage::require_person(&options.state)?;
        Self::forget(&options.state).map_err(unsaved)
    }
}
