//! Scans of small projects that are written to temporary folders.
#![cfg(test)]

mod bad_input;
mod cases;
mod project;

use std::fs;

use seamgate_scan::{Error, Report, Request};
use tempfile::TempDir;

struct Project(TempDir);

impl Project {
    fn with(files: &[(&str, &str)]) -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        fs::create_dir(project.0.path().join(".git")).unwrap();
        files.iter().for_each(|(name, text)| project.write(name, text));
        project
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let file = self.0.path().join(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, bytes).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn try_scan(&self, request: Request) -> Result<Report, Error> {
        seamgate_scan::scan(&Request { cwd: self.0.path().into(), ..request })
    }

    fn scan(&self) -> Report {
        self.try_scan(Request::default()).unwrap()
    }
}

/// `path:line` of each finding that fails the scan.
fn failures(report: &Report) -> Vec<String> {
    let failing = report.findings.iter().filter(|own| own.fails());
    failing.map(|own| format!("{}:{}", own.path, own.line)).collect()
}
