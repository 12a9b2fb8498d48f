//! Pastes text into a layer's files, without touching them, to learn what it would do there.

use super::file::{PolicyFile, RuleEntry};
use super::problem::Problem;
use super::syntax::{At, Either, Texts};
use super::{Documents, Source, yaml};
use crate::Level;

/// Text for a policy. Its lists join those that are there, and its `when` replaces the rule's.
#[derive(Debug, Clone, Copy)]
pub struct Amendment<'a> {
    /// Whose file it goes in.
    pub level: Level,
    /// The `ask` rule that it goes in; the file's top level, if `None`.
    pub rule: Option<&'a str>,
    /// An `except` or a `when` for a rule; `allow`, `ask` or `packs.except` for a file.
    pub yaml: &'a str,
}

impl Documents {
    pub(super) fn amend(&mut self, path: &str, amendment: &Amendment<'_>) -> Result<(), Problem> {
        let source = Source { path: path.into(), text: yaml::tidied(amendment.yaml), binds: true };
        let mut files = self.policies.iter_mut().map(|(_, file)| file);
        let Some(id) = amendment.rule else {
            let is_settings = || source.problem((1, 1), "these are settings, not a policy");
            join(files.next().ok_or_else(is_settings)?, source.parse()?);
            return Ok(());
        };
        let rules = files.flat_map(|file| &mut file.ask).map(spelt_out);
        let mut named = rules.filter(|rule| name(rule).as_deref() == Some(id));
        if let Some(rule) = named.next() {
            let more: RuleEntry = source.parse_as()?;
            rule.except.0.extend(more.except.0);
            rule.when = more.when.or(rule.when.take());
        }
        match named.next() {
            Some(_) => Err(source.problem((1, 1), format!("several rules are called `{id}`"))),
            None => Ok(()),
        }
    }
}

fn join(file: &mut PolicyFile, more: PolicyFile) {
    file.allow.extend(more.allow);
    file.ask.extend(more.ask);
    for (name, patterns) in more.packs.except {
        file.packs.except.entry(name).or_default().value.0.extend(patterns.value.0);
    }
}

fn spelt_out(entry: &mut At<Either<RuleEntry>>) -> &mut RuleEntry {
    if let Either::Short(value) = entry.value.clone() {
        let patterns = Some(Texts(vec![At { value, position: entry.position }]));
        entry.value = Either::Long(RuleEntry { patterns, ..RuleEntry::default() });
    }
    match &mut entry.value {
        Either::Long(rule) => rule,
        Either::Short(_) => unreachable!("it has just been spelt out"),
    }
}

/// The id under which verdicts name the rule.
fn name(rule: &RuleEntry) -> Option<String> {
    let patterns = || Some(rule.patterns.as_ref()?.values().join(", "));
    let condition = || Some(rule.when.as_ref()?.trim().to_owned());
    rule.id.as_deref().cloned().or_else(patterns).or_else(condition)
}
