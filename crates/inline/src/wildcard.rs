//! Paths that a glob, a listing or a walk gives.
//!
//! Wildcards are private-use characters inside an ordinary text, so they survive joins and
//! formatting, and a literal `*` stays literal.

use seamgate_effects::{Step, Sweep, UNKNOWN};

/// A glob's `*`, which passes over hidden names.
const STAR: char = '\u{E000}';
/// Any name in a listing, hidden or not.
pub const NAME: &str = "\u{E001}";
/// Any number of folders.
pub const DEEP: &str = "\u{E002}";

fn is_wildcard(c: char) -> bool {
    ('\u{E000}'..='\u{E002}').contains(&c)
}

/// Marks the wildcards of a glob. `?`, classes and braces widen to `*`.
pub fn from_glob(glob: &str, hidden_too: bool) -> String {
    let mut marked = String::new();
    let mut inside = false;
    for c in glob.replace("**", DEEP).chars() {
        match c {
            '[' | '{' => inside = true,
            ']' | '}' | '*' | '?' if inside == matches!(c, ']' | '}') => {
                inside = false;
                marked.push(STAR);
            }
            _ if inside => {}
            _ => marked.push(c),
        }
    }
    if hidden_too { marked.replace(STAR, NAME) } else { marked }
}

/// `path` with its wildcards as unknown parts.
pub fn erase(path: &str) -> String {
    path.chars().map(|c| if is_wildcard(c) { UNKNOWN } else { c }).collect()
}

/// Whether `path` could end in anything.
pub fn is_open_ended(path: &str) -> bool {
    path.ends_with(is_wildcard)
}

/// The files that a path with wildcards stands for, or some more.
pub struct Search {
    folder: String,
    /// How far beneath the folder they lie; `None` for any depth.
    depth: Option<usize>,
    /// A glob for their names.
    name: String,
    skip_hidden: bool,
}

impl Search {
    /// `None` if `path` has no wildcard, or has an unknown part.
    pub fn of(path: &str) -> Option<Self> {
        let first = path.find(is_wildcard).filter(|_| !path.contains(UNKNOWN))?;
        let (folder, rest) = path.split_at(path[..first].rfind('/').map_or(0, |slash| slash + 1));
        let rest = rest.trim_end_matches('/');
        let name = seamgate_effects::path::name(rest);
        Some(Self {
            folder: if folder.is_empty() { "." } else { folder }.to_owned(),
            depth: (!rest.contains(DEEP)).then(|| rest.split('/').count()),
            name: name.replace(is_wildcard, "*"),
            skip_hidden: name.starts_with(STAR),
        })
    }

    /// Reads them all.
    pub fn read(self) -> Step {
        let above =
            self.depth.map_or(String::new(), |depth| format!("/{}", "*/".repeat(depth - 1)));
        let sweep = Sweep {
            include: vec![above + &self.name],
            exclude: self.skip_hidden.then(|| ".*".to_owned()).into_iter().collect(),
            ..Sweep::default()
        };
        Step::Read { path: self.folder, exposes: true, sweep: Some(sweep) }
    }

    /// Does to them what `find` does with `action`. The shell reader can look at the folder.
    pub fn apply(self, action: &str) -> Step {
        let depth = self.depth.map_or("-mindepth 1".to_owned(), |depth| {
            format!("-mindepth {depth} -maxdepth {depth}")
        });
        let mut words = vec!["find", &self.folder];
        words.extend(depth.split(' ').chain(["-name", &self.name]));
        if self.skip_hidden {
            words.extend(["!", "-name", ".*"]);
        }
        words.extend(action.split(' '));
        Step::Exec { words: words.into_iter().map(str::to_owned).collect(), covered: true }
    }
}
