//! The project that is scanned: its root, and what its policy says to the scan.

use std::path::Path;

use seamgate_effects::path;
use seamgate_policy::{Layer, Level, ScanSettings, Sources};

use crate::{Error, Request, source, walk};

const POLICY: &str = "seamgate.yaml";

pub struct Project {
    pub root: String,
    pub cwd: String,
    /// What was named, as absolute paths.
    pub named: Vec<String>,
    pub settings: ScanSettings,
}

struct Disk(String);

impl Sources for Disk {
    fn read(&mut self, path: &str) -> Result<Option<String>, String> {
        source::read_text(path).map_err(|error| format!("the file cannot be read: {error}"))
    }

    fn home(&self) -> &str {
        &self.0
    }
}

impl Project {
    pub fn open(request: &Request) -> Result<Self, Error> {
        let cwd = request.cwd.to_string_lossy().into_owned();
        let absolute = |own: &Path| path::join(&cwd, &own.to_string_lossy());
        let mut named: Vec<_> = request.paths.iter().map(|own| absolute(own)).collect();
        if named.is_empty() {
            named.push(cwd.clone());
        }
        for own in &named {
            std::fs::metadata(own).map_err(|error| Error::file(own, error))?;
        }
        let first = if Path::new(&named[0]).is_dir() {
            &named[0]
        } else {
            path::parent(&named[0]).unwrap_or("/")
        };
        // A policy above the repository is another project's.
        let repository = walk::holder(first, ".git");
        let with_policy = walk::holder(first, POLICY)
            .filter(|own| repository.is_none_or(|top| path::within(top, own).is_some()));
        let loose = if path::within(&cwd, first).is_some() { &cwd } else { first };
        let root = with_policy.or(repository).unwrap_or(loose).to_owned();

        let policy = request.policy.as_deref().map_or_else(|| path::join(&root, POLICY), absolute);
        let mut disk = Disk(request.home.to_string_lossy().into_owned());
        let settings = match Layer::load(&policy, Level::Project, &mut disk)? {
            Some(loaded) => loaded.scan,
            None if request.policy.is_some() => {
                return Err(Error::file(&policy, "there is no such policy"));
            }
            None => ScanSettings::default(),
        };
        Ok(Self { root, cwd, named, settings })
    }

    pub fn baseline(&self) -> String {
        self.settings
            .baseline
            .clone()
            .unwrap_or_else(|| path::join(&self.root, "seamgate-baseline.jsonl"))
    }

    pub fn crossings(&self) -> String {
        self.settings
            .crossings
            .clone()
            .unwrap_or_else(|| path::join(&self.root, "seamgate-crossings.jsonl"))
    }

    /// An absolute path as the user would type it.
    pub fn shown(&self, file: &str) -> String {
        path::within(&self.cwd, file).unwrap_or(file).to_owned()
    }

    /// An absolute path as the policy and the committed files have it.
    pub fn relative(&self, file: &str) -> String {
        path::within(&self.root, file).unwrap_or(file).to_owned()
    }

    /// Whether this scan looks at a path that starts from the root.
    pub fn covers(&self, file: &str) -> bool {
        let file = path::join(&self.root, file);
        self.named.iter().any(|named| path::within(named, &file).is_some())
    }
}
