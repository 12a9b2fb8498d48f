//! The parts of the machine that are judged differently: temporary folders, home and the project.

use std::path::{Path, PathBuf};

use seamgate_effects::Place;
use seamgate_effects::path::TEMPORARY;

use crate::files::real_path;
use crate::git::Repos;

/// All paths are real.
pub struct Zones {
    pub home: PathBuf,
    pub root: PathBuf,
    /// The top of the work tree that holds the root, or else the root.
    pub project: PathBuf,
    /// The git folder of the project's repository, then that which its worktrees share.
    pub project_git: Vec<String>,
    temporary: Vec<PathBuf>,
}

impl Zones {
    pub fn new(place: &Place, repos: &Repos) -> Self {
        let real = |path: &str| PathBuf::from(real_path(path));
        let (home, root) = (real(&place.home), real(&place.root));
        // A repository that cannot be read is reported when something in it is examined.
        let layout = repos.around(&place.root).ok().flatten().map(|repo| repo.layout.clone());
        let project = layout
            .as_ref()
            .and_then(|layout| layout.top.as_ref())
            .map_or(root.clone(), PathBuf::from);
        let project_git = layout.map(|layout| vec![layout.git, layout.common]).unwrap_or_default();
        let chosen = std::env::var("TMPDIR").ok().filter(|folder| folder.starts_with('/'));
        let chosen = chosen.map(|folder| real(&folder)).filter(|folder| {
            folder.parent().is_some() && ![&home, &root, &project].contains(&folder)
        });
        let temporary = TEMPORARY.into_iter().map(real).chain(chosen).collect();
        Self { home, root, project, project_git, temporary }
    }

    fn anchors(&self) -> impl Iterator<Item = &Path> {
        [&self.home, &self.project, &self.root].into_iter().map(PathBuf::as_path)
    }

    /// The innermost of home and the project that holds `path`.
    pub fn anchor_of(&self, path: &Path) -> Option<&Path> {
        let holding = self.anchors().filter(|anchor| path.starts_with(anchor));
        holding.max_by_key(|anchor| anchor.as_os_str().len())
    }

    /// Whether home or the project is at or beneath `path`.
    pub fn leads_to_anchor(&self, path: &Path) -> bool {
        self.anchors().any(|anchor| anchor.starts_with(path))
            || self.project_git.iter().any(|git| Path::new(git).starts_with(path))
    }

    /// Whether everything at and beneath `path` is temporary.
    pub fn is_temporary(&self, path: &Path) -> bool {
        self.temporary.iter().filter(|folder| path.starts_with(folder)).any(|folder| {
            let kept = self.anchors().chain(self.project_git.iter().map(Path::new));
            !kept
                .filter(|kept| kept.starts_with(folder) && kept != folder)
                .any(|kept| path.starts_with(kept) || kept.starts_with(path))
        })
    }
}
