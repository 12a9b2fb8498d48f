//! What a stretch of the log adds up to. Two tallies add up to that of both stretches, so each
//! record is read once, and no verdict pays for it.

mod envelope;
mod kept;
mod top;

use seamgate_policy::Decimal;
use serde::{Deserialize, Serialize};

pub(crate) use self::envelope::Envelope;
pub(crate) use self::kept::{DAY_MS, HOUR_MS, Index, start_of};
pub(crate) use self::top::{Bins, Latest, Merge, Top, Weigh, merge_fields};
use crate::record::{Asked, Logged, Remedy};
use crate::text::clipped;
use crate::{Code, Decision, Record, Role, RuleCounts, Seam, ShadowCounts, Verdicts};

const MAX_RULES: usize = 8192;
pub(crate) const MAX_TOOLS: usize = 4096;
const MAX_RUNS: usize = 256;
const MAX_SPENDERS: usize = 64;
/// How many pairs of a rule and a tool have their asks counted, and how many actions of each.
const MAX_ASKERS: usize = 128;
const MAX_ACTIONS: usize = 32;
const MESSAGE_BYTES: usize = 300;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub records: u64,
    pub verdicts: Verdicts,
    pub rules: Top<Rule, MAX_RULES>,
    pub tools: Top<Tool, MAX_TOOLS>,
    /// By kind.
    pub faults: Top<Faults, 16>,
    pub runs: Top<Denials, MAX_RUNS>,
    /// By the tool's name, a line break and the rule's id.
    pub asks: Top<Asks, MAX_ASKERS>,
    pub answers: Answers,
    pub at_prompt: u64,
    pub waits_ms: Bins,
    pub latency_us: Bins,
    pub cost: Decimal,
    pub cost_by_actor: Top<Decimal, MAX_SPENDERS>,
    pub cost_by_tool: Top<Decimal, MAX_SPENDERS>,
    pub cost_by_run: Top<Decimal, MAX_SPENDERS>,
}
merge_fields!(Tally: records, verdicts, rules, tools, faults, runs, asks, answers, at_prompt,
    waits_ms, latency_us, cost, cost_by_actor, cost_by_tool, cost_by_run);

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
    pub rules: Top<u64, 4>,
    pub actor: Latest<Option<String>>,
}
merge_fields!(Denials: count, rules, actor);

/// Tickets that were opened, and what people said.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Answers {
    pub opened: u64,
    pub approved: u64,
    pub rejected: u64,
}
merge_fields!(Answers: opened, approved, rejected);

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Asks {
    pub answers: Answers,
    /// By the remedy as JSON, less its values.
    pub actions: Top<AskedAction, MAX_ACTIONS>,
}
merge_fields!(Asks: answers, actions);

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct AskedAction {
    pub answers: Answers,
    pub approved: Envelope,
    pub rejected: Envelope,
}
merge_fields!(AskedAction: answers, approved, rejected);

macro_rules! weigh {
    ($($name:ty: |$own:ident| $weight:expr;)*) => {$(
        impl Weigh for $name {
            fn weight(&self) -> u64 {
                let $own = self;
                $weight
            }
        }
    )*};
}

weigh! {
    Rule: |own| own.counts.stops() + own.shadow.would_deny + own.shadow.would_ask;
    Tool: |own| own.calls;
    Faults: |own| own.count;
    Denials: |own| own.count;
    Asks: |own| own.answers.asked();
    AskedAction: |own| own.answers.asked();
}

impl Answers {
    /// A ticket may be answered in a stretch of the log that does not hold its opening.
    pub(crate) fn asked(self) -> u64 {
        self.opened.max(self.approved + self.rejected)
    }
}

impl Tally {
    pub(crate) fn add(&mut self, record: &Record, logged: &Logged<'_>) {
        let time = record.time.as_millisecond();
        self.records += 1;
        if let Some(asked) = &logged.asked {
            self.add_ask(time, logged, asked);
        }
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

    fn add_ask(&mut self, time: i64, logged: &Logged<'_>, asked: &Asked) {
        let mut answers = Answers::default();
        *match &*logged.event {
            "ticket_rejected" => &mut answers.rejected,
            "ticket_approved" | "after_action" => &mut answers.approved,
            _ => &mut answers.opened,
        } = 1;
        self.answers.merge(answers);
        if answers.opened == 0 {
            let Answers { approved, rejected, .. } = answers;
            let counts = RuleCounts { approved, rejected, ..RuleCounts::default() };
            self.count(time, &asked.rule, |rule| rule.counts = counts);
            // A host reports a yes only once the action has run, so its wait is not known.
            match logged.seam() {
                Some(_) => self.at_prompt += 1,
                None => self.waits_ms.add(time.abs_diff(asked.opened.as_millisecond())),
            }
        }
        let mut asks = Asks { answers, ..Asks::default() };
        if let Ok(mut remedy) = Remedy::deserialize(&asked.remedy) {
            let values = std::mem::take(&mut remedy.values);
            let of = |count| if count == 0 { Envelope::default() } else { Envelope::of(&values) };
            let (approved, rejected) = (of(answers.approved), of(answers.rejected));
            let name = serde_json::to_string(&remedy).unwrap_or_default();
            asks.actions.add(name, AskedAction { answers, approved, rejected });
        }
        let tool = logged.tool.as_deref().unwrap_or(&logged.event);
        self.asks.add(format!("{}\n{}", crate::visible(tool), asked.rule), asks);
    }
}
