//! Counts that can be added together, in bounded memory.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// A count over some records, to which the count over others can be added.
pub(crate) trait Merge {
    fn merge(&mut self, other: Self);
}

/// How much an entry matters, when there is no room for all.
pub(crate) trait Weigh {
    fn weight(&self) -> u64;
}

impl Merge for u64 {
    fn merge(&mut self, other: Self) {
        *self = self.saturating_add(other);
    }
}

impl Weigh for u64 {
    fn weight(&self) -> u64 {
        *self
    }
}

impl Merge for seamgate_policy::Decimal {
    fn merge(&mut self, other: Self) {
        *self = self.saturating_add(other);
    }
}

impl Weigh for seamgate_policy::Decimal {
    /// Costs are mostly fractions, and never negative.
    fn weight(&self) -> u64 {
        f64::try_from(*self).unwrap_or_default().to_bits()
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

/// Counts by name. Up to `N` names they are exact; past that, the lightest make room.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Top<T, const N: usize>(BTreeMap<String, T>, bool);

impl<T, const N: usize> Default for Top<T, N> {
    fn default() -> Self {
        Self(BTreeMap::new(), false)
    }
}

impl<T: Merge + Weigh, const N: usize> Top<T, N> {
    pub(crate) fn of(name: &str, count: T) -> Self {
        Self([(name.to_owned(), count)].into(), false)
    }

    pub(crate) fn add(&mut self, name: impl AsRef<str> + Into<String>, count: T) {
        if let Some(known) = self.0.get_mut(name.as_ref()) {
            return known.merge(count);
        }
        if self.0.len() >= N {
            let mut kept = std::mem::take(self).ranked();
            kept.truncate(N / 2);
            *self = Self(kept.into_iter().collect(), true);
        }
        self.0.insert(name.into(), count);
    }

    /// The heaviest first.
    pub(crate) fn ranked(self) -> Vec<(String, T)> {
        let mut entries: Vec<_> = self.0.into_iter().collect();
        entries.sort_by_cached_key(|(_, count)| std::cmp::Reverse(count.weight()));
        entries
    }

    pub(crate) fn entries(&self) -> &BTreeMap<String, T> {
        &self.0
    }

    /// Whether any name has had to make room.
    pub(crate) fn is_cut(&self) -> bool {
        self.1
    }
}

impl<T: Merge + Weigh, const N: usize> Merge for Top<T, N> {
    fn merge(&mut self, other: Self) {
        other.0.into_iter().for_each(|(name, count)| self.add(name, count));
        self.1 |= other.1;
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
    fn a_heavy_name_outlasts_any_number_of_light_ones() {
        let mut top = Top::<u64, 8>::of("heavy", 2);
        (0..10_000).for_each(|number| top.add(number.to_string(), 1));
        assert!(top.is_cut() && top.entries().len() <= 8);
        assert_eq!(top.ranked()[0], ("heavy".to_owned(), 2));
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
