//! The narrow change that ends asks which people nearly always approve.
//!
//! An `allow` never beats an `ask`. So each rule that asked must pass over the action, and then
//! something must allow it.

use std::collections::BTreeMap;

use super::shape::{Advice, PolicyChange};
use crate::Level;
use crate::record::Remedy;
use crate::tally::{Answers, AskedAction, Asks};
use crate::text::yaml_text;

const MIN_APPROVALS: u64 = 5;
const MIN_PERCENT: u64 = 90;

fn is_welcome(answers: Answers) -> bool {
    answers.approved * 100 >= answers.asked() * MIN_PERCENT
}

fn is_habit(answers: Answers) -> bool {
    answers.approved >= MIN_APPROVALS && is_welcome(answers)
}

/// Either the rule's asks about the tool are a habit as a whole, or those about some actions are.
pub(super) fn of((name, asks): (String, Asks)) -> Option<Advice> {
    let (tool, rule) = name.split_once('\n')?;
    let is_wanted = if is_habit(asks.answers) { is_welcome } else { is_habit };
    let mut actions = asks.actions.ranked();
    actions.retain(|(_, action)| is_wanted(action.answers));
    if actions.is_empty() && !is_habit(asks.answers) {
        return None;
    }
    let mut draft = Draft::default();
    for (remedy, action) in &actions {
        let remedy: Remedy = serde_json::from_str(remedy).ok()?;
        match &remedy.patterns {
            Some((except, allow)) => draft.add_patterns(&remedy, except, allow),
            // A rule has one condition, so only the commonest sort of call gets to change it.
            None if draft.ends > 0 => continue,
            None if action.approved.excludes(&action.rejected) => {
                draft.add_condition(&remedy, tool, action);
            }
            None => {
                draft.note = Some("No argument tells the approved calls from the rejected.".into());
                continue;
            }
        }
        draft.ends += action.answers.approved;
        if remedy.loses {
            draft.note = Some("It would then go ahead whatever work it destroys.".into());
        }
    }
    let hopeless = "No narrow change ends these: a limit, a locked rule or code that cannot be \
        seen is what asks, or the action cannot be written as a pattern.";
    Some(Advice {
        rule: rule.to_owned(),
        tool: tool.to_owned(),
        asked: asks.answers.asked(),
        approved: asks.answers.approved,
        rejected: asks.answers.rejected,
        ends: draft.ends,
        note: draft.note.take().or_else(|| (draft.ends == 0).then(|| hopeless.to_owned())),
        changes: draft.changes(),
    })
}

#[derive(Default)]
struct Draft {
    /// By the rule of a pack.
    packs: BTreeMap<String, Vec<String>>,
    excepts: BTreeMap<(Level, String), Vec<String>>,
    conditions: BTreeMap<(Level, String), String>,
    allows: BTreeMap<Level, Vec<String>>,
    ends: u64,
    note: Option<String>,
}

fn push_new(items: &mut Vec<String>, item: String) {
    if !items.contains(&item) {
        items.push(item);
    }
}

impl Draft {
    fn add_patterns(&mut self, remedy: &Remedy, except: &str, allow: &str) {
        for rule in &remedy.rules {
            let patterns = match rule.layer {
                Level::Pack => self.packs.entry(rule.id.clone()).or_default(),
                layer => self.excepts.entry((layer, rule.id.clone())).or_default(),
            };
            push_new(patterns, yaml_text(except));
        }
        for layer in &remedy.layers {
            push_new(self.allows.entry(*layer).or_default(), yaml_text(allow));
        }
    }

    fn add_condition(&mut self, remedy: &Remedy, tool: &str, action: &AskedAction) {
        let approved = action.approved.condition();
        for rule in &remedy.rules {
            let old = rule.when.as_ref().map(|when| format!("({when}) && ")).unwrap_or_default();
            let new = format!("{old}!(tool == \"{tool}\" && {approved})");
            self.conditions.insert((rule.layer, rule.id.clone()), yaml_text(&new));
        }
        let allow = format!("match: {}\n    when: {}", yaml_text(tool), yaml_text(&approved));
        for layer in &remedy.layers {
            push_new(self.allows.entry(*layer).or_default(), allow.clone());
        }
        let open = action.approved.open().join(", ");
        self.note = (!open.is_empty()).then(|| format!("This takes any value of: {open}."));
    }

    fn changes(self) -> Vec<PolicyChange> {
        let list = |indent: &str, key: &str, items: &[String]| {
            let items = items.iter().map(|item| format!("\n{indent}  - {item}"));
            format!("{indent}{key}:{}", items.collect::<String>())
        };
        let change = |layer: Level, verb: &str, rule: Option<String>, yaml| {
            let within = rule.as_ref().map(|id| format!("the rule {id} of ")).unwrap_or_default();
            let whose = format!("{layer:?}").to_lowercase();
            PolicyChange { layer, rule, place: format!("{verb} {within}the {whose} policy"), yaml }
        };
        let mut changes = Vec::new();
        if !self.packs.is_empty() {
            let rules = self.packs.iter().map(|(id, patterns)| list("    ", id, patterns));
            let yaml = format!("packs:\n  except:\n{}", rules.collect::<Vec<_>>().join("\n"));
            changes.push(change(Level::Project, "Add to", None, yaml));
        }
        for ((layer, id), patterns) in self.excepts {
            changes.push(change(layer, "Add to", Some(id), list("", "except", &patterns)));
        }
        for ((layer, id), when) in self.conditions {
            changes.push(change(layer, "Set in", Some(id), format!("when: {when}")));
        }
        for (layer, rules) in self.allows {
            changes.push(change(layer, "Add to", None, list("", "allow", &rules)));
        }
        changes
    }
}
