//! What a contained agent may reach, and the secrets that are added for it on the way.

mod address;
mod presets;
mod secret;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use self::address::Opening;
pub use self::address::{Endpoint, is_public};
pub(crate) use self::presets::{GROUPS, PRESETS, Preset};
pub use self::secret::{Secret, SecretSource, is_reading, normal_path};
use crate::layer::{List, Selector};
use crate::pattern::{Pattern, Reach, filed};
use crate::shelf::key;
use crate::{Layer, Policy, Rule};

/// The tool under which a connection out of the sandbox is judged.
pub const EGRESS: &str = "Egress";

/// The arguments of an [`EGRESS`] call that an approval is not bound to, as they are found late.
pub const LATE_ARGUMENTS: [&str; 2] = ["address", "queue_full"];

/// A layer's `network` and `secrets`.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Network {
    /// By their own names, with groups written out; `None` if the layer does not say.
    pub presets: Option<Vec<String>>,
    pub allow: Vec<Opening>,
    pub secrets: Vec<Secret>,
}

impl Network {
    pub(crate) fn loosens(&self) -> bool {
        let is_added = |preset: &Preset| !preset.is_default("") && self.lists(preset);
        !self.allow.is_empty() || !self.secrets.is_empty() || PRESETS.iter().any(is_added)
    }

    pub(crate) fn lists(&self, preset: &Preset) -> bool {
        self.presets.iter().flatten().any(|name| name == preset.name)
    }

    pub(crate) fn allows(&self, host: &str, port: u16) -> bool {
        self.allow.iter().any(|opening| opening.admits(host, port))
    }
}

/// The arguments of an [`EGRESS`] call.
pub(crate) struct Connection<'a> {
    pub host: &'a str,
    pub port: u16,
    pub url: &'a str,
    pub method: &'a str,
    pub path: &'a str,
    pub secret: Option<&'a str>,
    /// The command that was contained.
    pub program: &'a str,
    /// Where the host leads, if that is not a public address.
    pub private: Option<&'a str>,
    /// No further ticket may be opened.
    pub is_queue_full: bool,
}

impl<'a> Connection<'a> {
    pub(crate) fn of(args: &'a Value) -> Self {
        let text = |name: &str| args[name].as_str().unwrap_or_default();
        let is_private = |own: &&str| own.parse().is_ok_and(|address| !is_public(address));
        Self {
            host: text("host"),
            port: args["port"].as_u64().map_or(443, |port| port.try_into().unwrap_or(0)),
            url: text("url"),
            method: text("method"),
            path: text("path"),
            secret: args["brokered"].as_str(),
            program: text("program"),
            private: [text("host"), text("address")].into_iter().find(is_private),
            is_queue_full: args["queue_full"] == true,
        }
    }
}

/// A rule that stands for a key of the policy, so that a verdict can name it.
pub(crate) fn key_rule(id: &str, instead: Option<&str>) -> Rule {
    let selector = Selector { patterns: vec![], except: vec![], when: None, reach: Reach::Strict };
    Rule { instead: instead.map(str::to_owned), ..Rule::new(id.to_owned(), List::Deny, selector) }
}

impl Policy {
    /// The trusted layers of which `holds` is true, and still is of their file's present text.
    pub(crate) fn granting<'p>(
        &'p self,
        holds: impl Fn(&'p Layer) -> bool,
    ) -> impl Iterator<Item = &'p Layer> {
        self.layers.iter().filter(move |&layer| {
            let mut edits = self.layers.iter().filter(|other| other.edits(layer));
            layer.is_trusted() && holds(layer) && edits.all(&holds)
        })
    }

    /// The secrets that may be added. A lower layer cannot redefine a higher one's, or send its
    /// value elsewhere under another name.
    pub fn secrets(&self) -> Vec<&Secret> {
        let mut secrets: Vec<&Secret> = Vec::new();
        for layer in self.layers.iter().filter(|layer| layer.is_trusted()) {
            let higher = secrets.len();
            for secret in &layer.network.secrets {
                let clashes =
                    |own: &&Secret| own.name == secret.name || own.source == secret.source;
                if !secrets[..higher].iter().any(clashes) {
                    secrets.push(secret);
                }
            }
        }
        secrets
    }

    /// Every secret that any layer names, trusted or not. Hiding one only tightens.
    pub fn named_secrets(&self) -> impl Iterator<Item = &Secret> {
        self.layers.iter().flat_map(|layer| &layer.network.secrets)
    }

    /// The ports at which a trusted layer names `address` itself; `None` stands for all.
    pub fn ports_at(&self, address: std::net::IpAddr) -> Vec<Option<u16>> {
        let (text, fetching) = (address.to_string(), [key(filed::FETCH, "")]);
        let mut ports = Vec::new();
        for layer in self.layers.iter().filter(|layer| layer.is_trusted()) {
            let openings = layer.network.allow.iter().filter(|opening| opening.holds(address));
            ports.extend(openings.map(|opening| opening.port));
            let rules = layer.rules.find(&fetching).flatten();
            let opening = rules.filter(|rule| matches!(rule.list, List::Allow | List::Ask));
            ports.extend(opening.filter(|rule| rule.names_exactly(&text)).map(|_| None));
        }
        ports.sort_unstable();
        ports.dedup();
        ports
    }
}

impl Rule {
    pub(crate) fn domains(&self) -> impl Iterator<Item = &str> {
        self.selector.patterns.iter().filter_map(|pattern| match pattern {
            Pattern::Domain(domain) => Some(domain.as_str()),
            _ => None,
        })
    }

    pub(crate) fn names_exactly(&self, host: &str) -> bool {
        self.domains().any(|domain| domain == host)
    }
}
