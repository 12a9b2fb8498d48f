//! `report` and `stats`: the tallies, put into shape for a person.

mod advice;
pub(crate) mod shape;

use std::collections::BTreeMap;

use seamgate_policy::Decimal;

use self::shape::{
    Approvals, Cost, Costs, FaultReport, Leaning, PeriodCounts, Report, RuleReport, ShadowReport,
    Stats, Step, ToolReport,
};
use crate::operator::Outcome;
use crate::sources::{InForce, Purpose};
use crate::tally::{DAY_MS, HOUR_MS, Index, Merge, Tally, Top, start_of};
use crate::{Fault, Operator, Timestamp};

/// A longer span is counted in days.
const MAX_HOURLY_MS: i64 = 3 * DAY_MS + HOUR_MS;
/// Of a longer span only the latest periods are listed, though all are counted.
const MAX_PERIODS: i64 = 1100;
const CHARTED_RULES: usize = 8;
/// The charted rules are looked for among this many of each period's.
const RULES_PER_PERIOD: usize = 256;
const NEW_FOR_MS: i64 = 7 * DAY_MS;
/// A run that was refused this often is leaning on a boundary.
const LEANING_DENIALS: u64 = 3;
const LISTED_RUNS: usize = 20;
const LISTED_COSTS: usize = 10;

impl Operator {
    /// Verdicts and rules over time, from the hour of `since` on. It reads no record twice.
    pub fn stats(&self, since: Option<Timestamp>) -> Outcome<Stats> {
        if let Some(remote) = &self.remote {
            return remote.get(&["stats"], &vec![("since", since.map(|own| own.to_string()))]);
        }
        let since = since.map(|since| start_of(since.as_millisecond(), HOUR_MS));
        Ok(self.summed(&self.tallied(&|_, _| ())?, since)?.0)
    }

    /// What the records from `since` on say about the policy. If that is not a whole hour, the
    /// records of that hour are read again.
    pub fn report(&self, since: Option<Timestamp>) -> Outcome<Report> {
        if let Some(remote) = &self.remote {
            return remote.get(&["report"], &vec![("since", since.map(|own| own.to_string()))]);
        }
        let index = self.tallied(&|_, _| ())?;
        let (stats, tally) = self.summed(&index, since.map(Timestamp::as_millisecond))?;
        let (mut never_fired, policy_error) = match self.written_rules() {
            Ok(rules) => (rules, None),
            Err(fault) => (Vec::new(), Some(fault.message)),
        };
        let Tally { rules, tools, answers, .. } = tally;
        never_fired.retain(|id| !rules.is_cut() && !rules.entries().contains_key(id));
        let truncated = rules.is_cut() || tools.is_cut();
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
        let week_ago = (self.options.clock)().as_millisecond() - NEW_FOR_MS;
        let new_from = since.map_or(week_ago, |since| since.as_millisecond().max(week_ago));
        let tools = tools.ranked().into_iter().map(|(tool, own)| {
            let first = index.tools.get(&tool).copied().unwrap_or(own.undeclared.0);
            let (calls, undeclared) = (own.calls, own.undeclared.1);
            ToolReport { tool, calls, first_seen: at(first), new: first >= new_from, undeclared }
        });
        let leaning = tally.runs.ranked().into_iter().filter(|own| own.1.count >= LEANING_DENIALS);
        let leaning = leaning.take(LISTED_RUNS).map(|(run, own)| Leaning {
            run,
            actor: own.actor.1,
            denied: own.count,
            rules: own.rules.ranked().into_iter().map(|(rule, _)| rule).collect(),
            last: at(own.actor.0),
        });
        let faults = tally.faults.ranked().into_iter().map(|(kind, own)| FaultReport {
            kind,
            count: own.count,
            last: at(own.message.0),
            message: own.message.1,
        });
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
            nearly_always_approved: tally
                .asks
                .ranked()
                .into_iter()
                .filter_map(advice::of)
                .collect(),
            approvals: Approvals {
                opened: answers.opened,
                approved: answers.approved,
                at_prompt: tally.at_prompt,
                rejected: answers.rejected,
                wait_ms: tally.waits_ms.spread(),
            },
            leaning: leaning.collect(),
            faults: faults.collect(),
            cost: Costs {
                total: number(tally.cost),
                actors: dearest(tally.cost_by_actor),
                tools: dearest(tally.cost_by_tool),
                runs: dearest(tally.cost_by_run),
            },
            latency_us: tally.latency_us.spread(),
            tools: tools.collect(),
            reviews: index.queue.open(),
            truncated,
        })
    }

    /// The ids of the rules and limits in today's files.
    fn written_rules(&self) -> Result<Vec<String>, Fault> {
        let project = self.options.project(".");
        let in_force = InForce::find(&self.options, &project, Purpose::Preview)?;
        in_force.fault.map_or(Ok(()), Err)?;
        Ok(in_force.policy.written_ids()?.into_iter().map(str::to_owned).collect())
    }

    fn summed(&self, index: &Index, since: Option<i64>) -> Outcome<(Stats, Tally)> {
        let now = (self.options.clock)().as_millisecond();
        let (earliest, latest) = index.times.unwrap_or((now, now));
        // Another server's clock may be ahead, but one that was wild must not push today off the chart.
        let until = latest.clamp(now, now + HOUR_MS);
        let since = since.unwrap_or(start_of(earliest, HOUR_MS));
        let (step, length) = match until - since <= MAX_HOURLY_MS {
            true => (Step::Hour, HOUR_MS),
            false => (Step::Day, DAY_MS),
        };
        let first = start_of(since.max(until - (MAX_PERIODS - 1) * length), length);
        let empty = |start| (start, PeriodCounts { start: at(start), ..PeriodCounts::default() });
        let mut periods: BTreeMap<_, _> =
            (first..=until).step_by(length as usize).map(empty).collect();
        let mut total = Tally::default();
        let mut close = |(start, tally): (i64, Tally)| {
            if let Some(period) = periods.get_mut(&start) {
                *period = counts(start..start + length, &tally, index);
            }
            total.merge(tally);
        };
        // A day that `since` cuts comes as several tallies.
        let mut open: Option<(i64, Tally)> = None;
        self.tallies(index, since, length, |start, tally| match &mut open {
            Some((own, sum)) if *own == start => sum.merge(tally),
            _ => open.replace((start, tally)).into_iter().for_each(&mut close),
        })?;
        open.into_iter().for_each(close);
        let rules: Vec<String> = stoppers(&total, CHARTED_RULES).map(|(id, _)| id).collect();
        let mut periods: Vec<_> = periods.into_values().collect();
        periods.iter_mut().for_each(|period| period.rules.retain(|id, _| rules.contains(id)));
        Ok((Stats { since: at(since), step, verdicts: total.verdicts, rules, periods }, total))
    }
}

