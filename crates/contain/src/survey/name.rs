//! One step of a glob, tried on every name in a tree.

use fast_glob::glob_match;
use seamgate::effects::text::composed;

const SPECIAL: [char; 5] = ['*', '?', '[', ']', '\\'];

#[derive(Debug, Clone, Hash, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name {
    glob: String,
    any_case: bool,
    /// How many bytes at the glob's start, and at its end, stand for themselves.
    fixed: (usize, usize),
}

impl Name {
    pub fn new(glob: &str, any_case: bool) -> Self {
        let mut glob = if any_case { glob.to_lowercase() } else { glob.to_owned() };
        if glob.starts_with('!') {
            glob.insert(0, '\\');
        }
        let is_fixed = |byte: &u8| byte.is_ascii() && !SPECIAL.contains(&char::from(*byte));
        let start = glob.bytes().take_while(is_fixed).count();
        // After a backslash, a letter can stand for another character.
        let end =
            if glob.contains('\\') { 0 } else { glob.bytes().rev().take_while(is_fixed).count() };
        Self { glob, any_case, fixed: (start, end) }
    }

    pub fn matches(&self, name: &[u8]) -> bool {
        let (glob, (start, end)) = (self.glob.as_bytes(), self.fixed);
        // Nearly every name fails here, in a few instructions.
        let may_match = name.len() >= start.max(end)
            && name[..start].eq_ignore_ascii_case(&glob[..start])
            && name[name.len() - end..].eq_ignore_ascii_case(&glob[glob.len() - end..]);
        may_match && {
            let text = String::from_utf8_lossy(name);
            // A pattern's accents are composed, and a file's may not be.
            let mut spellings = [composed(&text), text.clone()].into_iter();
            spellings.any(|own| {
                glob_match(glob, if self.any_case { own.to_lowercase() } else { own.into() })
            })
        }
    }
}

/// The one name that `glob` matches, if it has no wildcard.
pub fn literal(glob: &str) -> Option<String> {
    let (mut name, mut characters) = (String::new(), glob.chars());
    while let Some(character) = characters.next() {
        match character {
            '\\' => name.push(characters.next()?),
            '*' | '?' | '[' => return None,
            _ => name.push(character),
        }
    }
    Some(name)
}

#[test]
fn the_quick_refusal_agrees_with_the_glob() {
    let mut random = fastrand::Rng::with_seed(8);
    let pieces = ["a", "B", ".", "é", "*", "?", "[ab]", "\\*"];
    let mut text = |choices: usize| -> String {
        (0..random.usize(1..5)).map(|_| pieces[random.usize(..choices)]).collect()
    };
    let mut matched = 0;
    for _ in 0..20_000 {
        let (glob, name) = (text(8), text(5));
        let expected = glob_match(&glob, &name);
        assert_eq!(Name::new(&glob, false).matches(name.as_bytes()), expected, "{glob} {name}");
        assert!(!expected || Name::new(&glob, true).matches(name.to_uppercase().as_bytes()));
        matched += usize::from(expected);
    }
    assert!(matched > 500);
}
