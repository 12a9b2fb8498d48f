//! Where a path leads, and through which links.

use std::fs;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use rustix::fs::Access;

/// As many links as the kernel follows.
const MAX_LINKS: usize = 40;

pub struct Trail {
    /// Where it leads, or would if that existed.
    pub real: PathBuf,
    /// The symbolic links on the way, each by its own real place.
    pub links: Vec<PathBuf>,
    pub exists: bool,
}

impl Trail {
    /// Follows the absolute `path`.
    pub fn of(path: &Path) -> Self {
        let mut trail = Self { real: "/".into(), links: Vec::new(), exists: true };
        trail.follow(path);
        trail
    }

    fn follow(&mut self, path: &Path) {
        for step in path.components() {
            if step == Component::ParentDir {
                self.real.pop();
            } else if step != Component::CurDir {
                self.real.push(step);
            }
            if !self.exists || !matches!(step, Component::Normal(_)) {
                continue;
            }
            match fs::read_link(&self.real) {
                Ok(target) if self.links.len() < MAX_LINKS => {
                    self.links.push(self.real.clone());
                    self.real.pop();
                    self.follow(&target);
                }
                Err(not_a_link) if not_a_link.kind() == ErrorKind::InvalidInput => {}
                _ => self.exists = false,
            }
        }
    }

    /// Whether the nearest thing that exists on the way is a folder that this user can write.
    pub fn can_be_created(&self) -> bool {
        let nearest = self.real.ancestors().find(|own| own.symlink_metadata().is_ok());
        nearest.is_some_and(|own| own.is_dir() && rustix::fs::access(own, Access::WRITE_OK).is_ok())
    }
}

#[test]
fn links_are_followed_to_the_end() {
    use std::os::unix::fs::symlink;
    let folder = tempfile::tempdir().unwrap();
    let top = folder.path().canonicalize().unwrap();
    fs::create_dir_all(top.join("a/b")).unwrap();
    symlink("a/b", top.join("first")).unwrap();
    symlink("../missing", top.join("a/b/second")).unwrap();
    symlink("loop", top.join("loop")).unwrap();
    let trail = Trail::of(&top.join("first/second/x"));
    assert_eq!((trail.real, trail.exists), (top.join("a/missing/x"), false));
    assert_eq!(trail.links, [top.join("first"), top.join("a/b/second")]);
    assert!(Trail::of(&top.join("first/..")).exists && !Trail::of(&top.join("loop")).exists);
}
