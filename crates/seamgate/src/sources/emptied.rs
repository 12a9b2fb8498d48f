//! A save that fails leaves an empty file, and an empty policy loads. So the files that need no
//! trust are remembered, and one that has lost its text is read as it last was.

use std::collections::BTreeMap;

use seamgate_effects::path;
use seamgate_policy::{Layer, Level, Sources, Standing};

use super::memory::{Reader, Text};
use super::{Load, Purpose};
use crate::base::digest;
use crate::base::files;

pub(super) fn is_blank(text: &str) -> bool {
    text.chars().all(|own| own.is_whitespace() || ['\0', '\u{feff}'].contains(&own))
}

/// Reads from the disk, and falls back on what is remembered.
struct Guarded<'a> {
    reader: Reader<'a>,
    /// The folder that holds the last text of each file.
    folder: String,
    /// The texts that are on the disk, by where they are remembered.
    present: BTreeMap<String, String>,
    emptied: Vec<String>,
}

impl Sources for Guarded<'_> {
    fn read(&mut self, file: &str) -> Result<Option<String>, String> {
        let Some(text) = self.reader.read(file)? else { return Ok(None) };
        let memory = path::join(&self.folder, &digest::short(file));
        if !is_blank(&text) {
            self.present.insert(memory, text.clone());
            return Ok(Some(text));
        }
        let last = files::read(&memory).map_err(|cause| {
            format!("it is empty, and as for its last text in {memory}, {cause}")
        })?;
        let Some(last) = last else { return Ok(Some(text)) };
        self.emptied.push(file.to_owned());
        let Text { root, files, .. } = &mut self.reader.text;
        files.insert(path::within(root, file).unwrap_or(file).to_owned(), last.clone());
        Ok(Some(last))
    }

    fn home(&self) -> &str {
        self.reader.home
    }
}

impl Load<'_> {
    /// Like [`Self::plain`], for a file whose rules are enforced.
    pub(super) fn guarded(&mut self, file: &str, level: Level, purpose: Purpose) -> bool {
        if matches!(purpose, Purpose::Test | Purpose::Replay) {
            return self.plain(file, level);
        }
        let text = Text { root: self.project.root.clone(), ..Text::default() };
        let mut sources = Guarded {
            reader: Reader { text, disk: Some(&mut self.seen), home: &self.home },
            folder: self.options.absolute(self.options.state.join("layers")),
            present: BTreeMap::new(),
            emptied: Vec::new(),
        };
        let loaded = Layer::load(file, level, &mut sources);
        let Guarded { reader: Reader { text, .. }, present, emptied, .. } = sources;
        match loaded {
            Ok(None) => return false,
            Ok(Some(loaded)) => {
                if purpose == Purpose::Enforce {
                    present.iter().for_each(|(memory, text)| remember(memory, text));
                }
                let known = self.details.blank.len();
                self.add(&text, loaded, Standing::Trusted, None);
                if let Some(blank) = self.details.blank.get(known) {
                    self.reminder = Some(format!("{blank} is empty, so it holds no rules."));
                }
            }
            Err(problem) => self.fail(problem),
        }
        self.emptied.extend(emptied.iter().map(|file| {
            format!(
                "{file} is empty, as a failed save leaves it, so its last text stays in force. \
                 Put its rules back; or, to have none, write `{{}}` in it."
            )
        }));
        true
    }
}

/// A full disk must not refuse a policy that is sound.
fn remember(memory: &str, text: &str) {
    if files::read(memory).ok().flatten().as_deref() != Some(text) {
        drop(files::replace(memory.as_ref(), text.as_bytes(), true));
    }
}
