//! Finds the asks that people nearly always approve, and the calls among them that a change can end.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use seamgate::Timestamp;
use seamgate::door::{Files, Outcome};
use seamgate_policy::decimal;

use super::approved::{Approved, Obstacle};
use super::draft::{Exemption, changes};
use super::scope::{Amounts, Scope, text};
use super::shape::Advice;
use super::trial::Trial;
use crate::Insight;
use crate::tally::{Answers, AskedCall, Bounded, CallName, Index, Merge, Tally};

const MIN_APPROVALS: u64 = 5;
const MIN_PERCENT: u64 = 90;
/// How many of a rule's calls of one tool are replayed, and how many of them a change names.
const MAX_STUDIED: usize = 256;
const MAX_EXEMPTIONS: usize = 32;
/// A longer list than this names only calls that have come again.
const MAX_ONE_OFFS: usize = 8;

fn is_welcome(answers: Answers) -> bool {
    answers.approved > 0 && answers.approved * 100 >= answers.asked() * MIN_PERCENT
}

fn is_habit(answers: Answers) -> bool {
    answers.approved >= MIN_APPROVALS && is_welcome(answers)
}

/// The asks about one call, in each of its settings.
#[derive(Default)]
struct Subject<'a> {
    answers: Answers,
    settings: Vec<(CallName<'a>, &'a AskedCall)>,
}

/// One rule's asks about one tool. They are a habit as a whole, or those about some calls are.
struct Habit<'a> {
    asker: &'a str,
    answers: Answers,
    /// The calls worth ending, most approved first.
    subjects: Vec<Subject<'a>>,
    exemptions: Vec<Exemption>,
    obstacles: BTreeSet<Obstacle>,
}

fn habits(tally: &Tally, since: i64) -> Vec<Habit<'_>> {
    let mut calls = BTreeMap::<&str, BTreeMap<&str, Subject<'_>>>::new();
    for (name, call) in tally.calls.entries() {
        let Some(name) = CallName::read(name) else { continue };
        let subject = calls.entry(name.asker).or_default().entry(name.subject).or_default();
        subject.answers.merge(call.answers);
        subject.settings.push((name, call));
    }
    let asks = tally.asks.entries().iter().filter(|own| own.1.answers.approved >= MIN_APPROVALS);
    let habits = asks.filter_map(|(asker, asks)| {
        let answers = asks.answers_from(since);
        let is_wanted = if is_habit(answers) { is_welcome } else { is_habit };
        let all = calls.remove(&*CallName::of_asker(asker)).unwrap_or_default().into_values();
        let (mut subjects, unwanted): (Vec<_>, Vec<_>) =
            all.partition(|own| is_wanted(own.answers));
        subjects.sort_by_key(|own| Reverse(own.answers.approved));
        let is_refused = |own: &Subject<'_>| own.answers.approved > 0 && own.answers.rejected > 0;
        let obstacles =
            unwanted.iter().any(is_refused).then_some(Obstacle::Refused).into_iter().collect();
        (is_habit(answers) || !subjects.is_empty()).then_some(Habit {
            asker,
            answers,
            subjects,
            exemptions: Vec::new(),
            obstacles,
        })
    });
    let mut habits: Vec<_> = habits.collect();
    habits.sort_by_key(|own| Reverse(own.answers.asked()));
    habits
}

impl Insight<'_> {
    pub(super) fn advice(
        &self,
        index: &Index,
        tally: &Tally,
        since: Timestamp,
        bounds: &mut Vec<String>,
    ) -> Outcome<Vec<Advice>> {
        let mut habits = habits(tally, since.as_millisecond());
        let loses_approvals = tally.calls.lost().is_some_and(|lost| lost > 0.0);
        if tally.asks.is_cut() || loses_approvals {
            bounds
                .push("There are too many distinct asks to be sure of finding each habit.".into());
        }
        if habits.is_empty() {
            return Ok(Vec::new());
        }
        let today = match self.gate.policy(&[]) {
            Ok((today, _)) => today,
            Err(fault) => {
                let note =
                    format!("No change can be tried until the policy loads: {}", fault.message);
                let unaided =
                    |own: &Habit<'_>| Advice { note: Some(note.clone()), ..own.advice(&[]) };
                return Ok(habits.iter().map(unaided).collect());
            }
        };
        let mut trial = Trial::new(*self, index, &today)?;
        for habit in &mut habits {
            habit.propose(&mut trial)?;
            habit.prove(&trial);
        }
        let all: Vec<_> = habits.iter().flat_map(|own| own.exemptions.clone()).collect();
        let are_several = habits.iter().filter(|own| !own.exemptions.is_empty()).count() > 1;
        let fit_together = are_several && trial.flaws(&all).iter().all(Option::is_none);
        let advice =
            habits.iter().map(|own| own.advice(if fit_together { &all } else { &own.exemptions }));
        Ok(advice.collect())
    }
}

