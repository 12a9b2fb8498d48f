//! Finds the side effects in Python, JavaScript and TypeScript source that go around the gate.
//!
//! `lower` parses each file into one shared `model`. `resolve` works out what each expression may
//! be, across modules. `detect` looks calls up in the `table` of libraries, and `gating` says which
//! functions run only behind the gate. Exceptions and the `ledger` files then settle each finding.

mod analyse;
mod condition;
mod detect;
mod finding;
mod gating;
mod ledger;
mod lower;
mod model;
mod project;
mod resolve;
mod sarif;
mod source;
mod sql;
mod table;
mod walk;

use std::path::PathBuf;

use seamgate_policy::Problem;
use sha2::{Digest, Sha256};

pub use crate::finding::{Finding, Kind, Status};
pub use crate::ledger::Crossing;
use crate::ledger::Findings;
use crate::project::Project;
use crate::walk::Listing;

/// What to scan.
#[derive(Debug, Clone, Default)]
pub struct Request {
    /// Files and folders; `cwd`, if there are none.
    pub paths: Vec<PathBuf>,
    /// The absolute folder that relative paths start from.
    pub cwd: PathBuf,
    /// What `~` stands for in the policy.
    pub home: PathBuf,
    /// A file in place of the project's `seamgate.yaml`.
    pub policy: Option<PathBuf>,
    /// Whether to write every ungated finding to the baseline first.
    pub update_baseline: bool,
    /// Whether to write the list of crossings.
    pub update_crossings: bool,
}

/// Why a scan could not be made.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The policy does not load.
    #[error(transparent)]
    Policy(#[from] Problem),
    /// A named path, the baseline or the list of crossings is at fault.
    #[error("{path}: {cause}")]
    File {
        /// The file, with a line if one is at fault.
        path: String,
        /// What is wrong.
        cause: String,
    },
    /// A thread could not be started, or failed.
    #[error("the scan could not run: {0}")]
    Threads(#[from] std::io::Error),
}

impl Error {
    fn file(path: &str, cause: impl ToString) -> Self {
        Self::File { path: path.to_owned(), cause: cause.to_string() }
    }
}

/// What a scan found.
#[derive(Debug, Default)]
pub struct Report {
    /// How many source files were looked at.
    pub files: usize,
    /// Of every status, by path and then by place.
    pub findings: Vec<Finding>,
    /// The file and line of each exception that covers nothing. Only a whole project's scan has any.
    pub unused_exceptions: Vec<String>,
    /// The baseline's entries that are no longer found.
    pub fixed: Vec<Crossing>,
    /// The crossings that the committed list lacks.
    pub unlisted: Vec<Crossing>,
    /// The crossings that the committed list has and the code does not.
    pub gone: Vec<Crossing>,
    /// The files that were written.
    pub written: Vec<String>,
}

impl Report {
    /// Whether nothing goes around the gate, every file was read, and the list of crossings holds.
    pub fn passes(&self) -> bool {
        !self.findings.iter().any(Finding::fails)
            && self.unlisted.is_empty()
            && self.gone.is_empty()
    }

    /// How many findings have `status`.
    pub fn count(&self, status: Status) -> usize {
        self.findings.iter().filter(|own| own.status == status).count()
    }

    /// What is out of date in the policy and the committed files, a line each.
    pub fn notes(&self) -> Vec<String> {
        let about = |entries: &[Crossing], what: &str| -> Vec<String> {
            let each = entries.iter().map(|Crossing { path, function, call, .. }| {
                match function.as_str() {
                    "" => format!("{path}: {call} {what}"),
                    function => format!("{path}: {call} in {function} {what}"),
                }
            });
            each.collect()
        };
        [
            self.unused_exceptions
                .iter()
                .map(|place| format!("{place}: this exception matches nothing"))
                .collect(),
            about(&self.fixed, "is in the baseline and no longer found"),
            about(&self.unlisted, "is not in the list of crossings as it now stands"),
            about(&self.gone, "is in the list of crossings and no longer stands so"),
        ]
        .concat()
    }

    fn apply_exceptions(&mut self, project: &Project) {
        for exception in &project.settings.exceptions {
            let mut is_used = false;
            for finding in self.findings.iter_mut().filter(|own| own.status != Status::Gated) {
                let call = Some(finding.call.as_str()).filter(|call| !call.is_empty());
                if exception.covers(&finding.project_path, call) {
                    is_used = true;
                    if finding.status != Status::Allowed {
                        (finding.status, finding.reason) =
                            (Status::Allowed, Some(exception.reason.clone()));
                    }
                }
            }
            if !is_used && project.covers("") {
                self.unused_exceptions.push(format!(
                    "{}:{}",
                    project.shown(&exception.file),
                    exception.line
                ));
            }
        }
    }

    fn entries(
        &self,
        wanted: impl Fn(&Finding) -> bool,
        entry: fn(&Finding) -> Crossing,
    ) -> Vec<Crossing> {
        self.findings.iter().filter(|own| wanted(own)).map(entry).collect()
    }
}

/// Scans what `request` names.
pub fn scan(request: &Request) -> Result<Report, Error> {
    scan_telling(request, &|_| {})
}

/// Like [`scan`], and calls `parsed` after each file with the number of all files.
pub fn scan_telling(request: &Request, parsed: &(dyn Fn(usize) + Sync)) -> Result<Report, Error> {
    let project = Project::open(request)?;
    let mut baseline = Findings::read(project.baseline(), &project)?;
    let mut crossings = Findings::read(project.crossings(), &project)?;
    let mut listing = Listing::default();
    project.named.iter().for_each(|named| listing.add(named));
    listing.sources.sort_unstable_by(|one, other| one.0.cmp(&other.0));
    listing.sources.dedup();

    let findings = analyse::findings(&listing, &project, parsed)?;
    let mut report = Report { files: listing.sources.len(), findings, ..Report::default() };
    report.apply_exceptions(&project);
    // A file that was not read would lose its entries.
    let is_whole = report.count(Status::Error) == 0;
    if request.update_baseline && is_whole {
        baseline
            .write(report.entries(|own| own.status == Status::Ungated, Crossing::for_baseline))?;
        report.written.push(project.shown(&project.baseline()));
    }
    let fixed = baseline.excuse(&mut report.findings);
    if !is_whole {
        return Ok(report);
    }
    report.fixed = fixed;
    let now = || report.entries(|own| own.kind.is_effect(), Crossing::for_list);
    if request.update_crossings {
        crossings.write(now())?;
        report.written.push(project.shown(&project.crossings()));
    } else if crossings.exists || project.settings.crossings.is_some() {
        (report.unlisted, report.gone) = crossings.compare(now());
    }
    Ok(report)
}

fn digest(text: impl AsRef<[u8]>) -> String {
    let [a, b, c, d, e, f, g, h, ..] = Sha256::digest(text).0;
    format!("{:016x}", u64::from_be_bytes([a, b, c, d, e, f, g, h]))
}
