//! What is wrong with a policy file, and where.

use std::fmt;

use serde::{Deserialize, Serialize};

/// How much of a long line an excerpt shows.
const EXCERPT_WIDTH: usize = 160;
/// How many valid names a message lists.
const NAMES_LISTED: usize = 24;

/// An error or a warning about a place in a policy file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub struct Problem {
    /// The file.
    pub file: String,
    /// The line, from 1.
    pub line: usize,
    /// The column, from 1.
    pub column: usize,
    /// What is wrong, with a suggestion if there is one.
    pub message: String,
    /// The text of that line.
    #[serde(skip)]
    pub source_line: String,
}

impl Problem {
    pub(crate) fn new(file: &str, text: &str, at: (usize, usize), message: String) -> Self {
        let (line, column) = (at.0.max(1), at.1.max(1));
        let source_line = text.lines().nth(line - 1).unwrap_or_default().to_owned();
        Self { file: file.to_owned(), line, column, message, source_line }
    }
}

/// One line; with `{:#}`, also the text that it is about.
impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { file, line, column, message, source_line } = self;
        write!(formatter, "{file}:{line}:{column}: {message}")?;
        if formatter.alternate() && !source_line.is_empty() {
            let skipped = column.saturating_sub(EXCERPT_WIDTH / 2);
            let shown: String = source_line.chars().skip(skipped).take(EXCERPT_WIDTH).collect();
            write!(formatter, "\n{line:>5} | {shown}\n      | {:>1$}", "^", column - skipped)?;
        }
        Ok(())
    }
}

/// The candidate that `word` is most likely a slip for.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if word.len() > 200 {
        return None;
    }
    let word = word.to_lowercase();
    let (most, length) = ((word.len() / 3).clamp(1, 3), word.chars().count());
    let distances = candidates
        .into_iter()
        .filter(|candidate| candidate.chars().count().abs_diff(length) <= most)
        .map(|candidate| (strsim::osa_distance(&word, &candidate.to_lowercase()), candidate));
    let (distance, candidate) = distances.min()?;
    (distance <= most).then_some(candidate)
}

/// The likely meant candidate, or else all of them.
pub(crate) fn suggest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    let mut candidates: Vec<&str> = candidates.into_iter().collect();
    if let Some(meant) = closest(word, candidates.iter().copied()) {
        return format!("did you mean `{meant}`?");
    }
    if candidates.len() > NAMES_LISTED {
        candidates.truncate(NAMES_LISTED);
        candidates.push("…");
    }
    match candidates.as_slice() {
        [] => "none is defined".to_owned(),
        _ => format!("expected one of: {}", candidates.join(", ")),
    }
}
