//! What the proxy takes from the machine around the sandbox.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::{env, io};

use rustls::ClientConfig;

/// Gives a name's addresses. It may block.
pub type Resolver = Box<dyn Fn(&str) -> io::Result<Vec<IpAddr>> + Send + Sync>;

/// What the proxy takes from the machine around the sandbox.
pub struct Outside {
    /// The variables, for secrets and for a further proxy.
    pub variables: BTreeMap<String, String>,
    /// How names are looked up.
    pub resolver: Resolver,
    /// Whom TLS trusts; the system's certificates, unless set.
    pub tls: Option<Arc<ClientConfig>>,
}

impl Outside {
    /// This process's variables, and the system's resolver and certificates.
    pub fn from_environment() -> Self {
        let text = |own: std::ffi::OsString| own.to_string_lossy().into_owned();
        Self {
            variables: env::vars_os().map(|(name, value)| (text(name), text(value))).collect(),
            resolver: Box::new(|name| {
                Ok(seamgate_http::look_up(name, 0)?.map(|found| found.ip()).collect())
            }),
            tls: None,
        }
    }
}
