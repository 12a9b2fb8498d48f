//! What an effect puts at risk, and what of that nothing would bring back.

use serde::{Deserialize, Serialize};

/// Something that an effect destroys. Paths are absolute; `dir` is where git runs.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(tag = "stake", rename_all = "snake_case")]
pub enum Stake {
    /// The content at and beneath `path`. A symbolic link is not followed.
    Files {
        /// Where the content is now.
        path: String,
        /// Paths beneath it that were moved or copied to safety first.
        spared: Vec<String>,
        /// Whether the command names it, rather than sweeping it up.
        named: bool,
    },
    /// The unsaved lines of a file that is written anew, but for those that the run has seen.
    Lines {
        /// The file.
        path: String,
        /// The [keys](crate::text::line_keys) of its new lines, in ascending order.
        kept: Vec<u32>,
    },
    /// Uncommitted changes to tracked files.
    Edits {
        /// Where git runs.
        dir: String,
        /// Git pathspecs; the whole work tree, if empty.
        pathspecs: Vec<String>,
        /// Whether staged changes go too, and not only those made since.
        staged: bool,
    },
    /// What `git clean` removes.
    Untracked {
        /// Where git runs.
        dir: String,
        /// Git pathspecs; everything beneath `dir`, if empty.
        pathspecs: Vec<String>,
        /// Whether untracked folders go too.
        folders: bool,
        /// What happens to ignored files.
        ignored: Ignored,
        /// Extra ignore patterns.
        exclude: Vec<String>,
        /// Whether nested repositories go too.
        repositories: bool,
    },
    /// A stash entry.
    Stash {
        /// Where git runs.
        dir: String,
        /// Its position; every entry, if `None`.
        index: Option<usize>,
    },
    /// Commits that only these refs reach.
    Commits {
        /// Where git runs.
        dir: String,
        /// Full ref names, or `HEAD` for the current branch.
        refs: Vec<String>,
        /// The revision that they point to afterwards; `None` if they are deleted.
        to: Option<String>,
    },
}

impl Stake {
    /// The path that it is about, or the folder in which git runs.
    pub fn place(&self) -> &str {
        let (Self::Files { path, .. }
        | Self::Lines { path, .. }
        | Self::Edits { dir: path, .. }
        | Self::Untracked { dir: path, .. }
        | Self::Stash { dir: path, .. }
        | Self::Commits { dir: path, .. }) = self;
        path
    }
}

/// What `git clean` does with ignored files.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ignored {
    /// Keeps them.
    Kept,
    /// Removes them too.
    Also,
    /// Removes only them.
    Only,
}

/// What neither git nor a rebuild would bring back.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Loss {
    /// The first few things found; empty if nothing is lost.
    pub items: Vec<Lost>,
    /// Whether the search stopped before it had found them all.
    pub more: bool,
}

/// One thing that would be lost.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lost {
    /// Why nothing brings it back.
    pub kind: LostKind,
    /// An absolute path; for a stash or commits, a description such as `2 commits on topic`.
    /// What could not be examined is followed by the cause, in brackets.
    pub what: String,
    /// For history, what tells it from other history under the same name, such as a commit's id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
}

/// Why something cannot be brought back.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LostKind {
    /// A repository's own history.
    Repository,
    /// Uncommitted edits to a tracked file.
    Edits,
    /// A file that git does not track.
    Untracked,
    /// An ignored file that no build remakes.
    Ignored,
    /// A stash entry.
    Stash,
    /// Commits on no other ref.
    Commits,
    /// A file in no repository.
    Unversioned,
    /// Something that could not be examined, and may hold any of the above.
    Unexamined,
}
