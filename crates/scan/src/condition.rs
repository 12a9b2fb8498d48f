//! Whether a call's arguments make it write.

use crate::model::{CallNode, Key};
use crate::resolve::{ModuleId, Resolver, Value, Values};
use crate::sql;
use crate::table::{Condition, Meaning, Row};

/// From mildest to strictest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Answer {
    No,
    /// It depends on a value that is only known at run time.
    Maybe,
    Yes,
}

impl From<bool> for Answer {
    fn from(yes: bool) -> Self {
        if yes { Self::Yes } else { Self::No }
    }
}

pub fn holds(resolver: &mut Resolver<'_>, id: ModuleId, call: CallNode, row: &Row) -> Answer {
    let Some(condition) = row.condition else { return Answer::Yes };
    let arguments = resolver.module(id).entries(call.arguments);
    if condition == Condition::Count {
        return (arguments.len() == row.number()).into();
    }
    let mut answers = Vec::new();
    for which in &row.arguments {
        let (which, field) =
            which.split_once('.').map_or((*which, None), |(own, field)| (own, Some(field)));
        let Some(argument) = resolver.argument(id, call, which) else { continue };
        let mut values = resolver.values(argument);
        if let Some(field) = field {
            let objects = std::mem::take(&mut values);
            resolver.add_members(&objects, field, &mut values);
        }
        answers.extend(judge(resolver, condition, &values));
    }
    // Of the places where the argument may be, one that shows it settles the matter.
    let settled = answers.iter().filter(|own| **own != Answer::Maybe).max();
    settled.or(answers.first()).copied().unwrap_or_else(|| {
        let is_spread = arguments.first().is_some_and(|own| own.key == Key::Spread);
        if is_spread && condition != Condition::Given { Answer::Maybe } else { Answer::No }
    })
}

/// `None` if the values say nothing, as when the argument is absent.
fn judge(resolver: &Resolver<'_>, condition: Condition, values: &Values) -> Option<Answer> {
    let each = values.iter().filter_map(|&value| match (value, resolver.text(value)) {
        (Value::Nothing | Value::Function(_) | Value::Collection(_), _) => None,
        _ if condition == Condition::Given => Some(Answer::Yes),
        (_, Some((text, is_whole))) => Some(judge_text(condition, text, is_whole)),
        _ if resolver.means(&[value], Meaning::Writes) => Some(Answer::Yes),
        _ if resolver.means(&[value], Meaning::Reads) => Some(Answer::No),
        _ => Some(Answer::Maybe),
    });
    each.max()
}

fn judge_text(condition: Condition, text: &str, is_whole: bool) -> Answer {
    match condition {
        Condition::Statement => sql::writes(text, is_whole),
        Condition::Address => (text.starts_with("http://") || text.starts_with("https://")).into(),
        Condition::Mode => {
            // What follows `:` or `|` names an archive's compression.
            let letters = text.split([':', '|', '\0']).next().unwrap_or_default();
            let is_mode =
                letters.len() <= 4 && letters.chars().all(|own| "rwaxbts+U".contains(own));
            if letters.is_empty() && !is_whole {
                Answer::Maybe
            } else {
                (is_mode && letters.contains(['w', 'a', 'x', '+'])).into()
            }
        }
        _ if !is_whole => Answer::Maybe,
        _ => {
            (!["get", "head", "options", "trace"].iter().any(|own| own.eq_ignore_ascii_case(text)))
                .into()
        }
    }
}
