//! Writes the changes that let some calls through.
//!
//! An `allow` never beats an `ask`. So each rule that asked must pass over the call, and then
//! something must allow it.

use std::collections::BTreeMap;

use seamgate::door::{Files, yaml_text};
use seamgate::{Level, Record};

use super::approved::{Approved, Asker};
use super::scope::Scope;
use super::shape::PolicyChange;

/// Approved calls that one pattern or condition covers.
#[derive(Debug, Clone)]
pub(super) struct Exemption {
    pub call: Approved,
    /// The environments, actors and folders that it is for, in CEL; all, if `None`.
    pub setting: Option<String>,
    pub approvals: u64,
    pub examples: Vec<(Record, Files)>,
}

impl Exemption {
    fn pattern(&self) -> Option<String> {
        // Any other pattern would also cover other flags, input or folders.
        let Scope::Line(line) = &self.call.scope else { return None };
        Some(yaml_text(&format!("Bash(line:{line})")))
    }

    fn condition(&self) -> String {
        let setting = self.setting.as_ref().map(|own| format!(" && {own}")).unwrap_or_default();
        self.call.scope.condition(&self.call.tool) + &setting
    }

    /// The pattern that `asker` is to pass over, unless it takes a condition.
    fn except(&self, asker: &Asker) -> Option<String> {
        self.pattern().filter(|_| self.setting.is_none() || asker.layer == Level::Pack)
    }
}

fn push_new(items: &mut Vec<String>, item: String) {
    if !items.contains(&item) {
        items.push(item);
    }
}

fn rule(pattern: &str, when: &str) -> String {
    format!("match: {pattern}\n    when: {}", yaml_text(when))
}

fn list(indent: &str, key: &str, items: &[String]) -> String {
    let items = items.iter().map(|item| format!("\n{indent}  - {item}"));
    format!("{indent}{key}:{}", items.collect::<String>())
}

/// The changes for `own`. A rule has one condition, so a new one serves `all` that share the rule.
pub(super) fn changes(own: &[Exemption], all: &[Exemption]) -> Vec<PolicyChange> {
    let mut packs = BTreeMap::<&str, Vec<String>>::new();
    let mut excepts = BTreeMap::<&Asker, Vec<String>>::new();
    let mut conditions = BTreeMap::<&Asker, Vec<String>>::new();
    let mut allows = BTreeMap::<Level, Vec<String>>::new();
    let mut asks = Vec::new();
    for exemption in own {
        for asker in &exemption.call.askers {
            match (exemption.except(asker), asker.layer) {
                (None, _) => drop(conditions.insert(asker, Vec::new())),
                (Some(pattern), Level::Pack) => {
                    // A pack's rule takes no condition, so another must go on asking elsewhere.
                    let elsewhere = exemption.setting.iter().map(|own| format!("!({own})"));
                    elsewhere.for_each(|when| push_new(&mut asks, rule(&pattern, &when)));
                    push_new(packs.entry(&asker.id).or_default(), pattern);
                }
                (Some(pattern), _) => push_new(excepts.entry(asker).or_default(), pattern),
            }
        }
        let allow = match (exemption.pattern(), &exemption.setting) {
            (Some(pattern), None) => pattern,
            (Some(pattern), Some(setting)) => rule(&pattern, setting),
            (None, _) => rule(&yaml_text(&exemption.call.tool), &exemption.condition()),
        };
        for layer in &exemption.call.layers {
            push_new(allows.entry(*layer).or_default(), allow.clone());
        }
    }
    for (asker, clauses) in &mut conditions {
        // A comment would swallow the rest of its line.
        let end = |when: &str| if when.contains("//") { "\n" } else { "" };
        clauses.extend(asker.when.iter().map(|when| format!("({when}{})", end(when))));
        let sharing = all.iter().filter(|own| own.call.askers.contains(*asker));
        for exemption in sharing.filter(|own| own.except(asker).is_none()) {
            push_new(clauses, format!("!({})", exemption.condition()));
        }
    }

    let change = |layer: Level, verb: &str, rule: Option<&String>, yaml| {
        let within = rule.map(|id| format!("the rule {id} of ")).unwrap_or_default();
        let place = format!("{verb} {within}the {} policy", format!("{layer:?}").to_lowercase());
        PolicyChange { layer, rule: rule.cloned(), place, yaml }
    };
    let mut changes = Vec::new();
    if !packs.is_empty() {
        let rules = packs.iter().map(|(id, patterns)| list("    ", id, patterns));
        let yaml = format!("packs:\n  except:\n{}", rules.collect::<Vec<_>>().join("\n"));
        changes.push(change(Level::Project, "Add to", None, yaml));
    }
    if !asks.is_empty() {
        changes.push(change(Level::Project, "Add to", None, list("", "ask", &asks)));
    }
    for (Asker { layer, id, .. }, patterns) in excepts {
        changes.push(change(*layer, "Add to", Some(id), list("", "except", &patterns)));
    }
    for (Asker { layer, id, .. }, clauses) in conditions {
        let when = format!("when: {}", yaml_text(&clauses.join(" && ")));
        changes.push(change(*layer, "Set in", Some(id), when));
    }
    for (layer, rules) in allows {
        changes.push(change(layer, "Add to", None, list("", "allow", &rules)));
    }
    changes
}
