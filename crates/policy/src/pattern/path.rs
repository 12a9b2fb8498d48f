//! Path patterns, in gitignore's syntax with Claude Code's anchors.

use fast_glob::glob_match;
use seamgate_effects::glob::without_braces;
use seamgate_effects::text::composed;
use seamgate_effects::{Place, UNKNOWN, path};
use serde::{Deserialize, Serialize};

use super::Reach;
use super::glob::Glob;

/// Trying each folder of a longer path in turn would take quadratic time.
const LONG_PATH_BYTES: usize = 256;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct PathPattern {
    anchor: Anchor,
    /// Relative to the anchor.
    glob: String,
    extent: Extent,
    /// Whether letter case is ignored, as the host does and as some file systems do.
    pub(super) any_case: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Anchor {
    FileSystem,
    Home,
    Project,
    /// In the project or outside it.
    Anywhere,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Extent {
    /// `dir/.`
    Itself,
    /// `dir/**`
    Beneath,
    Both,
}

impl PathPattern {
    /// `slash` is the folder that a single leading `/` stands for, if not the project's root.
    pub(crate) fn parse(text: &str, reach: Reach, slash: Option<&str>) -> Result<Self, String> {
        let generous = matches!(reach, Reach::Generous | Reach::Pack);
        let text = &*composed(text);
        let (text, extent) = match (text.strip_suffix("/."), text.strip_suffix("**")) {
            (Some(folder), _) => (&text[..=folder.len()], Extent::Itself),
            (_, Some(folder)) if folder.ends_with('/') => (folder, Extent::Beneath),
            _ => (text, Extent::Both),
        };
        let (anchor, mut glob) = if let Some(rest) = text.strip_prefix("//") {
            (Anchor::FileSystem, rest.to_owned())
        } else if let Some(rest) = path::within("~", text) {
            (Anchor::Home, rest.to_owned())
        } else if let Some(rest) = text.strip_prefix('/') {
            match slash {
                Some(folder) => (Anchor::FileSystem, format!("{}/{rest}", escape(&folder[1..]))),
                None => (Anchor::Project, rest.to_owned()),
            }
        } else {
            let rest = path::within(".", text).unwrap_or(text).trim_end_matches('/');
            let bare = !rest.is_empty() && !rest.contains('/') && rest != "..";
            let floats = bare && (generous || extent == Extent::Both);
            let roams = reach != Reach::Strict && !text.starts_with("./");
            let anywhere = roams && (text.starts_with("**/") || bare && extent == Extent::Both);
            let anchor = if anywhere { Anchor::Anywhere } else { Anchor::Project };
            (anchor, if floats { format!("**/{rest}") } else { rest.to_owned() })
        };
        glob.truncate(glob.trim_end_matches('/').len());
        if glob.starts_with('!') {
            glob.insert(0, '\\');
        }
        if glob.split('/').skip_while(|part| *part == "..").any(|part| part == "..") {
            return Err("`..` can only lead a path".into());
        }
        fast_glob::validate(&glob).map_err(|error| format!("the glob is malformed: {error}"))?;
        Ok(Self { anchor, glob, extent, any_case: reach == Reach::Generous })
    }

    /// Whether the pattern can lie only at one place, so that looking for it needs no wide search.
    pub(crate) fn is_fixed(&self) -> bool {
        !self.glob.starts_with("**")
    }

    /// Whether everything that `other` matches surely matches this.
    pub(crate) fn includes(&self, other: &Self) -> bool {
        let anchors = (self.anchor, other.anchor);
        (anchors.0 == anchors.1 || anchors == (Anchor::Anywhere, Anchor::Project))
            && self.covers(&self.glob, &other.glob, other.extent == Extent::Beneath)
    }

    /// `recursive` means that what is beneath `target` is affected too.
    pub(crate) fn matches(&self, target: &str, recursive: bool, place: &Place) -> bool {
        if let Some(rest) = target.strip_prefix(UNKNOWN).filter(|rest| rest.starts_with('/')) {
            // The unknown folder may be any of those that patterns are anchored to.
            let at = |base: &str| self.matches(&format!("{base}{rest}"), recursive, place);
            return at(&place.root) || at(&place.home);
        }
        let (base, glob) = self.anchored(place);
        let relative = match self.anchor {
            // The folders above the project are no part of a path's name.
            Anchor::Anywhere => std::iter::successors(Some(base), |folder| path::parent(folder))
                .find_map(|folder| path::within(folder, target))
                .or(Some(target)),
            _ => path::within(base, target),
        };
        let Some(relative) = relative else { return false };
        let relative = &*composed(relative);
        let has_capitals =
            |text: &str| text.bytes().any(|byte| byte.is_ascii_uppercase() || !byte.is_ascii());
        self.covers(glob, relative, recursive)
            || self.any_case
                && (has_capitals(glob) || has_capitals(relative))
                && self.covers(&glob.to_lowercase(), &relative.to_lowercase(), recursive)
    }

    /// For a pattern that names a path itself, the deepest folder that it spells out.
    pub(crate) fn folder(&self, place: &Place) -> Option<String> {
        let (base, glob) = self.anchored(place);
        let is_fixed = self.extent == Extent::Itself && !glob.contains("**");
        let folder = is_fixed.then(|| fixed_start(base, glob))?;
        self.matches(&folder, false, place).then_some(folder)
    }

    /// The pattern over absolute paths, for a search beneath `folder`.
    pub(crate) fn absolute(&self, folder: &str, place: &Place) -> Vec<String> {
        let (mut base, glob) = self.anchored(place);
        if self.anchor == Anchor::Anywhere && path::within(base, folder).is_none() {
            base = folder;
        }
        let is_related =
            |own: &str| path::within(own, folder).or(path::within(folder, own)).is_some();
        if self.extent == Extent::Itself || !is_related(base) {
            return Vec::new();
        }
        // Each alternative by itself has a longer fixed start, which spares most of the search.
        let mut globs = if self.is_fixed() { alternatives(glob) } else { vec![glob.to_owned()] };
        globs.retain(|glob| is_related(&fixed_start(base, glob)));
        globs.iter().map(|glob| path::join(&escape(base), glob)).collect()
    }

    /// Like [`Self::absolute`], for an exception: `x/**` does not spare a file called `x`.
    pub(crate) fn spared(&self, folder: &str, place: &Place) -> Vec<String> {
        let mut globs = self.absolute(folder, place);
        if self.extent == Extent::Beneath {
            globs.iter_mut().for_each(|glob| *glob = path::join(glob, "*"));
        }
        globs
    }

    /// Whether it names a folder, and not what is in it.
    pub(crate) fn is_itself(&self) -> bool {
        self.extent == Extent::Itself
    }

    /// What to search for, or `None` if that is too much.
    pub(crate) fn globs(&self, place: &Place) -> Option<Vec<Glob>> {
        let (base, glob) = self.anchored(place);
        let globs = without_braces(glob)?.into_iter().map(|glob| {
            let mut parts: Vec<&str> = glob.split('/').filter(|part| !part.is_empty()).collect();
            let count = parts.len();
            // A glob that ends by matching every entry of a folder is about that folder.
            parts.pop_if(|last| *last == "*" && self.extent == Extent::Both);
            while parts.pop_if(|last| *last == "**" && !self.is_itself()).is_some() {}
            let roams = self.anchor == Anchor::Anywhere && !parts.is_empty();
            Glob {
                base: if roams { "/" } else { base }.to_owned(),
                names_folder: self.extent != Extent::Both || parts.len() < count,
                parts: parts.into_iter().map(Into::into).collect(),
                any_case: self.any_case,
            }
        });
        Some(globs.collect())
    }

    fn anchored<'a>(&'a self, place: &'a Place) -> (&'a str, &'a str) {
        let mut base = match self.anchor {
            Anchor::FileSystem => "/",
            Anchor::Home => &place.home,
            Anchor::Project | Anchor::Anywhere => &place.root,
        };
        let mut glob = self.glob.as_str();
        while let Some(rest) = path::within("..", glob) {
            (base, glob) = (path::parent(base).unwrap_or(base), rest);
        }
        (base, glob)
    }

    fn covers(&self, glob: &str, relative: &str, recursive: bool) -> bool {
        let is =
            |path: &str| if path.is_empty() { glob.is_empty() } else { glob_match(glob, path) };
        let folders = relative.match_indices('/').map(|(end, _)| &relative[..end]);
        let mut folders = folders.chain((!relative.is_empty()).then_some(""));
        let mut is_beneath = || match relative.len() > LONG_PATH_BYTES && !glob.is_empty() {
            true => glob_match(format!("{glob}/**"), relative),
            false => folders.any(is),
        };
        (self.extent != Extent::Beneath || recursive) && is(relative)
            || self.extent != Extent::Itself && is_beneath()
    }
}

/// The deepest folder that `glob` spells out beneath `base`.
fn fixed_start(base: &str, glob: &str) -> String {
    let literal = glob.split('/').take_while(|part| !part.contains(['*', '?', '[', '{', '\\']));
    path::join(base, &literal.collect::<Vec<_>>().join("/"))
}

/// `glob` once for each choice in its first `{a,b}`, if that is a plain one.
fn alternatives(glob: &str) -> Vec<String> {
    let group = glob.split_once('{').and_then(|(head, rest)| Some((head, rest.split_once('}')?)));
    match group {
        Some((head, (choices, tail))) if !format!("{head}{choices}").contains(['{', '[', '\\']) => {
            choices.split(',').map(|choice| format!("{head}{choice}{tail}")).collect()
        }
        _ => vec![glob.to_owned()],
    }
}

/// `text` as a glob that matches only itself.
pub(crate) fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if "*?[]{}\\!".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}
