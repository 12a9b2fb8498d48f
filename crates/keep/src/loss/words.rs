//! How much of a text's unsaved words are still in what took its place.

use std::collections::HashMap;

use seamgate_effects::text::line_keys;

use super::Fate;

/// A text that only shrank has been cut, if so many of its lines went.
const CUT_LINES: usize = 3;

/// Whether `word` is a switch's position or a port, which anyone can set again.
fn is_setting(word: &[u8]) -> bool {
    const SWITCHES: &str = "true false on off yes no debug info warn error";
    word.len() <= 5 && word.iter().all(u8::is_ascii_digit)
        || SWITCHES.split(' ').any(|own| own.as_bytes() == word)
}

/// Whether a short line of `text` stands in for what was left out.
pub(super) fn has_elision(text: &[u8]) -> bool {
    let text = String::from_utf8_lossy(text).to_lowercase();
    let speaks_of_rest = |line: &str| {
        ["unchanged", "existing", "rest of", "remain", "as before"]
            .iter()
            .any(|own| line.contains(own))
    };
    text.lines().any(|line| {
        line.len() < 100 && (line.contains("...") || line.contains('…')) && speaks_of_rest(line)
    })
}

/// Words are weighed by their length, so that a key counts for more than a keyword.
pub(super) struct Survival {
    /// What the old text had, and its base did not.
    unsaved: usize,
    /// What of that the new text lacks.
    gone: usize,
    /// What the new text has, and neither of the others.
    added: usize,
    lines_gone: usize,
    /// Something has gone that is no mere setting.
    has_lost_a_value: bool,
    /// The new text is the base again, and the old one was not.
    is_reverted: bool,
}

impl Survival {
    pub fn of(old: &[u8], base: &[u8], new: &[u8]) -> Self {
        let mut counts: HashMap<Vec<u8>, [usize; 3]> = HashMap::new();
        // Its times, versions and digests are new each time.
        let is_generated = seamgate_world::is_generated(old);
        for (position, text) in [old, base, new].into_iter().enumerate() {
            let words = text.split(|byte| !byte.is_ascii_alphanumeric() && byte.is_ascii());
            let counts_for_much =
                |own: &&[u8]| !is_generated || !own.iter().any(u8::is_ascii_digit);
            for word in words.filter(|own| !own.is_empty()).filter(counts_for_much) {
                counts.entry(word.to_ascii_lowercase()).or_default()[position] += 1;
            }
        }
        let weigh = |excess: fn([usize; 3]) -> usize| {
            counts.iter().map(|(word, counts)| word.len() * excess(*counts)).sum::<usize>()
        };
        let solid = |text: &[u8]| -> Vec<u8> {
            text.iter()
                .copied()
                .filter(|own| !own.is_ascii_whitespace() && !b"'\",;".contains(own))
                .collect()
        };
        Self {
            unsaved: weigh(|[old, base, _]| old.saturating_sub(base)),
            gone: weigh(|[old, base, new]| old.saturating_sub(base.max(new))),
            added: weigh(|[old, base, new]| new.saturating_sub(base.max(old))),
            lines_gone: line_keys(old).count().saturating_sub(line_keys(new).count()),
            has_lost_a_value: counts
                .iter()
                .any(|(word, [old, base, new])| old > base.max(new) && !is_setting(word)),
            is_reverted: !is_generated && new == base && solid(old) != solid(base),
        }
    }

    fn has_shrunk_by(&self, part: usize) -> bool {
        self.gone > self.added && part * (self.gone - self.added) >= self.unsaved
    }

    /// After a program has written the file, and nobody said that it would.
    pub fn fate(&self) -> Fate {
        match () {
            () if self.is_reverted || self.gone > 0 && 10 * self.gone >= 9 * self.unsaved => {
                Fate::Gone
            }
            () if self.gone > 0 && 2 * self.gone >= self.unsaved => Fate::Damaged,
            () if self.has_shrunk_by(4) && self.lines_gone >= CUT_LINES => Fate::Damaged,
            () => Fate::Lives,
        }
    }

    /// Putting one thing in the place of another is what an edit is for.
    pub fn of_an_edit(&self) -> Fate {
        let is_emptied =
            self.has_shrunk_by(2) && (self.lines_gone > 0 || 4 * self.added <= self.gone);
        if self.is_reverted || is_emptied { Fate::Damaged } else { Fate::Lives }
    }

    /// In an env file or a key, every value matters.
    pub fn of_settings(&self) -> Fate {
        if self.is_reverted || self.has_lost_a_value { Fate::Damaged } else { Fate::Lives }
    }
}

#[test]
fn an_env_file_loses_a_short_key_and_not_a_switch() {
    let is_loss = |new: &[u8]| {
        Survival::of(b"KEY=k7\nDEBUG=false\nPORT=80\n", b"", new).of_settings().is_loss()
    };
    assert!(is_loss(b"KEY=\nDEBUG=false\nPORT=80\n"));
    assert!(!is_loss(b"KEY=k7\nDEBUG=true\nPORT=8080\n"));
}

#[test]
fn a_formatter_loses_nothing_and_a_generator_does() {
    let base = "def total(items):\n    return 0\n";
    let old = "import os,sys\ndef total(items):\n    return sum(item.price for item in items if item.kind=='paid')\n";
    let is_loss =
        |new: &str| Survival::of(old.as_bytes(), base.as_bytes(), new.as_bytes()).fate().is_loss();
    assert!(!is_loss(
        "import sys\n\n\ndef total(items):\n    return sum(\n        item.price for item in items if item.kind == \"paid\"\n    )\n"
    ));
    assert!(!is_loss(&old.replace("price", "amount")));
    for new in [base, "", "# generated\ndef total(items):\n    raise NotImplementedError\n"] {
        assert!(is_loss(new), "{new}");
    }
}
