//! `report` and `stats`: the tallies, put into shape for a person.

mod advice;
mod approved;
mod draft;
mod scope;
pub(crate) mod shape;
mod sum;
mod trial;

use seamgate::Timestamp;
use seamgate::door::Outcome;
use seamgate_policy::Decimal;

use self::shape::{
    Approvals, Cost, Costs, FaultReport, Leaning, Report, RuleReport, ShadowReport, Stats,
    ToolReport,
};
use crate::Insight;
use crate::tally::{Bounded, DAY_MS, HOUR_MS, Merge, Tally, Top, Weigh, start_of};

const NEW_FOR_MS: i64 = 7 * DAY_MS;
/// A run that was refused this often is leaning on a boundary.
const LEANING_DENIALS: u64 = 3;
const LISTED_RUNS: usize = 20;
const RULES_PER_RUN: usize = 4;
const LISTED_COSTS: usize = 10;

impl Insight<'_> {
    /// Verdicts and rules over time, from the hour of `since` on. It reads no record twice.
    pub fn stats(&self, since: Option<Timestamp>) -> Outcome<Stats> {
        if let Some(answer) = self.gate.get("stats", &span(since)) {
            return answer;
        }
        let since = since.map(|since| start_of(since.as_millisecond(), HOUR_MS));
        Ok(self.summed(&self.tallied(&|_, _| ())?, since)?.0)
    }

    /// What the records from `since` on say about the policy. If that is not a whole hour, the
    /// records of that hour are read again.
    pub fn report(&self, since: Option<Timestamp>) -> Outcome<Report> {
        if let Some(answer) = self.gate.get("report", &span(since)) {
            return answer;
        }
        let index = self.tallied(&|_, _| ())?;
        let (stats, tally) = self.summed(&index, since.map(Timestamp::as_millisecond))?;
        let (mut never_fired, policy_error) = match self.gate.written_rules() {
            Ok(rules) => (rules, None),
            Err(fault) => (Vec::new(), Some(fault.message)),
        };
        let mut bounds = stats.bounds;
        let nearly_always_approved = self.advice(&index, &tally, stats.since, &mut bounds)?;
        let Tally { rules, tools, answers, .. } = tally;
        never_fired.retain(|id| !rules.is_cut() && !rules.entries().contains_key(id));
        if rules.is_cut() {
            bounds
                .push("There are too many rules to list all, or to tell which never fired.".into());
        }
        if tools.is_cut() {
            bounds.push("There are too many tools to list all, so the rarest are missing.".into());
        }
        let rules = rules.ranked();
        let enforced = rules.iter().filter(|(_, own)| own.counts != <_>::default());
        let shadow = rules.iter().filter(|(_, own)| own.shadow != <_>::default());
        let mut enforced: Vec<_> = enforced
            .map(|(id, own)| RuleReport {
                rule: id.clone(),
                counts: own.counts,
                last: at(own.last.0),
            })
            .collect();
        enforced.sort_by_key(|own| std::cmp::Reverse((own.counts.stops(), own.counts.allowed)));
        let week_ago = (self.gate.options().clock)().as_millisecond() - NEW_FOR_MS;
        let new_from = since.map_or(week_ago, |since| since.as_millisecond().max(week_ago));
        let tools = tools.ranked().into_iter().map(|(tool, own)| {
            let first = index.tools.get(&tool).copied().unwrap_or(own.undeclared.0);
            let (calls, undeclared) = (own.calls, own.undeclared.1);
            ToolReport { tool, calls, first_seen: at(first), new: first >= new_from, undeclared }
        });
        let least = LEANING_DENIALS as f64;
        let leaning =
            heaviest(tally.runs, LISTED_RUNS, least, "runs were refused most", &mut bounds);
        let leaning = leaning.into_iter().map(|(run, own)| Leaning {
            run,
            actor: own.actor.1,
            denied: own.count,
            rules: own
                .rules
                .ranked()
                .into_iter()
                .take(RULES_PER_RUN)
                .map(|(rule, _)| rule)
                .collect(),
            last: at(own.actor.0),
        });
        let faults = tally.faults.ranked().into_iter().map(|(kind, own)| FaultReport {
            kind,
            count: own.count,
            last: at(own.message.0),
            message: own.message.1,
        });
        let mut dearest = |costs: Top<Decimal, _>, which: &str| {
            let costs = heaviest(costs, LISTED_COSTS, 0.0, which, &mut bounds).into_iter();
            costs.map(|(name, cost)| Cost { name, cost: number(cost) }).collect()
        };
        let cost = Costs {
            total: number(tally.cost),
            actors: dearest(tally.cost_by_actor, "actors cost most"),
            tools: dearest(tally.cost_by_tool, "tools cost most"),
            runs: dearest(tally.cost_by_run, "runs cost most"),
        };
        Ok(Report {
            since,
            records: tally.records,
            verdicts: stats.verdicts,
            step: stats.step,
            periods: stats.periods,
            rules: enforced,
            shadow: shadow
                .map(|(id, own)| ShadowReport { rule: id.clone(), counts: own.shadow })
                .collect(),
            never_fired,
            policy_error,
            nearly_always_approved,
            approvals: Approvals {
                opened: answers.opened,
                approved: answers.approved,
                at_prompt: tally.at_prompt,
                rejected: answers.rejected,
                withdrawn: tally.withdrawn,
                wait_ms: tally.waits_ms.spread(),
            },
            leaning: leaning.collect(),
            faults: faults.collect(),
            cost,
            latency_us: tally.latency_us.spread(),
            tools: tools.collect(),
            reviews: index.queue.open(),
            truncated: !bounds.is_empty(),
            bounds,
        })
    }
}

/// Up to `count` entries that weigh at least `least`. `which` ends the sentence for `bounds`.
fn heaviest<T: Merge + Weigh, const N: usize>(
    top: Top<T, N>,
    count: usize,
    least: f64,
    which: &str,
    bounds: &mut Vec<String>,
) -> Vec<(String, T)> {
    let lost = top.lost();
    let mut listed = top.ranked();
    listed.truncate(count);
    listed.retain(|(_, own)| own.weight() >= least);
    let could_be_listed =
        |lost: &f64| listed.get(count - 1).map_or(*lost >= least, |last| *lost > last.1.weight());
    bounds.extend(lost.filter(could_be_listed).map(|lost| {
        format!(
            "There are too many to be sure which {which}. Those listed are exact, \
            and one that is missing comes to at most {}.",
            (lost * 1e4).ceil() / 1e4
        )
    }));
    listed
}

fn span(since: Option<Timestamp>) -> [(&'static str, Option<String>); 1] {
    [("since", since.map(|own| own.to_string()))]
}

fn at(millisecond: i64) -> Timestamp {
    Timestamp::from_millisecond(millisecond).unwrap_or_default()
}

/// By way of its digits, so that 0.3 stays 0.3.
fn number(exact: Decimal) -> f64 {
    exact.to_string().parse().unwrap_or(f64::MAX)
}
