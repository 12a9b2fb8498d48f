//! What a stretch of the log adds up to. Two tallies add up to that of both stretches, so each
//! record is read once, and no verdict pays for it.

mod kept;
mod refused;
mod tickets;
mod top;

use seamgate::door::{Logged, clipped};
use seamgate::{Code, Decision, Record, Role, Seam};
use seamgate_policy::Decimal;
use serde::{Deserialize, Serialize};

pub(crate) use self::kept::{DAY_MS, HOUR_MS, Index, start_of};
use self::tickets::Undone;
pub(crate) use self::tickets::{Answers, AskedCall, Asks, CallName, subject};
pub(crate) use self::top::{Bins, Bounded, Latest, Merge, Top, Weigh, merge_fields};
use crate::{RuleCounts, ShadowCounts, Verdicts};

/// How many names a sum of tallies holds. The stored tallies hold all.
const MAX_RULES: usize = 8192;
pub(crate) const MAX_TOOLS: usize = 4096;
const MAX_NAMES: usize = 32_768;
const MESSAGE_BYTES: usize = 300;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub records: u64,
    pub verdicts: Verdicts,
    pub rules: Top<Rule, MAX_RULES>,
    pub tools: Top<Tool, MAX_TOOLS>,
    /// By kind.
    pub faults: Top<Faults>,
    pub runs: Top<Denials, MAX_NAMES>,
    /// By the tool's name, a line break and the rule's id.
    pub asks: Top<Asks, MAX_NAMES>,
    /// By their [`CallName`].
    pub calls: Top<AskedCall, MAX_NAMES>,
    pub answers: Answers,
    pub at_prompt: u64,
    pub withdrawn: u64,
    undone: Vec<Undone>,
    pub waits_ms: Bins,
    pub latency_us: Bins,
    pub cost: Decimal,
    pub cost_by_actor: Top<Decimal, MAX_NAMES>,
    pub cost_by_tool: Top<Decimal, MAX_NAMES>,
    pub cost_by_run: Top<Decimal, MAX_NAMES>,
}
merge_fields!(Tally: records, verdicts, rules, tools, faults, runs, asks, calls, answers, at_prompt,
    withdrawn, undone, waits_ms, latency_us, cost, cost_by_actor, cost_by_tool, cost_by_run);

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Rule {
    pub counts: RuleCounts,
    pub shadow: ShadowCounts,
    pub last: Latest<()>,
}
merge_fields!(Rule: counts, shadow, last);

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Tool {
    pub calls: u64,
    pub undeclared: Latest<bool>,
}
merge_fields!(Tool: calls, undeclared);

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Faults {
    pub count: u64,
    pub message: Latest<String>,
}
merge_fields!(Faults: count, message);

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Denials {
    pub count: u64,
    pub rules: Top<u64>,
    pub actor: Latest<Option<String>>,
}
merge_fields!(Denials: count, rules, actor);

macro_rules! weigh {
    ($($name:ty: |$own:ident| $weight:expr;)*) => {$(
        impl Weigh for $name {
            fn weight(&self) -> f64 {
                let $own = self;
                ($weight) as f64
            }
        }
    )*};
}

weigh! {
    u64: |own| *own;
    Rule: |own| own.counts.stops() + own.shadow.would_deny + own.shadow.would_ask;
    Tool: |own| own.calls;
    Faults: |own| own.count;
    Denials: |own| own.count;
    Asks: |own| own.answers.approved;
    AskedCall: |own| own.answers.approved;
}

impl Tally {
    pub(crate) fn lists(&mut self) -> [&mut dyn Bounded; 8] {
        let Self {
            rules, tools, runs, asks, calls, cost_by_actor, cost_by_tool, cost_by_run, ..
        } = self;
        [rules, tools, runs, asks, calls, cost_by_actor, cost_by_tool, cost_by_run]
    }

