//! Where the path that a program is given leads.

use seamgate_effects::{Facts, Target, UNKNOWN, is_known, path};

use super::view::MAX_PATH_BYTES;
use crate::names::listed;
use crate::shell::Shell;
use crate::state::{Descriptor, State};

const SINKS: &str = "null zero full";
const TERMINALS: &str = "tty console random urandom";

pub struct Location {
    /// Absolute and normalised.
    pub path: String,
    /// With links resolved.
    pub real: String,
}

impl Location {
    pub fn target(&self) -> Target {
        Target {
            path: self.path.clone(),
            real: (self.real != self.path).then(|| self.real.clone()),
        }
    }
}

/// `rest` beneath `folder`, even if it starts with an unknown part.
pub fn inside(folder: &str, rest: &str) -> String {
    if rest.is_empty() { folder.into() } else { format!("{}/{rest}", folder.trim_end_matches('/')) }
}

fn absolute(cwd: &str, operand: &str) -> String {
    if operand.starts_with(['/', UNKNOWN]) { operand.into() } else { format!("{cwd}/{operand}") }
}

impl Shell<'_> {
    /// Resolves `operand`. A final link is followed only if asked, or if a slash comes after it.
    pub fn locate(&self, operand: &str, follow: bool, state: &State) -> Location {
        let mut whole = absolute(&state.scope.cwd, operand);
        if let Some(rest) = whole.strip_prefix("/proc/self/cwd") {
            whole = format!("{}{rest}", state.scope.cwd);
        }
        let mut path = path::join("/", &whole);
        path.truncate(path.floor_char_boundary(MAX_PATH_BYTES));
        let view = self.view(state);
        let real = match whole.rsplit_once('/') {
            _ if whole.len() > MAX_PATH_BYTES => path.clone(),
            Some((folder, name)) if !follow && !matches!(name, "" | "." | "..") => {
                let folder = if folder.is_empty() { "/".into() } else { view.real_path(folder) };
                format!("{}/{name}", folder.trim_end_matches('/'))
            }
            _ => view.real_path(&whole),
        };
        Location { path, real }
    }

    /// The descriptor that `operand` stands for, if it is no file: `/dev/null`, `/dev/fd/3`.
    pub fn device(&self, operand: &str, state: &State) -> Option<Descriptor> {
        let whole = path::join(&state.scope.cwd, operand);
        let mut rest = whole.as_str();
        let name = loop {
            let Some(process) = rest.strip_prefix("/proc/") else {
                break rest.strip_prefix("/dev/")?;
            };
            let (process, inside) = process.split_once('/')?;
            if !matches!(process, "self" | "thread-self") && is_known(process) {
                return None;
            }
            match inside.strip_prefix("root") {
                Some(again) => rest = again,
                None => break inside,
            }
        };
        match name {
            "stdin" => Some(state.descriptor(0)),
            "stdout" => Some(state.descriptor(1)),
            "stderr" => Some(state.descriptor(2)),
            _ if listed(SINKS, name) => Some(Descriptor::Null),
            _ if listed(TERMINALS, name) || name.starts_with("pts/") => Some(Descriptor::Terminal),
            _ => Some(state.descriptor(name.strip_prefix("fd/")?.parse().ok()?)),
        }
    }

    /// Whether whatever starts with `known` is beneath a temporary folder, and is not the user's.
    pub fn is_temporary(&self, known: &str) -> bool {
        let is_inside = |folder: &str| {
            path::within(folder, known).is_some_and(|rest| !rest.is_empty() || known.ends_with('/'))
        };
        let is_temporary = path::TEMPORARY.into_iter().any(is_inside)
            || self
                .facts
                .variable("TMPDIR")
                .is_some_and(|folder| folder.len() > 1 && is_inside(&folder));
        is_temporary && ![&self.place.root, &self.place.home].into_iter().any(|own| is_inside(own))
    }
}
