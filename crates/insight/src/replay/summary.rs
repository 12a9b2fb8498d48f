//! What a replay found, with like changes grouped, as Markdown for a pull request.

use std::collections::BTreeMap;
use std::fmt;

use seamgate::door::{BriefVerdict, clipped};
use seamgate::{Code, gist, visible};

use super::{Change, Shift};

/// Changes of further sorts are only counted.
const MAX_GROUPS: usize = 4096;
/// A comment on a pull request holds some 65,000 characters.
const GROUPS_SHOWN: usize = 20;
const EXAMPLES_SHOWN: usize = 3;
const NAME_BYTES: usize = 100;

/// What a replay found. It prints as Markdown, in which an agent's text stays text.
#[derive(Debug, Default)]
pub struct Replayed {
    /// How many events were judged again.
    pub events: u64,
    /// How many verdicts would be looser.
    pub looser: u64,
    /// How many would be tighter.
    pub tighter: u64,
    /// How many cannot be told.
    pub unknown: u64,
    /// How many events were left out, since another project's policy judged them.
    pub elsewhere: u64,
    /// How many records could not be read.
    pub unreadable: u64,
    files: Vec<String>,
    groups: BTreeMap<Likeness, Group>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Likeness {
    shift: Shift,
    /// The tool, at its seam if that is not before the action.
    subject: String,
    was: Option<BriefVerdict>,
    now: Option<BriefVerdict>,
    lacks: Option<String>,
}

#[derive(Debug, Default)]
struct Group {
    count: u64,
    /// The first distinct ones, each with its first record and how often it came.
    examples: Vec<(String, i64, u64)>,
}

impl Replayed {
    pub(super) fn new(files: Vec<String>) -> Self {
        Self { files, ..Self::default() }
    }

    /// Counts one event.
    pub(super) fn add(&mut self, change: Option<Change>) -> Option<Change> {
        self.events += 1;
        let change = change?;
        *match change.change {
            Shift::Looser => &mut self.looser,
            Shift::Tighter => &mut self.tighter,
            Shift::Unknown => &mut self.unknown,
        } += 1;
        let likeness = Likeness {
            shift: change.change,
            subject: match (change.event.as_str(), &change.tool) {
                ("before_action", Some(tool)) => code(tool),
                (seam, Some(tool)) => format!("{} at {}", code(tool), code(seam)),
                (seam, None) => code(seam),
            },
            was: change.now.as_ref().map(|_| change.was.clone()),
            now: change.now.clone(),
            lacks: change.lacks.clone(),
        };
        if self.groups.len() < MAX_GROUPS || self.groups.contains_key(&likeness) {
            let (group, example) = (self.groups.entry(likeness).or_default(), gist(&change.args));
            group.count += 1;
            match group.examples.iter().position(|own| own.0 == example) {
                Some(known) => group.examples[known].2 += 1,
                None if group.examples.len() < EXAMPLES_SHOWN => {
                    group.examples.push((example, change.seq, 1));
                }
                None => {}
            }
        }
        Some(change)
    }

    /// The totals, in plain sentences.
    pub fn headline(&self) -> String {
        let Self { events, looser, tighter, unknown, elsewhere, unreadable, .. } = self;
        let mut text = match looser + tighter {
            0 => format!("No change in {events} past verdicts."),
            changed => format!(
                "{changed} of {events} past verdicts would change: {looser} looser, {tighter} tighter."
            ),
        };
        for (count, what) in [
            (unknown, "Unknown, for lack of an argument or a fact"),
            (elsewhere, "Left out, as another project's (see --all-projects)"),
            (unreadable, "Records that cannot be read"),
        ] {
            text.extend((*count > 0).then(|| format!(" {what}: {count}.")));
        }
        text
    }

    fn section(&self, out: &mut fmt::Formatter<'_>, shift: Shift, mut left: u64) -> fmt::Result {
        let mut groups: Vec<_> = self.groups.iter().filter(|own| own.0.shift == shift).collect();
        groups.sort_by_key(|(_, group)| std::cmp::Reverse(group.count));
        write!(out, "\n\n### {shift:?}\n")?;
        for (likeness, Group { count, examples }) in groups.into_iter().take(GROUPS_SHOWN) {
            write!(out, "\n- {count} × {}: ", likeness.subject)?;
            match (&likeness.was, &likeness.now, &likeness.lacks) {
                (Some(was), Some(now), _) => write!(out, "{} → {}", worded(was), worded(now))?,
                (.., lacks) => {
                    write!(out, "the log lacks {}", code(lacks.as_deref().unwrap_or_default()))?;
                }
            }
            for (example, seq, times) in examples {
                let shown = if example.is_empty() { String::new() } else { code(example) + " " };
                let times = if *times > 1 { format!("{times} times from ") } else { String::new() };
                write!(out, "\n  - {shown}({times}record {seq})")?;
            }
            let rest = count - examples.iter().map(|own| own.2).sum::<u64>();
            if rest > 0 {
                write!(out, "\n  - and {rest} more")?;
            }
            left -= count;
        }
        if left > 0 {
            write!(out, "\n- and {left} of other sorts; `--json` lists all")?;
        }
        Ok(())
    }
}

impl fmt::Display for Replayed {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = self.files.iter().map(|file| code(seamgate_effects::path::name(file)));
        let names = names.collect::<Vec<_>>().join(", ");
        let policy = if names.is_empty() { "the built-in packs" } else { &names };
        write!(out, "## Replay under {policy}\n\n{}", self.headline())?;
        let totals = [self.looser, self.tighter, self.unknown];
        let sections = [Shift::Looser, Shift::Tighter, Shift::Unknown].into_iter().zip(totals);
        sections.filter(|own| own.1 > 0).try_for_each(|(shift, all)| self.section(out, shift, all))
    }
}

fn worded(say: &BriefVerdict) -> String {
    match (&say.rule, say.code) {
        (Some(rule), Code::Rule | Code::Default) => {
            format!("**{}** by {}", say.decision, code(rule))
        }
        (Some(rule), cause) => format!("**{}** by {} ({cause})", say.decision, code(rule)),
        (None, cause) => format!("**{}** ({cause})", say.decision),
    }
}

/// A code span that nothing in `text` can end. Links, mentions and markup are inert in one.
fn code(text: &str) -> String {
    let shown = visible(text);
    let text = clipped(&shown, 2 * NAME_BYTES);
    let longest = text.split(|own| own != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest + 1);
    let pad = if longest > 0 || text.is_empty() { " " } else { "" };
    format!("{fence}{pad}{text}{pad}{fence}")
}