fn counts(period: std::ops::Range<i64>, tally: &Tally, index: &Index) -> PeriodCounts {
    let tools = tally.tools.entries();
    let is_new = |tool: &&String| index.tools.get(*tool).is_none_or(|own| period.contains(own));
    PeriodCounts {
        start: at(period.start),
        verdicts: tally.verdicts,
        faults: tally.faults.entries().values().map(|own| own.count).sum(),
        cost: number(tally.cost),
        tools: tools.len() as u64,
        new_tools: tools.keys().filter(is_new).count() as u64,
        undeclared_tools: tools.values().filter(|own| own.undeclared.1).count() as u64,
        rules: stoppers(tally, RULES_PER_PERIOD).collect(),
    }
}

/// The rules that stopped most, most first.
fn stoppers(tally: &Tally, count: usize) -> impl Iterator<Item = (String, u64)> {
    let stops = tally.rules.entries().iter().map(|(id, own)| (id, own.counts.stops()));
    let mut stops: Vec<_> = stops.filter(|(_, stops)| *stops > 0).collect();
    stops.sort_by_key(|(_, stops)| std::cmp::Reverse(*stops));
    stops.into_iter().take(count).map(|(id, stops)| (id.clone(), stops))
}

fn dearest<const N: usize>(costs: Top<Decimal, N>) -> Vec<Cost> {
    let costs = costs.ranked().into_iter().take(LISTED_COSTS);
    costs.map(|(name, cost)| Cost { name, cost: number(cost) }).collect()
}

fn at(millisecond: i64) -> Timestamp {
    Timestamp::from_millisecond(millisecond).unwrap_or_default()
}

/// By way of its digits, so that 0.3 stays 0.3.
fn number(exact: Decimal) -> f64 {
    exact.to_string().parse().unwrap_or(f64::MAX)
}
