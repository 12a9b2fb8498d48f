//! YAML as people save and paste it, read within limits.

use serde::de::{Deserialize, DeserializeOwned, Deserializer};
use serde_saphyr::{Error, MessageFormatter, UserMessageFormatter};

use super::Source;
use super::any_case::AnyCase;
use super::problem::{Problem, suggest};

/// How many keys and values the aliases of one file may stand for in all.
const MAX_ALIASED_VALUES: usize = 100_000;
/// How much text one file may hold, with its aliases spelt out.
const MAX_TEXT_BYTES: usize = 16 << 20;

/// `text` without its byte order mark, and with plain spaces for the no-break ones that a web page
/// indents with. Those within quotes may be meant, and stay.
pub(super) fn tidied(text: &str) -> String {
    let text = text.trim_start_matches('\u{feff}');
    if !text.contains('\u{a0}') {
        return text.to_owned();
    }
    let mut quote = None;
    let tidy = |character| {
        match (quote, character) {
            (None, '\u{a0}') => return ' ',
            (None, '"' | '\'') => quote = Some(character),
            (Some(open), _) if character == open || character == '\n' => quote = None,
            _ => {}
        }
        character
    };
    text.chars().map(tidy).collect()
}

struct Document<T>(T);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Document<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        T::deserialize(AnyCase::new(deserializer)).map(Self)
    }
}

impl Source {
    pub(super) fn parse_as<T: DeserializeOwned>(&self) -> Result<T, Problem> {
        let options = serde_saphyr::options! {
            // Otherwise `no` in a schema's `enum`, or `on` as an argument, would be a boolean.
            strict_booleans: true,
            with_snippet: false,
            alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MAX_ALIASED_VALUES },
            budget: serde_saphyr::budget! {
                max_total_scalar_bytes: MAX_TEXT_BYTES,
                // One condition may well serve hundreds of rules.
                enforce_alias_anchor_ratio: false,
            },
        };
        let read = serde_saphyr::from_str_with_options::<Document<T>>(&self.text, options);
        read.map(|document| document.0).map_err(|error| self.yaml_problem(&error))
    }

    fn yaml_problem(&self, error: &Error) -> Problem {
        let error = error.original_error();
        let position = error.location().map(|at| (at.line() as usize, at.column() as usize));
        let position = position.unwrap_or_default();
        let message = match error {
            Error::SerdeUnknownField { field, .. } if field.contains('(') => {
                format!("`{field}:` reads as a key; put the whole pattern in quotes")
            }
            Error::SerdeUnknownField { field, expected, .. } => {
                format!("unknown key `{field}`; {}", suggest(field, expected.iter().copied()))
            }
            Error::SerdeUnknownVariant { variant, expected, .. } => {
                format!("unknown value `{variant}`; {}", suggest(variant, expected.iter().copied()))
            }
            Error::AliasReplayLimitExceeded { .. } => {
                format!("its aliases stand for more than {MAX_ALIASED_VALUES} values")
            }
            Error::Budget {
                breach: serde_saphyr::budget::BudgetBreach::ScalarBytes { .. },
                ..
            } => {
                format!("with its aliases spelt out it is larger than {} MiB", MAX_TEXT_BYTES >> 20)
            }
            other => UserMessageFormatter.format_message(other).into_owned(),
        };
        // The parser may notice a tab only from the line before it.
        let mut near = self.text.lines().skip(position.0.saturating_sub(1)).take(2);
        let has_tab = near.any(|line| line.trim_start_matches(' ').starts_with('\t'));
        let help = if has_tab { "; YAML is indented with spaces, never tabs" } else { "" };
        self.unreadable(position, message + help)
    }
}
