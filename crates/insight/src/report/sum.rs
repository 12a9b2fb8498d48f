//! Adds up the tallies of a span, in bounded memory.
//!
//! Where there are too many names, a first pass finds the heaviest, and a second counts those alone.

use std::collections::BTreeMap;

use seamgate::door::Outcome;
use seamgate_policy::Decimal;

use super::shape::{PeriodCounts, Stats, Step};
use super::{at, number};
use crate::Insight;
use crate::Verdicts;
use crate::tally::{Bounded, DAY_MS, HOUR_MS, Index, MAX_TOOLS, Merge, Tally, Tool, Top, start_of};

/// A longer span is counted in days.
const MAX_HOURLY_MS: i64 = 3 * DAY_MS + HOUR_MS;
/// Of a longer span only the latest periods are listed, though all are counted.
const MAX_PERIODS: i64 = 1100;
const CHARTED_RULES: usize = 8;
/// Until it is known which rules are charted, each period keeps this many.
const RULES_PER_PERIOD: usize = 256;

/// The period that is being added up.
#[derive(Default)]
struct Period {
    start: i64,
    verdicts: Verdicts,
    faults: u64,
    cost: Decimal,
    tools: Top<Tool, { 8 * MAX_TOOLS }>,
    stops: Top<u64, RULES_PER_PERIOD>,
}

/// One pass over the tallies.
#[derive(Default)]
struct Pass {
    total: Tally,
    periods: BTreeMap<i64, PeriodCounts>,
    /// What some period had too many of.
    lacks_stops: bool,
    lacks_tools: bool,
}

impl Insight<'_> {
    pub(super) fn summed(&self, index: &Index, since: Option<i64>) -> Outcome<(Stats, Tally)> {
        let now = (self.gate.options().clock)().as_millisecond();
        let (earliest, latest) = index.times.unwrap_or((now, now));
        // Another server's clock may be ahead, but one that was wild must not push today off the chart.
        let until = latest.clamp(now, now + HOUR_MS);
        let since = since.unwrap_or(start_of(earliest, HOUR_MS));
        let (step, length) = match until - since <= MAX_HOURLY_MS {
            true => (Step::Hour, HOUR_MS),
            false => (Step::Day, DAY_MS),
        };
        let first = start_of(since.max(until - (MAX_PERIODS - 1) * length), length);
        let pass = |total: Tally, charted: Option<&[String]>| {
            let empty = |start| (start, PeriodCounts { start: at(start), ..<_>::default() });
            let periods = (first..=until).step_by(length as usize).map(empty).collect();
            let mut pass = Pass { total, periods, ..Pass::default() };
            let mut period = Period { start: i64::MIN, ..Period::default() };
            self.tallies(index, since, length, |start, tally| {
                if start != period.start {
                    let next = Period { start, ..Period::default() };
                    pass.close(std::mem::replace(&mut period, next), length, index);
                }
                period.add(&tally, charted);
                pass.total.merge(tally);
                pass.total.lists().into_iter().for_each(|list| list.trim());
            })?;
            pass.close(period, length, index);
            Outcome::Ok(pass)
        };
        let mut sum = pass(Tally::default(), None)?;
        let mut rules = stoppers(&sum.total);
        if sum.lacks_stops || sum.total.lists().iter().any(|list| list.is_cut()) {
            sum = pass(sum.total.again(), Some(&rules))?;
            let stops =
                |id: &String| sum.total.rules.entries().get(id).map(|own| own.counts.stops());
            rules.sort_by_key(|id| std::cmp::Reverse(stops(id)));
        }
        let Pass { mut total, periods, lacks_tools, .. } = sum;
        total.settle_tickets(since);
        let mut periods: Vec<_> = periods.into_values().collect();
        periods.iter_mut().for_each(|period| period.rules.retain(|id, _| rules.contains(id)));
        let bounds = [
            (total.rules.is_cut(), "There are too many rules to be sure which stopped most."),
            (
                lacks_tools,
                "Some periods have too many tools to count, and had at least those shown.",
            ),
            (
                index.lacks_tools(),
                "There are too many tools to note each one's first call. \
                A tool may be older than is shown, and a period may have fewer new ones.",
            ),
        ];
        let bounds = bounds.into_iter().filter(|own| own.0).map(|own| own.1.to_owned()).collect();
        let (since, verdicts) = (at(since), total.verdicts);
        Ok((Stats { since, step, verdicts, rules, periods, bounds }, total))
    }
}

impl Period {
    fn add(&mut self, tally: &Tally, charted: Option<&[String]>) {
        self.verdicts.merge(tally.verdicts);
        self.faults += tally.faults.entries().values().map(|own| own.count).sum::<u64>();
        self.cost.merge(tally.cost);
        for (name, tool) in tally.tools.entries() {
            self.tools.add(name.as_str(), tool.clone());
        }
        for (id, rule) in tally.rules.entries() {
            if rule.counts.stops() > 0 && charted.is_none_or(|charted| charted.contains(id)) {
                self.stops.add(id.as_str(), rule.counts.stops());
            }
        }
        self.tools.trim();
        self.stops.trim();
    }
}

impl Pass {
    fn close(&mut self, period: Period, length: i64, index: &Index) {
        let Period { start, verdicts, faults, cost, tools, stops } = period;
        let Some(counts) = self.periods.get_mut(&start) else { return };
        self.lacks_stops |= stops.is_cut();
        self.lacks_tools |= tools.is_cut();
        let (tools, span) = (tools.entries(), start..start + length);
        let is_new = |tool: &&String| index.tools.get(*tool).is_none_or(|own| span.contains(own));
        *counts = PeriodCounts {
            start: at(start),
            verdicts,
            faults,
            cost: number(cost),
            tools: tools.len() as u64,
            new_tools: tools.keys().filter(is_new).count() as u64,
            undeclared_tools: tools.values().filter(|own| own.undeclared.1).count() as u64,
            rules: stops.ranked().into_iter().collect(),
        };
    }
}

/// The rules that stopped most, most first.
fn stoppers(tally: &Tally) -> Vec<String> {
    let stops = tally.rules.entries().iter().map(|(id, own)| (id, own.counts.stops()));
    let mut stops: Vec<_> = stops.filter(|(_, stops)| *stops > 0).collect();
    stops.sort_by_key(|(_, stops)| std::cmp::Reverse(*stops));
    stops.into_iter().take(CHARTED_RULES).map(|(id, _)| id.clone()).collect()
}
