//! Rules that load, and yet can never decide anything.

use std::collections::BTreeSet;

use crate::layer::List;
use crate::pattern::{Pattern, wildcard};
use crate::{Fault, Level, Limit, Policy, Rule, packs};

impl Policy {
    /// The rules that people wrote: all but the packs'.
    pub fn rules(&self) -> Result<Vec<&Rule>, Fault> {
        let written = self.layers.iter().filter(|layer| layer.level != Level::Pack);
        written.flat_map(|layer| layer.rules.all()).collect()
    }

    /// The ids of the rules, checks and limits that people wrote, in order.
    pub fn written_ids(&self) -> Result<BTreeSet<&str>, Fault> {
        let rules = self.rules()?.into_iter().filter(|rule| rule.list != List::Label);
        let limits = self.layers.iter().flat_map(|layer| layer.limits.all());
        let limits = limits.map(|limit| Ok(limit?.id.as_str()));
        let checks = self.layers.iter().flat_map(|layer| &layer.checks).map(|check| &check.rule);
        rules.chain(checks).map(|rule| Ok(rule.id.as_str())).chain(limits).collect()
    }

    /// The limit with this id, in the layers of this level or in any.
    pub fn limit(&self, level: Option<Level>, id: &str) -> Option<&Limit> {
        let layers = self.layers.iter().filter(|own| level.is_none_or(|level| own.level == level));
        layers.flat_map(|layer| layer.limits.all().flatten()).find(|limit| limit.id == id)
    }

    /// Whether a project's file cannot narrow this rule of a pack.
    pub fn locks(&self, id: &str) -> bool {
        let higher = self.layers.iter().filter(|layer| layer.level > Level::Project);
        let mut locked = higher.flat_map(|layer| &layer.packs.lock);
        packs::is_in(packs::SELF, id) || locked.any(|name| packs::is_in(name, id))
    }

    /// Each rule that a stricter one always overrules, with that stricter one.
    pub fn shadowed(&self) -> Result<Vec<(&Rule, &Rule)>, Fault> {
        let rules = self.rules()?;
        let pairs = rules.iter().filter(|rule| rule.list >= List::Allow).filter_map(|rule| {
            rules.iter().find(|other| overrules(other, rule)).map(|other| (*rule, *other))
        });
        Ok(pairs.collect())
    }
}

fn overrules(stricter: &Rule, rule: &Rule) -> bool {
    let wide = &stricter.selector;
    let is_covered = |narrow| wide.patterns.iter().any(|wide| includes(wide, narrow));
    stricter.list > rule.list
        && stricter.at == rule.at
        && !stricter.shadow
        && stricter.is_plain()
        && !rule.selector.patterns.is_empty()
        && rule.selector.patterns.iter().all(is_covered)
}

/// Whether everything that `narrow` matches surely matches `wide`.
fn includes(wide: &Pattern, narrow: &Pattern) -> bool {
    match (wide, narrow) {
        (Pattern::Tool(wide), Pattern::Tool(tool) | Pattern::Argument { tool, .. }) => {
            wildcard::matches(wide, tool)
        }
        (Pattern::Tool(wide), Pattern::Command(_)) => wildcard::matches(wide, "Bash"),
        (Pattern::Command(wide), Pattern::Command(narrow)) => wide.matches_text(narrow.text()),
        (Pattern::Domain(wide), Pattern::Domain(narrow)) => wildcard::matches_domain(wide, narrow),
        (Pattern::File(access, wide), Pattern::File(own, narrow)) if access.includes(*own) => {
            wide.as_ref().is_none_or(|wide| narrow.as_ref().is_some_and(|own| wide.includes(own)))
        }
        _ => wide == narrow,
    }
}
