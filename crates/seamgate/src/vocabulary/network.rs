//! What the sandbox's proxy needs to know of the policy.

pub use seamgate_policy::network::*;

/// The part of the policy that shapes a sandbox when it starts.
#[derive(Debug, Clone, Default)]
pub struct Plan {
    /// The secrets that may be added to requests.
    pub secrets: Vec<Secret>,
    /// Where any secret that the policy names is kept, whether or not it may be added.
    pub sources: Vec<SecretSource>,
    /// The ports at which the policy names 127.0.0.1; `None` stands for all.
    pub loopback_ports: Vec<Option<u16>>,
}

impl Plan {
    pub(crate) fn of(policy: &seamgate_policy::Policy) -> Self {
        Self {
            secrets: policy.secrets().into_iter().cloned().collect(),
            sources: policy.named_secrets().map(|secret| secret.source.clone()).collect(),
            loopback_ports: policy.ports_at(std::net::Ipv4Addr::LOCALHOST.into()),
        }
    }
}
