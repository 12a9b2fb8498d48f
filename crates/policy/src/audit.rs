//! Rules that load, and yet can never decide anything.

use crate::layer::List;
use crate::pattern::{Pattern, wildcard};
use crate::{Fault, Level, Policy, Rule};

impl Policy {
    /// The rules that people wrote: all but the packs'.
    pub fn rules(&self) -> Result<Vec<&Rule>, Fault> {
        let written = self.layers.iter().filter(|layer| layer.level != Level::Pack);
        written.flat_map(|layer| layer.rules.all()).collect()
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
    let always = wide.when.is_none() && wide.except.is_empty() && stricter.only_if.is_none();
    let is_covered = |narrow| wide.patterns.iter().any(|wide| includes(wide, narrow));
    stricter.list > rule.list
        && stricter.at == rule.at
        && !stricter.shadow
        && always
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
