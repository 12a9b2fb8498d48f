//! Which records wait for a person's look.

use schemars::JsonSchema;
use seamgate_policy::Tier;
use serde::{Deserialize, Serialize};

use crate::judge::{Judged, Situation};
use crate::vocabulary::{Code, Role, Seam, Verdict};

/// Multiples of this fall more evenly between 0 and 1 than those of any other number.
const GOLDEN_RATIO: u32 = 0x9e37_79b9;

/// Why a record waits for review.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Why {
    /// It is one of the reversible writes that are sampled.
    Sample,
    /// A `flag` rule caught it.
    Flag,
}

impl Why {
    /// `step` is the action's number in its run.
    pub(crate) fn of(
        situation: &Situation<'_>,
        judged: &Judged<'_>,
        verdict: &Verdict,
        step: u64,
    ) -> Option<Self> {
        let Situation { event, policy, .. } = situation;
        let mut opinions = judged.judgement.opinions.iter();
        if opinions.any(|own| own.role == Role::Flag && own.code != Code::Fault) {
            return Some(Self::Flag);
        }
        let is_unseen_write = event.event == Seam::BeforeAction
            && verdict.passes()
            && verdict.code != Code::Approved
            && policy.tier(event.called()) == Ok(Some(Tier::Reversible));
        (is_unseen_write && is_sampled(&event.run, step, policy.sample())).then_some(Self::Sample)
    }
}

/// Needs no counter, and yet spreads the samples evenly over a run.
fn is_sampled(run: &str, step: u64, rate: f64) -> bool {
    let start = crc32fast::hash(run.as_bytes());
    let point = start.wrapping_add((step as u32).wrapping_mul(GOLDEN_RATIO));
    f64::from(point) < rate * 2f64.powi(32)
}

#[test]
fn samples_are_spread_evenly_within_a_run_and_across_runs() {
    for rate in [0.0, 0.01, 0.1, 0.5, 1.0] {
        let in_run = (1..=1000).filter(|step| is_sampled("r1", *step, rate)).count();
        assert!((in_run as f64 - rate * 1000.0).abs() <= 3.0, "{in_run} at {rate}");
        let across = (0..10_000).filter(|run| is_sampled(&format!("r{run}"), 1, rate)).count();
        assert!((across as f64 - rate * 10_000.0).abs() <= 100.0, "{across} at {rate}");
    }
}