    /// An empty tally that will count the names that this one has kept, and no others.
    pub(crate) fn again(mut self) -> Self {
        self.lists().into_iter().for_each(|list| list.start_over());
        let Self {
            rules, tools, runs, asks, calls, cost_by_actor, cost_by_tool, cost_by_run, ..
        } = self;
        let empty = Self::default();
        Self { rules, tools, runs, asks, calls, cost_by_actor, cost_by_tool, cost_by_run, ..empty }
    }

    /// Counts all but what the record does to a ticket, which depends on those before it.
    pub(crate) fn add(&mut self, record: &Record, logged: &Logged<'_>) {
        let time = record.time.as_millisecond();
        self.records += 1;
        let Some(seam) = logged.seam() else { return };
        self.add_rules(time, logged);
        if seam == Seam::BeforeAction {
            self.add_action(time, logged);
        }
        if let Some(fault) = &logged.fault {
            let message = Latest(time, clipped(&fault.message, MESSAGE_BYTES).into_owned());
            self.faults.add(fault.kind.to_string(), Faults { count: 1, message });
        }
        if let Some(cost) = logged.spent() {
            self.cost.merge(cost);
            self.cost_by_run.add(&*logged.run, cost);
            logged.actor.iter().for_each(|actor| self.cost_by_actor.add(&**actor, cost));
            logged.tool.iter().for_each(|tool| self.cost_by_tool.add(&**tool, cost));
        }
    }

    fn add_action(&mut self, time: i64, logged: &Logged<'_>) {
        *match logged.decision {
            Decision::Allow => &mut self.verdicts.allow,
            Decision::Defer => &mut self.verdicts.defer,
            Decision::Ask => &mut self.verdicts.ask,
            Decision::Deny => &mut self.verdicts.deny,
        } += 1;
        logged.micros.into_iter().for_each(|micros| self.latency_us.add(micros));
        if !logged.tool().is_empty() {
            let undeclared = Latest(time, logged.undeclared);
            self.tools.add(logged.tool(), Tool { calls: 1, undeclared });
        }
        // A resumed run's repeats, a halt and a dry run are not the agent's doing.
        let leans = logged.decision == Decision::Deny
            && ![Code::Suspended, Code::Duplicate, Code::DryRun].contains(&logged.code);
        if let Some(rule) = logged.rule.as_deref().filter(|_| leans) {
            let actor = Latest(time, logged.actor.as_deref().map(str::to_owned));
            self.runs.add(&*logged.run, Denials { count: 1, rules: Top::of(rule, 1), actor });
        }
    }

    fn count(&mut self, time: i64, id: &str, count: impl FnOnce(&mut Rule)) {
        let mut rule = Rule { last: Latest(time, ()), ..Rule::default() };
        count(&mut rule);
        self.rules.add(id, rule);
    }

    fn add_rules(&mut self, time: i64, logged: &Logged<'_>) {
        if let Some(id) = logged.rule.as_deref() {
            self.count(time, id, |Rule { counts, .. }| match logged.decision {
                Decision::Deny => counts.denied = 1,
                Decision::Ask => counts.asked = 1,
                _ => counts.allowed = u64::from(logged.code == Code::Rule),
            });
        }
        for id in &logged.also {
            self.count(time, id, |rule| rule.counts.outranked = 1);
        }
        for (position, own) in logged.watched.iter().enumerate() {
            // Two texts of one file may both hold the rule.
            if logged.watched[..position].iter().all(|earlier| *earlier.rule != *own.rule) {
                self.count(time, &own.rule, |rule| match (own.code, own.role, own.decision) {
                    (Code::Fault, ..) => rule.shadow.faults = 1,
                    (_, Role::Flag, _) => rule.counts.flagged = 1,
                    (.., Decision::Deny) => rule.shadow.would_deny = 1,
                    (.., Decision::Ask) => rule.shadow.would_ask = 1,
                    _ => {}
                });
            }
        }
    }
}
