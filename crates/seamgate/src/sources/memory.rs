//! The texts of a project's policy that a person trusted, and those seen since.

use std::collections::BTreeMap;
use std::io;

use seamgate_effects::path;
use seamgate_policy::Sources;
use serde::{Deserialize, Serialize};

use super::files::Seen;
use crate::base::files;

/// How many untrusted texts stay in force at once: the first, and the latest of the others.
const MAX_UNTRUSTED: usize = 8;

/// A policy file and its includes as they once were in one worktree.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Text {
    pub root: String,
    /// By path, relative to the root if they lie in it.
    pub files: BTreeMap<String, String>,
    /// In a trusted text, the digests of the scripts that it runs, by path in the same way.
    #[serde(default)]
    pub scripts: BTreeMap<String, String>,
}

impl Text {
    /// A text is the same with other line ends, as git may check it out.
    pub(super) fn is_same(&self, other: &Self) -> bool {
        self.files.keys().eq(other.files.keys())
            && self.files.values().zip(other.files.values()).all(|(a, b)| a.lines().eq(b.lines()))
    }
}

/// Reads from the disk into a [`Text`], or from one.
pub(super) struct Reader<'a> {
    pub text: Text,
    pub disk: Option<&'a mut Seen>,
    pub home: &'a str,
}

impl Sources for Reader<'_> {
    fn read(&mut self, file: &str) -> Result<Option<String>, String> {
        let name = path::within(&self.text.root, file).unwrap_or(file);
        if let Some(disk) = &mut self.disk {
            self.text.files.extend(disk.read(file)?.map(|text| (name.to_owned(), text)));
        }
        Ok(self.text.files.get(name).cloned())
    }

    fn home(&self) -> &str {
        self.home
    }

    fn exists(&self, path: &str) -> bool {
        let unrecorded = || std::path::Path::new(path).exists();
        self.disk.as_ref().map_or_else(unrecorded, |disk| disk.exists(path))
    }
}

/// What is remembered of one project, across its worktrees.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Memory {
    /// Each worktree's last trusted text, oldest first.
    trusted: Vec<Text>,
    /// Texts that loaded and were not trusted. What they tighten stays until a person trusts.
    untrusted: Vec<Text>,
}

impl Memory {
    pub(super) fn read(file: &str, seen: &mut Seen) -> Result<Self, String> {
        let text = seen.read(file).map_err(|cause| format!("{file}: {cause}"))?;
        let parse = |text: String| serde_json::from_str(&text);
        let damaged = |error| format!("{file} is damaged ({error}); run `seamgate trust`");
        text.map_or(Ok(Self::default()), parse).map_err(damaged)
    }

    pub(super) fn write(&self, file: &str) -> io::Result<()> {
        files::replace(file.as_ref(), &serde_json::to_vec(self)?, true)
    }

    /// The trusted text for the worktree at `root`: the present one if it is trusted there or was
    /// trusted elsewhere since, and otherwise the last one. An older text is never trusted again.
    pub(super) fn trusted(&self, root: &str, present: Option<&Text>) -> Option<&Text> {
        let (has_own, since) = self.trusted_since(root);
        let same = since.iter().find(|text| present.is_some_and(|present| text.is_same(present)));
        same.or(if has_own { since.first() } else { since.last() })
    }

    /// Whether the worktree at `root` has a trusted text, and that with those trusted after it.
    fn trusted_since(&self, root: &str) -> (bool, &[Text]) {
        let own = self.trusted.iter().position(|text| text.root == root);
        (own.is_some(), &self.trusted[own.unwrap_or(0)..])
    }

    /// The digests under which a script of `text` may run in the worktree at `root`.
    pub(super) fn digests(&self, root: &str, text: &Text, script: &str) -> Vec<String> {
        let same = self.trusted_since(root).1.iter().filter(|own| own.is_same(text));
        let name = path::within(root, script).unwrap_or(script);
        same.filter_map(|own| own.scripts.get(name).cloned()).collect()
    }

    pub(super) fn untrusted<'a>(&'a self, root: &'a str) -> impl Iterator<Item = &'a Text> {
        let is_trusted_now =
            |text: &Text| self.trusted.last().is_some_and(|last| last.is_same(text));
        self.untrusted.iter().filter(move |text| text.root == root && !is_trusted_now(text))
    }

    /// Says whether `text` is new.
    pub(super) fn see(&mut self, text: &Text) -> bool {
        if self.untrusted(&text.root).any(|own| own.is_same(text)) {
            return false;
        }
        let positions = self.untrusted.iter().enumerate().filter(|own| own.1.root == text.root);
        let positions: Vec<usize> = positions.map(|own| own.0).collect();
        if positions.len() >= MAX_UNTRUSTED {
            self.untrusted.remove(positions[1]);
        }
        self.untrusted.push(text.clone());
        true
    }

    pub(super) fn trust(&mut self, text: Text) {
        self.trusted.retain(|own| own.root != text.root);
        self.untrusted.retain(|own| own.root != text.root);
        self.trusted.push(text);
    }
}
