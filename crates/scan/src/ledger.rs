//! The two files that a project commits: its baseline, and its list of crossings.
//!
//! Both are sorted JSON Lines without line numbers, so only a change of substance changes them.

use std::collections::BTreeMap;

use seamgate_effects::text::composed;
use serde::{Deserialize, Serialize};

use crate::finding::{Finding, Kind, Status};
use crate::project::Project;
use crate::{Error, source};

/// One side effect, wherever in its function it stands.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Crossing {
    /// The file, from the project's root.
    pub path: String,
    /// The named functions and classes around it.
    pub function: String,
    /// What is called.
    pub call: String,
    /// What that does.
    pub kind: Kind,
    /// How it stands; only in the list of crossings.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<Status>,
    /// Tells like calls in one function apart; only in the baseline.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    digest: Option<String>,
}

impl Crossing {
    fn of(finding: &Finding) -> Self {
        let Finding { project_path, function, call, kind, .. } = finding.clone();
        Self { path: project_path, function, call, kind, status: None, digest: None }.composed()
    }

    /// Names may be checked out or saved with their accents encoded another way.
    fn composed(mut self) -> Self {
        for name in [&mut self.path, &mut self.function, &mut self.call] {
            *name = composed(name).into_owned();
        }
        self
    }

    pub(crate) fn for_baseline(finding: &Finding) -> Self {
        Self { digest: Some(finding.digest.clone()), ..Self::of(finding) }
    }

    pub(crate) fn for_list(finding: &Finding) -> Self {
        Self { status: Some(finding.status), ..Self::of(finding) }
    }
}

/// Entries, each as often as it occurs.
struct Bag(BTreeMap<Crossing, usize>);

impl Bag {
    fn of(entries: impl IntoIterator<Item = Crossing>) -> Self {
        let mut counts = BTreeMap::new();
        entries.into_iter().for_each(|entry| *counts.entry(entry).or_default() += 1);
        Self(counts)
    }

    fn take(&mut self, entry: &Crossing) -> bool {
        self.0.get_mut(entry).filter(|count| **count > 0).map(|count| *count -= 1).is_some()
    }

    fn rest(self) -> impl Iterator<Item = Crossing> {
        self.0.into_iter().flat_map(|(entry, count)| std::iter::repeat_n(entry, count))
    }
}

pub struct Findings {
    file: String,
    /// Whether there is such a file.
    pub exists: bool,
    /// The entries about what is scanned now.
    covered: Vec<Crossing>,
    others: Vec<Crossing>,
}

impl Findings {
    pub fn read(file: String, project: &Project) -> Result<Self, Error> {
        let text = source::read_text(&file).map_err(|error| Error::file(&file, error))?;
        let lines =
            text.iter().flat_map(|text| text.trim_start_matches('\u{feff}').lines()).zip(1..);
        let entries = lines.filter(|(line, _)| !line.trim().is_empty()).map(|(line, number)| {
            serde_json::from_str(line).map(Crossing::composed).map_err(|error| {
                Error::file(&format!("{file}:{number}"), format!("this is not an entry: {error}"))
            })
        });
        let entries: Vec<Crossing> = entries.collect::<Result<_, _>>()?;
        let (covered, others) = entries.into_iter().partition(|own| project.covers(&own.path));
        Ok(Self { exists: text.is_some(), file, covered, others })
    }

    /// Replaces the entries about what is scanned now.
    pub fn write(&mut self, entries: Vec<Crossing>) -> Result<(), Error> {
        (self.covered, self.exists) = (entries, true);
        let mut all: Vec<_> = self.covered.iter().chain(&self.others).collect();
        all.sort();
        let lines = all.into_iter().filter_map(|own| serde_json::to_string(own).ok());
        std::fs::write(&self.file, lines.map(|line| line + "\n").collect::<String>())
            .map_err(|error| Error::file(&self.file, error))
    }

    /// Marks the findings that this baseline holds, and returns its entries that are left over.
    pub fn excuse(self, findings: &mut [Finding]) -> Vec<Crossing> {
        let mut excuse = |bag: &mut Bag, entry: fn(&Finding) -> Crossing| {
            for finding in findings.iter_mut().filter(|own| own.status == Status::Ungated) {
                if bag.take(&entry(finding)) {
                    finding.status = Status::Baseline;
                }
            }
        };
        // Unchanged calls first, so that among like calls it is the new one that is reported.
        let mut exact = Bag::of(self.covered);
        excuse(&mut exact, Crossing::for_baseline);
        let mut edited = Bag::of(exact.rest().map(|own| Crossing { digest: None, ..own }));
        excuse(&mut edited, Crossing::of);
        edited.rest().collect()
    }

    /// What `now` has that this list lacks, and the reverse.
    pub fn compare(self, mut now: Vec<Crossing>) -> (Vec<Crossing>, Vec<Crossing>) {
        let mut listed = Bag::of(self.covered);
        now.retain(|own| !listed.take(own));
        (now, listed.rest().collect())
    }
}
