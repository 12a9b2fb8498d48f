//! Limits, checked and charged in the verdict's own transaction.

use std::collections::BTreeMap;

use seamgate_policy::{Charge, Decimal, Then};
use seamgate_store::Result;

use super::Settlement;
use super::tickets::Concern;
use crate::base::digest;
use crate::judge::bounds::{is_over, objection};
use crate::judge::usage::{LimitUse, project_tag};
use crate::vocabulary::{Level, Verdict};

impl Settlement<'_> {
    /// A project's own limits count within that project; all others and a server's, wherever they are used.
    fn counter(&self, charge: &Charge<'_>) -> String {
        let project = self.own_project().filter(|_| charge.level == Level::Project);
        let project = project.unwrap_or_default();
        digest::short(format!("{:?}\n{project}\n{}\n{}", charge.level, charge.limit.id, charge.key))
    }

    /// The counter of the fresh allowance that this run got when a person resumed it from the limit.
    /// It lasts for one window, and other runs stay bound as they were.
    fn renewed_counter(&self, charge: &Charge<'_>) -> Option<String> {
        let run = self.parent.as_ref().unwrap_or(&self.run);
        let renewal = run.renewals.get(&charge.limit.id)?;
        let age = self.now.as_millisecond() - renewal.at.as_millisecond();
        let holds = charge.limit.then == Then::Suspend
            && charge.limit.window.is_none_or(|window| age < window.millis());
        holds.then(|| {
            digest::short(format!("{}\n{}\n{}", self.counter(charge), run.id, renewal.step))
        })
    }

    fn counters(&self, charge: &Charge<'_>) -> impl Iterator<Item = String> + use<> {
        [self.counter(charge)].into_iter().chain(self.renewed_counter(charge))
    }

    fn note_toll(&mut self, charge: &Charge<'_>, amount: Decimal, used: Option<Decimal>) {
        let toll = LimitUse::of(charge, self.own_project().map(project_tag));
        self.usage().tolls.push(LimitUse { amount, used, ..toll });
    }

    /// What the action is charged, by counter. Two texts of one file charge a counter once.
    pub(super) fn amounts(&self) -> Vec<(String, Decimal)> {
        let mut amounts = BTreeMap::new();
        for charge in &self.judged.judgement.charges {
            if let Some(amount) = charge.amount.filter(|amount| !amount.is_zero()) {
                for counter in self.counters(charge) {
                    let charged = amounts.entry(counter).or_insert(amount);
                    *charged = amount.max(*charged);
                }
            }
        }
        amounts.into_iter().collect()
    }

    /// Refuses an action that would pass a limit, or adds to what a person is asked about.
    pub(super) fn check_limits(&mut self, concerns: &mut Vec<Concern>) -> Result<Option<Verdict>> {
        let mut passed = Vec::new();
        for charge in &self.judged.judgement.charges {
            let limit = charge.limit;
            let edge = limit.window.map(|window| self.now.as_millisecond() - window.millis());
            let counter = self.renewed_counter(charge).unwrap_or_else(|| self.counter(charge));
            let used = self.tables.used(&counter, edge)?.normalize();
            self.note_toll(charge, charge.amount.unwrap_or_default(), Some(used));
            if is_over(charge, used) && charge.is_watched {
                self.watch(&objection(charge, used), charge.level);
            } else if is_over(charge, used) {
                passed.push((limit.then, charge, objection(charge, used)));
            }
        }
        passed.sort_by_key(|(then, ..)| std::cmp::Reverse(*then));
        for (then, charge, objection) in passed {
            match then {
                Then::Ask => concerns.push(Concern::of_limit(objection, charge.limit)),
                Then::Deny => {
                    let next = "Do not split the action up or retry it; tell the user.";
                    return Ok(Some(objection.verdict(Some(next.into()))));
                }
                Then::Suspend => {
                    self.suspend(&charge.limit.id, objection.why.clone());
                    return Ok(Some(
                        objection
                            .verdict(Some("The run is suspended. Stop, and tell the user.".into())),
                    ));
                }
            }
        }
        Ok(None)
    }

    /// Charges what the event says that it cost.
    pub(super) fn charge_cost(&mut self) -> Result<()> {
        let cost = self.judged.cost;
        if cost.is_zero() {
            return Ok(());
        }
        let id = digest::fresh_id("", 16)?;
        let counters = self.judged.cost_charges.iter().flat_map(|charge| self.counters(charge));
        for counter in counters.collect::<std::collections::BTreeSet<_>>() {
            self.tables.charge(&counter, self.now, &id, cost)?;
        }
        self.judged.cost_charges.iter().for_each(|charge| self.note_toll(charge, cost, None));
        let used = &mut self.shared().used;
        used.cost = used.cost.saturating_add(cost);
        self.check_ceilings(false);
        Ok(())
    }
}
