//! Counts that can be added together, in bounded memory.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// A count over some records, to which the count over others can be added.
pub(crate) trait Merge {
    fn merge(&mut self, other: Self);
}

/// How much an entry matters, when there is no room for all.
pub(crate) trait Weigh {
    fn weight(&self) -> f64;
}

impl Merge for u64 {
    fn merge(&mut self, other: Self) {
        *self = self.saturating_add(other);
    }
}

impl Merge for seamgate_policy::Decimal {
    fn merge(&mut self, other: Self) {
        *self = self.saturating_add(other);
    }
}

impl Weigh for seamgate_policy::Decimal {
    fn weight(&self) -> f64 {
        f64::try_from(*self).unwrap_or_default()
    }
}

/// Merges a struct field by field.
macro_rules! merge_fields {
    ($name:ty: $($field:ident),*) => {
        impl $crate::tally::Merge for $name {
            fn merge(&mut self, other: Self) {
                let Self { $($field),* } = other;
                $($crate::tally::Merge::merge(&mut self.$field, $field);)*
            }
        }
    };
}
pub(crate) use merge_fields;

/// What was last so, with the time in milliseconds.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Latest<T>(pub i64, pub T);

impl<T> Merge for Latest<T> {
    fn merge(&mut self, other: Self) {
        if other.0 >= self.0 {
            *self = other;
        }
    }
}

/// Counts by name. They are exact, unless a sum of them is trimmed to its `N` heaviest names.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Top<T, const N: usize = { usize::MAX }> {
    counts: BTreeMap<String, T>,
    /// If it was trimmed: the most that a name can weigh, and be missing.
    #[serde(skip)]
    lost: Option<f64>,
    /// It takes no new name.
    #[serde(skip)]
    is_closed: bool,
}

impl<T, const N: usize> Default for Top<T, N> {
    fn default() -> Self {
        Self { counts: BTreeMap::new(), lost: None, is_closed: false }
    }
}

impl<T: Merge + Weigh, const N: usize> Top<T, N> {
    pub(crate) fn of(name: &str, count: T) -> Self {
        Self { counts: [(name.to_owned(), count)].into(), ..Self::default() }
    }

    pub(crate) fn add(&mut self, name: impl AsRef<str> + Into<String>, count: T) {
        if let Some(known) = self.counts.get_mut(name.as_ref()) {
            known.merge(count);
        } else if !self.is_closed {
            self.counts.insert(name.into(), count);
        }
    }

    /// The heaviest first.
    pub(crate) fn ranked(self) -> Vec<(String, T)> {
        let mut entries: Vec<_> = self.counts.into_iter().collect();
        entries.sort_by(|a, b| b.1.weight().total_cmp(&a.1.weight()));
        entries
    }

    pub(crate) fn entries(&self) -> &BTreeMap<String, T> {
        &self.counts
    }

    pub(crate) fn get_mut(&mut self, name: &str) -> Option<&mut T> {
        self.counts.get_mut(name)
    }

    pub(crate) fn lost(&self) -> Option<f64> {
        self.lost
    }
}

/// What keeps a [`Top`] of any sort in bounded memory.
pub(crate) trait Bounded {
    fn names(&self) -> usize;

    /// Drops the lightest names, if there are too many.
    fn trim(&mut self);

    /// Whether any name was dropped. One that came back has lost its earlier count.
    fn is_cut(&self) -> bool;

    /// Sets the counts to zero and takes no new name, so that adding all again makes them exact.
    fn start_over(&mut self);
}

impl<T: Merge + Weigh + Default, const N: usize> Bounded for Top<T, N> {
    fn names(&self) -> usize {
        self.counts.len()
    }

    fn trim(&mut self) {
        if self.counts.len() > N {
            let (lost, mut kept) = (self.lost.unwrap_or_default(), std::mem::take(self).ranked());
            // One name may be dropped every time.
            self.lost = Some(lost + kept[N / 2].1.weight());
            kept.truncate(N / 2);
            self.counts = kept.into_iter().collect();
        }
    }

    fn is_cut(&self) -> bool {
        self.lost.is_some()
    }

    fn start_over(&mut self) {
        self.counts.values_mut().for_each(|count| *count = T::default());
        self.is_closed = true;
    }
}

impl<T: Merge + Weigh, const N: usize> Merge for Top<T, N> {
    fn merge(&mut self, other: Self) {
        other.counts.into_iter().for_each(|(name, count)| self.add(name, count));
    }
}

impl<T> Merge for Vec<T> {
    fn merge(&mut self, other: Self) {
        self.extend(other);
    }
}

/// How many of a number's leading bits tell its bin, which is then at most 3% wide.
const BIN_BITS: u32 = 6;

/// How some numbers are spread: counts by each bin's lowest number, and the highest of all.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Bins(BTreeMap<u64, u64>, u64);

impl Bins {
    pub(crate) fn add(&mut self, number: u64) {
        let dropped = (u64::BITS - number.leading_zeros()).saturating_sub(BIN_BITS);
        *self.0.entry(number >> dropped << dropped).or_default() += 1;
        self.1 = self.1.max(number);
    }

    pub(crate) fn spread(&self) -> Option<crate::Spread> {
        let count: u64 = self.0.values().sum();
        let at = |percent: u64| {
            let mut left = (count * percent).div_ceil(100);
            let reached = self.0.iter().find(|(_, own)| {
                left = left.saturating_sub(**own);
                left == 0
            });
            reached.map(|(lowest, _)| *lowest)
        };
        Some(crate::Spread { count, median: at(50)?, p90: at(90)?, p99: at(99)?, max: self.1 })
    }
}

impl Merge for Bins {
    fn merge(&mut self, other: Self) {
        other.0.into_iter().for_each(|(bin, count)| *self.0.entry(bin).or_default() += count);
        self.1 = self.1.max(other.1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_count_is_exact_and_no_name_above_the_bound_is_missing() {
        for seed in 0..50 {
            let mut chance = fastrand::Rng::with_seed(seed);
            let mut name = || chance.u32(..40).min(chance.u32(..40)).to_string();
            let names: Vec<String> = (0..300).map(|_| name()).collect();
            let mut top = Top::<u64, 24>::default();
            let count = |top: &mut Top<u64, 24>| {
                for name in &names {
                    top.add(name.as_str(), 1);
                    top.trim();
                }
            };
            count(&mut top);
            top.start_over();
            count(&mut top);
            assert!(top.is_cut() && top.names() <= 24);
            for name in &names {
                let truth = names.iter().filter(|own| *own == name).count() as u64;
                match top.entries().get(name) {
                    Some(count) => assert_eq!(*count, truth),
                    None => assert!(top.lost() >= Some(truth as f64)),
                }
            }
        }
    }

    #[test]
    fn percentiles_are_within_a_bin_of_the_truth() {
        let (mut low, mut high) = (Bins::default(), Bins::default());
        assert!(low.spread().is_none());
        (1..=5000).for_each(|number| low.add(number));
        (5001..=10_000).for_each(|number| high.add(number));
        low.merge(high);
        let spread = low.spread().unwrap();
        assert_eq!((spread.count, spread.max), (10_000, 10_000));
        for (found, truth) in [(spread.median, 5000), (spread.p90, 9000), (spread.p99, 9900)] {
            assert!(found <= truth && found * 100 >= truth * 97, "{found} for {truth}");
        }
    }
}