impl Habit<'_> {
    fn propose(&mut self, trial: &mut Trial<'_>) -> Outcome<()> {
        let mut exemptions = Vec::new();
        for subject in self.subjects.iter().take(MAX_STUDIED) {
            let mut approved = Vec::new();
            let settings = subject.settings.iter().filter(|own| own.1.answers.approved > 0);
            for (name, call) in settings.take(MAX_STUDIED) {
                match trial.approved(call.example.0)? {
                    Ok(own) if !trial.is_refused(&own) => {
                        approved.push((*name, call.answers.approved, own))
                    }
                    other => drop(self.obstacles.insert(other.err().unwrap_or(Obstacle::Refused))),
                }
            }
            // One relative path can be several files.
            while let Some(scope) = approved.first().map(|own| own.2.scope.clone()) {
                let alike: Vec<_> = approved.extract_if(.., |own| own.2.scope == scope).collect();
                exemptions.extend(exemption(subject, alike));
            }
        }
        if is_habit(self.answers) {
            exemptions = with_ranges(exemptions, trial);
        }
        exemptions.sort_by_key(|own| Reverse(own.approvals));
        let all = exemptions.len();
        exemptions.retain(|own| all <= MAX_ONE_OFFS || own.approvals > 1);
        exemptions.truncate(MAX_EXEMPTIONS);
        self.obstacles.extend((exemptions.len() < all).then_some(Obstacle::Unlike));
        self.exemptions = exemptions;
        Ok(())
    }

    /// Drops exemptions until those that are left pass their trial together.
    fn prove(&mut self, trial: &Trial<'_>) {
        let mut is_first = true;
        while !self.exemptions.is_empty() {
            let mut flaws = trial.flaws(&self.exemptions);
            if flaws.iter().all(Option::is_none) {
                return;
            }
            // One of them may have spoilt it for the rest.
            if std::mem::take(&mut is_first) && flaws.len() > 1 && flaws.iter().all(Option::is_some)
            {
                flaws = self.exemptions.chunks(1).flat_map(|one| trial.flaws(one)).collect();
            }
            self.obstacles.extend(flaws.iter().flatten());
            let mut flaws = flaws.into_iter();
            self.exemptions.retain(|_| flaws.next() == Some(None));
        }
    }

    /// `all` are the exemptions of the whole report.
    fn advice(&self, all: &[Exemption]) -> Advice {
        let (tool, rule) = self.asker.split_once('\n').unwrap_or_default();
        let has = |is_sort: fn(&Exemption) -> bool| self.exemptions.iter().any(is_sort);
        let cautions = [
            (
                has(|own| matches!(own.call.scope, Scope::File { kind: "write", .. })),
                "This takes any content for the file.",
            ),
            (
                has(|own| own.call.example.1 == Files::Present),
                "This holds whatever the project's build files come to make the command do.",
            ),
            (
                self.exemptions.is_empty() && self.obstacles.is_empty(),
                "No one call is approved often enough, or its record is gone.",
            ),
        ];
        let cautions = cautions.into_iter().filter(|own| own.0).map(|own| own.1.to_owned());
        let notes: Vec<_> =
            self.obstacles.iter().map(Obstacle::to_string).chain(cautions).collect();
        Advice {
            rule: rule.to_owned(),
            tool: tool.to_owned(),
            asked: self.answers.asked(),
            approved: self.answers.approved,
            rejected: self.answers.rejected,
            ends: self.exemptions.iter().map(|own| own.approvals).sum(),
            changes: changes(&self.exemptions, all),
            note: (!notes.is_empty()).then(|| notes.join(" ")),
        }
    }
}

