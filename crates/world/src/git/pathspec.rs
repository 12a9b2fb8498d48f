//! Git's pathspecs, matched against paths relative to the top of the work tree.

use gix_glob::wildmatch::Mode;
use seamgate_effects::{UNKNOWN, path};

use crate::files::real_path;

/// A command's pathspecs. Whatever is not understood selects more, never less.
pub struct Pathspecs {
    included: Vec<Pathspec>,
    excluded: Vec<Pathspec>,
}

struct Pathspec {
    /// Relative to the top; empty for all of it.
    text: String,
    /// How much of the text comes before the first wildcard.
    fixed: usize,
    mode: Mode,
}

impl Pathspecs {
    /// Everything at and beneath `path`, taken literally.
    pub fn beneath(path: &str) -> Self {
        let only = Pathspec { text: path.into(), fixed: path.len(), mode: Mode::empty() };
        Self { included: vec![only], excluded: Vec::new() }
    }

    /// Reads `words` as git does in the real folder `dir`. If none of them includes anything,
    /// the folder `otherwise` is included.
    pub fn parse(top: &str, dir: &str, words: &[String], otherwise: &str) -> Self {
        let (mut included, mut excluded) = (Vec::new(), Vec::new());
        for word in words {
            let (magic, text) = split_magic(word);
            let has = |name| magic.contains(&name);
            let base = if has("top") { top } else { dir };
            let spec = Pathspec::new(top, base, text, has("literal"), &magic);
            let is_exact = !word.contains(UNKNOWN) && !magic.iter().any(|m| m.starts_with("attr:"));
            match spec {
                Some(spec) if !has("exclude") => included.push(spec),
                Some(spec) if is_exact => excluded.push(spec),
                _ => {}
            }
        }
        if words.iter().all(|word| split_magic(word).0.contains(&"exclude")) {
            included = Self::beneath(path::within(top, otherwise).unwrap_or_default()).included;
        }
        Self { included, excluded }
    }

    pub fn selects(&self, path: &[u8]) -> bool {
        self.included.iter().any(|spec| spec.matches(path))
            && !self.excluded.iter().any(|spec| spec.matches(path))
    }

    /// Whether a folder above `path` is selected, and `path` is not excluded.
    pub fn selects_folder_of(&self, path: &[u8]) -> bool {
        (0..path.len()).any(|end| path[end] == b'/' && self.selects(&path[..end]))
            && !self.excluded.iter().any(|spec| spec.matches(path))
    }

    /// Whether `path` is spelled out, rather than swept up by a folder or a wildcard.
    pub fn names(&self, path: &[u8]) -> bool {
        self.included.iter().any(|spec| spec.text.as_bytes() == path)
    }

    /// Whether anything that starts with `prefix` may be selected.
    pub fn may_select_in(&self, prefix: &[u8]) -> bool {
        self.included.iter().any(|spec| {
            let shared = spec.fixed.min(prefix.len());
            let is_whole_name = shared == 0
                || spec.fixed < spec.text.len()
                || prefix.get(shared).is_none_or(|&next| next == b'/');
            is_whole_name && spec.same(&spec.text.as_bytes()[..shared], &prefix[..shared])
        })
    }

    /// What every selected path starts with.
    pub fn common_prefix(&self) -> &[u8] {
        let fixed = self.included.iter().map(|spec| {
            let folds = spec.mode.contains(Mode::IGNORE_CASE);
            &spec.text.as_bytes()[..if folds { 0 } else { spec.fixed }]
        });
        fixed
            .reduce(|a, b| &a[..a.iter().zip(b).take_while(|(a, b)| a == b).count()])
            .unwrap_or_default()
    }
}

impl Pathspec {
    /// `None` if it lies outside the work tree, which git refuses.
    fn new(top: &str, base: &str, text: &str, literal: bool, magic: &[&str]) -> Option<Self> {
        let known = text.split(UNKNOWN).next().unwrap_or_default();
        let is_open = known.len() < text.len();
        // An unknown start may be anything, `:/` and `..` included.
        let absolute =
            if is_open && known.is_empty() { top.into() } else { path::join(base, known) };
        let mut text = match path::within(top, &absolute) {
            Some(inner) => inner.to_owned(),
            None => path::within(top, &real_path(&absolute))?.to_owned(),
        };
        // The folder in which git runs is never a pattern.
        let here =
            path::within(top, base).filter(|here| text.starts_with(here)).map_or(0, str::len);
        let wildcard = text[here..].find(['*', '?', '[', '\\']).filter(|_| !literal);
        let fixed = wildcard.map_or(text.len(), |at| here + at);
        let mut mode = Mode::empty();
        mode.set(Mode::NO_MATCH_SLASH_LITERAL, magic.contains(&"glob") && !is_open);
        mode.set(Mode::IGNORE_CASE, magic.contains(&"icase"));
        if is_open {
            text.push('*');
        }
        Some(Self { text, fixed, mode })
    }

    fn same(&self, a: &[u8], b: &[u8]) -> bool {
        if self.mode.contains(Mode::IGNORE_CASE) { a.eq_ignore_ascii_case(b) } else { a == b }
    }

    fn matches(&self, path: &[u8]) -> bool {
        let text = self.text.as_bytes();
        let starts_with =
            |start: &[u8]| path.get(..start.len()).is_some_and(|p| self.same(p, start));
        if text.is_empty()
            || (starts_with(text) && matches!(path.get(text.len()), None | Some(b'/')))
        {
            return true;
        }
        self.fixed < text.len()
            && starts_with(&text[..self.fixed])
            && gix_glob::wildmatch(text[self.fixed..].into(), path[self.fixed..].into(), self.mode)
    }
}

/// The magic words of a pathspec, in their long form, and the rest.
fn split_magic(word: &str) -> (Vec<&str>, &str) {
    let Some(rest) = word.strip_prefix(':') else { return (Vec::new(), word) };
    if let Some((magic, text)) = rest.strip_prefix('(').and_then(|rest| rest.split_once(')')) {
        return (magic.split(',').collect(), text);
    }
    let text = rest.trim_start_matches(['/', '!', '^']);
    let marks = rest[..rest.len() - text.len()].chars();
    let magic = marks.map(|mark| if mark == '/' { "top" } else { "exclude" }).collect();
    (magic, text.strip_prefix(':').unwrap_or(text))
}
