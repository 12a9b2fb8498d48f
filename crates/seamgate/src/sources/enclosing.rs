//! The policies of the projects around a project. They only tighten, so that `git init` in a folder
//! hides no rule, and a nested repository keeps its own root, policy and trust.

use std::os::unix::fs::PermissionsExt;
use std::{fs, iter, mem};

use seamgate_effects::path;
use seamgate_policy::{Level, Standing};

use super::{Load, PROJECT_FILE, Purpose};

impl Load<'_> {
    pub(super) fn enclosing(&mut self, purpose: Purpose) {
        let has_own = self.layers.iter().any(|layer| layer.level == Level::Project);
        for folder in iter::successors(path::parent(&self.project.root), |own| path::parent(own)) {
            let file = path::join(folder, PROJECT_FILE);
            if self.seen.read(&file) == Ok(None) || is_anyones(folder) {
                self.unused.push(file);
                continue;
            }
            let outer = seamgate_world::project(folder);
            // A worktree kept inside its repository has that repository's policy already.
            if outer.root != folder || has_own && outer.identity == self.project.identity {
                continue;
            }
            let mut load = Load::new(self.options, &outer);
            mem::swap(&mut load.seen, &mut self.seen);
            load.project(purpose);
            self.unused.push(load.memory_file());
            self.seen = load.seen;
            for mut layer in load.layers {
                (layer.standing, layer.root) = (Standing::Untrusted, Some(folder.to_owned()));
                self.layers.push(layer);
            }
            self.scripts.extend(load.scripts);
            self.texts.push("Enclosing".into());
            self.texts.extend(load.texts);
            self.details.files.extend(load.details.files);
            self.details.errors.extend(load.details.errors);
            self.fault = self.fault.take().or(load.fault);
            self.notice = self.notice.take().or(load.notice);
        }
    }
}

/// Whether any user may put a file in `folder`, as in `/tmp`.
fn is_anyones(folder: &str) -> bool {
    fs::metadata(folder).is_ok_and(|about| about.permissions().mode() & 0o1002 == 0o1002)
}
