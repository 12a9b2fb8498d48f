//! Whether a file that is written anew loses lines which its writer never saw.

use std::collections::HashSet;
use std::path::Path;

use seamgate_effects::text::line_keys;

use super::Search;
use crate::files::read;
use crate::limits::{MAX_HASHED_BYTES, Result};

impl Search<'_> {
    pub(super) fn drops_unseen_lines(&self, path: &str, kept: &[u32]) -> Result<bool> {
        let Ok(Some(text)) = read(path, MAX_HASHED_BYTES) else { return Ok(true) };
        let is_unseen =
            |line: &u32| kept.binary_search(line).is_err() && !self.world.recall.has_seen(*line);
        let mut dropped: HashSet<u32> = line_keys(&text).filter(is_unseen).collect();
        if let Some(repository) = self.world.repository(Path::new(path)) {
            for id in repository.saved(Path::new(path)) {
                self.world.deadline.check()?;
                let saved = repository.content(&id).filter(|_| !dropped.is_empty());
                line_keys(&saved.unwrap_or_default()).for_each(|line| _ = dropped.remove(&line));
            }
        }
        Ok(!dropped.is_empty())
    }
}