/// One call, in the settings in which it was `approved`, each so many times.
fn exemption(
    subject: &Subject<'_>,
    approved: Vec<(CallName<'_>, u64, Approved)>,
) -> Option<Exemption> {
    // A host never reports a no, so an ask that went unanswered must not be ended along with these.
    let differs = |part: for<'n> fn(&CallName<'n>) -> &'n str| {
        subject
            .settings
            .iter()
            .any(|(name, _)| approved.iter().all(|own| part(&own.0) != part(name)))
    };
    let calls = || approved.iter().map(|own| &own.2);
    let by_environment = differs(|own| own.environment) || calls().any(|own| own.environment.1);
    let by_actor = differs(|own| own.actor) || calls().any(|own| own.actor.1);
    let by_folder = differs(|own| own.folder) || calls().any(|own| own.folders.1);
    let settings = calls().map(|Approved { environment, actor, folders, .. }| {
        let folders: Vec<_> = folders.0.iter().map(|own| text(own)).collect();
        let folder = (by_folder && !folders.is_empty()).then(|| {
            format!("effects.all(e, e.kind != \"run\" || e.cwd in [{}])", folders.join(", "))
        });
        let environment =
            by_environment.then(|| format!("environment == {}", text(&environment.0)));
        let actor = by_actor.then(|| format!("actor.name == {}", text(&actor.0)));
        environment.into_iter().chain(actor).chain(folder).collect::<Vec<_>>().join(" && ")
    });
    let settings: Vec<_> = settings.collect::<BTreeSet<_>>().into_iter().collect();
    let setting = match &settings[..] {
        [one] => Some(one.clone()).filter(|own| !own.is_empty()),
        several => Some(format!("({})", several.join(" || "))),
    };
    let mut call = calls().next()?.clone();
    calls().for_each(|other| join(&mut call, other));
    let examples = calls().map(|own| own.example.clone()).collect();
    Some(Exemption { call, setting, approvals: approved.iter().map(|own| own.1).sum(), examples })
}

fn join(call: &mut Approved, other: &Approved) {
    call.askers.extend(other.askers.iter().cloned());
    call.layers.extend(&other.layers);
}

/// Makes one range of calls that differ only in an amount, unless a refused call lies within it.
fn with_ranges(exemptions: Vec<Exemption>, trial: &Trial<'_>) -> Vec<Exemption> {
    let ranged = |own: &Exemption| {
        let (Scope::Arguments(fixed, _), Some(name)) = (&own.call.scope, &own.call.amount) else {
            return None;
        };
        let mut fixed = fixed.clone();
        let amount = decimal(fixed.remove(name)?.as_number()?).ok()?;
        Some(((fixed, name.clone(), own.setting.clone()), amount))
    };
    let mut left: Vec<_> = exemptions.into_iter().map(|own| (ranged(&own), own)).collect();
    let mut exemptions = Vec::new();
    while let Some(rest) = left.iter().find_map(|own| Some(own.0.as_ref()?.0.clone())) {
        let alike = left.extract_if(.., |own| own.0.as_ref().is_some_and(|own| own.0 == rest));
        let (amounts, alike): (BTreeSet<_>, Vec<_>) =
            alike.filter_map(|own| Some((own.0?.1, own.1))).unzip();
        let (Some(&least), Some(&most)) = (amounts.first(), amounts.last()) else { continue };
        let mut range = alike[0].clone();
        range.call.scope = Scope::Arguments(rest.0, Some(Amounts { name: rest.1, least, most }));
        for other in &alike[1..] {
            join(&mut range.call, &other.call);
            range.approvals += other.approvals;
            range.examples.extend(other.examples.iter().cloned());
        }
        match least == most || trial.is_refused(&range.call) {
            true => exemptions.extend(alike),
            false => exemptions.push(range),
        }
    }
    exemptions.extend(left.into_iter().map(|own| own.1));
    exemptions
}
