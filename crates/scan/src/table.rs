//! What calls into libraries mean, read from the files in `tables/`.
//!
//! A line `[MEANING CONDITION ARGUMENT…]` is followed by patterns of calls, parted by spaces.
//! A call is spelled as its dotted name from the import on, with `()` for a result on the way:
//! `requests.Session().post`. In a pattern, `*` stays within one part, `**` is any number of parts
//! and `{a,b}` is either. `?.name` is that method on a receiver of which nothing is known.
//! `$name = text` defines an abbreviation. An argument is a position, a keyword, or `1.method` for
//! a field of one. A test reads every line, so a slip cannot pass unseen.

use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde::de::IntoDeserializer;
use serde::de::value::{Error, StrDeserializer};

use crate::finding::Kind;
use crate::model::Language;

/// What a call does, or what a value is.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Meaning {
    /// It runs text as code.
    Evaluates,
    /// It returns the module that its first argument names.
    Imports,
    /// It returns the member of its first argument that its second names.
    Gets,
    /// It returns the argument that its row names, or what stands for that.
    Passes,
    /// It never calls what it is given.
    Inspects,
    /// A decorator that gives the function to no one else.
    Wraps,
    /// It puts the functions that it is given behind the gate.
    Gates,
    /// A value that puts the tools of the agent that is given it behind the gate.
    Adapter,
    /// It makes a tool or an agent of the functions that it is given.
    Carries,
    /// A statement or a flag that writes.
    Writes,
    /// One that does not, unless it also `Writes`.
    Reads,
    /// It has a side effect.
    #[serde(untagged)]
    Effect(Kind),
}

/// What an argument must be for the call to have its effect.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Condition {
    /// An HTTP method that is not safe.
    Method,
    /// A file mode that writes.
    Mode,
    /// A web address.
    Address,
    /// SQL that writes.
    Statement,
    /// Present, and not nothing.
    Given,
    /// The call has just as many arguments as the row says.
    Count,
}

#[derive(Debug)]
pub struct Row {
    pub meaning: Meaning,
    pub condition: Option<Condition>,
    pub arguments: Vec<&'static str>,
}

impl Row {
    pub fn number(&self) -> usize {
        self.arguments.first().and_then(|own| own.parse().ok()).unwrap_or_default()
    }
}

#[derive(Default)]
pub struct Table {
    rows: Vec<Row>,
    /// For a pattern's first part, the whole patterns, with `/` for `.`, and their rows.
    by_root: FxHashMap<String, Vec<(String, usize)>>,
    by_method: FxHashMap<String, Vec<usize>>,
}

fn parse<'a, T: Deserialize<'a>>(word: &str) -> Option<T> {
    let word: StrDeserializer<'_, Error> = word.into_deserializer();
    T::deserialize(word).ok()
}

/// A call's first part: the library or the global.
fn root(call: &str) -> &str {
    call.split(['.', '/', '(']).next().unwrap_or(call)
}

/// Writes out the braces of `pattern` until each result satisfies `is_done`, or has none.
fn expand(pattern: &str, is_done: fn(&str) -> bool, expanded: &mut Vec<String>) {
    let Some((head, rest)) = pattern.split_once('{').filter(|(head, _)| !is_done(head)) else {
        return expanded.push(pattern.to_owned());
    };
    let (mut depth, mut start, mut choices) = (0, 0, Vec::new());
    for (at, letter) in rest.char_indices() {
        match letter {
            '{' => depth += 1,
            '}' if depth > 0 => depth -= 1,
            ',' | '}' if depth == 0 => {
                choices.push(&rest[start..at]);
                start = at + 1;
                if letter == '}' {
                    break;
                }
            }
            _ => {}
        }
    }
    choices
        .iter()
        .for_each(|choice| expand(&format!("{head}{choice}{}", &rest[start..]), is_done, expanded));
}

impl Table {
    /// The spelling of `builtins` and `globalThis`, whose members are the globals.
    pub const GLOBALS: &str = "";

    pub fn of(language: Language) -> Self {
        let mut table = Self::default();
        let mut abbreviations = Vec::new();
        for line in Self::text(language).lines().filter(|line| !line.starts_with('#')) {
            if let Some(abbreviation) = line.split_once(" = ") {
                abbreviations.push(abbreviation);
            } else if let Some(heading) = line.strip_prefix('[') {
                table.add_row(heading.trim_end_matches(']'));
            } else {
                let line = abbreviations
                    .iter()
                    .fold(line.to_owned(), |line, (name, text)| line.replace(name, text));
                line.split_whitespace().for_each(|pattern| table.add_pattern(pattern));
            }
        }
        table
    }

    fn text(language: Language) -> &'static str {
        match language {
            Language::Python => include_str!("tables/python.txt"),
            Language::Script => include_str!("tables/script.txt"),
        }
    }

    fn add_row(&mut self, heading: &'static str) {
        let mut words = heading.split(' ').peekable();
        let Some(meaning) = words.next().and_then(parse) else { return };
        let condition = words.next_if(|_| matches!(meaning, Meaning::Effect(_))).and_then(parse);
        self.rows.push(Row { meaning, condition, arguments: words.collect() });
    }

    fn add_pattern(&mut self, pattern: &str) {
        let (row, mut expanded) = (self.rows.len().saturating_sub(1), Vec::new());
        if let Some(methods) = pattern.strip_prefix("?.") {
            expand(methods, |_| false, &mut expanded);
            return expanded
                .into_iter()
                .for_each(|own| self.by_method.entry(own).or_default().push(row));
        }
        // The matcher takes `**` for any number of parts only outside braces.
        expand(pattern, |head| head.contains("**"), &mut expanded);
        for own in expanded {
            self.by_root
                .entry(root(&own).to_owned())
                .or_default()
                .push((own.replace('.', "/"), row));
        }
    }

    /// Whether any row is about the library or global that `call` starts with.
    pub fn knows(&self, call: &str) -> bool {
        call == Self::GLOBALS || self.by_root.contains_key(root(call))
    }

    pub fn rows(&self, call: &str) -> Vec<&Row> {
        let parts = call.replace('.', "/");
        let patterns = self.by_root.get(root(call)).into_iter().flatten();
        let matching = patterns.filter(|(pattern, _)| fast_glob::glob_match(pattern, &parts));
        matching.map(|(_, row)| &self.rows[*row]).collect()
    }

    /// The rows for a method of a receiver of which nothing is known.
    pub fn rows_for_method(&self, method: &str) -> impl Iterator<Item = &Row> {
        self.by_method.get(method).into_iter().flatten().map(|row| &self.rows[*row])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_is_understood() {
        for language in [Language::Python, Language::Script] {
            let table = Table::of(language);
            let headings = Table::text(language).lines().filter(|line| line.starts_with('['));
            assert_eq!(headings.count(), table.rows.len());
            for row in table.rows.iter().filter(|row| matches!(row.meaning, Meaning::Effect(_))) {
                assert_eq!(row.condition.is_some(), !row.arguments.is_empty(), "{row:?}");
            }
            for (root, patterns) in &table.by_root {
                assert!(!root.contains(['*', '{', '$']), "{root}");
                for (pattern, _) in patterns {
                    assert!(fast_glob::validate(pattern).is_ok(), "{pattern}");
                }
            }
        }
    }
}
