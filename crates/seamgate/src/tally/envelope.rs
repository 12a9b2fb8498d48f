//! The smallest simple condition that holds for the arguments of some calls.

use std::collections::{BTreeMap, BTreeSet};

use seamgate_policy::{Decimal, decimal};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Merge;

/// An argument that has had more values than this may have any.
const MAX_VALUES: usize = 4;
const MAX_ARGUMENTS: usize = 32;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Envelope {
    calls: u64,
    /// By name: in how many calls it was given, and what it was.
    arguments: BTreeMap<String, (u64, Seen)>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
enum Seen {
    Between(Decimal, Decimal),
    /// As JSON, and all of one type.
    OneOf(BTreeSet<String>),
    Any,
}

impl Seen {
    fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::Any,
            Value::Number(own) => decimal(own).map_or(Self::Any, |own| Self::Between(own, own)),
            other => Self::OneOf([other.to_string()].into()),
        }
    }

    fn joined(self, other: Self) -> Self {
        match (self, other) {
            (Self::Between(a, b), Self::Between(c, d)) => Self::Between(a.min(c), b.max(d)),
            (Self::OneOf(mut values), Self::OneOf(more)) => {
                values.extend(more);
                let sort = |json: &String| json.chars().next().filter(|own| !own.is_alphabetic());
                let sorts: BTreeSet<_> = values.iter().map(sort).collect();
                let is_few = values.len() <= MAX_VALUES && sorts.len() == 1;
                if is_few { Self::OneOf(values) } else { Self::Any }
            }
            _ => Self::Any,
        }
    }

    fn excludes(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Between(a, b), Self::Between(c, d)) => b < c || d < a,
            (Self::OneOf(values), Self::OneOf(others)) => values.is_disjoint(others),
            _ => false,
        }
    }
}

impl Merge for Envelope {
    fn merge(&mut self, other: Self) {
        self.calls += other.calls;
        for (name, (calls, seen)) in other.arguments {
            let both = match self.arguments.remove(&name) {
                Some((own_calls, own)) => (own_calls + calls, own.joined(seen)),
                // The condition refuses an argument that it does not name, which is the safe side.
                None if self.arguments.len() == MAX_ARGUMENTS => continue,
                None => (calls, seen),
            };
            self.arguments.insert(name, both);
        }
    }
}

impl Envelope {
    pub(super) fn of(values: &BTreeMap<String, Value>) -> Self {
        let arguments = values.iter().map(|(name, own)| (name.clone(), (1, Seen::of(own))));
        Self { calls: 1, arguments: arguments.collect() }
    }

    /// Whether the condition surely fails for all of `other`'s calls.
    pub(crate) fn excludes(&self, other: &Self) -> bool {
        let mut always = other.arguments.iter().filter(|(_, (calls, _))| *calls == other.calls);
        other.calls == 0
            || always.any(|(name, (_, seen))| {
                self.arguments.get(name).is_none_or(|(_, own)| own.excludes(seen))
            })
    }

    /// The arguments that the condition leaves open.
    pub(crate) fn open(&self) -> Vec<&str> {
        let open = self.arguments.iter().filter(|(_, (_, seen))| matches!(seen, Seen::Any));
        open.map(|(name, _)| name.as_str()).collect()
    }

    /// In CEL.
    pub(crate) fn condition(&self) -> String {
        let names: Vec<_> = self.arguments.keys().map(|name| format!("\"{name}\"")).collect();
        let mut clauses = vec![match names.is_empty() {
            true => "size(args) == 0".to_owned(),
            false => format!("args.all(name, name in [{}])", names.join(", ")),
        }];
        for (name, (calls, seen)) in &self.arguments {
            // Any name can stand in brackets, one with a dash or a reserved word too.
            let (given, value) = (format!("\"{name}\" in args"), format!("args[\"{name}\"]"));
            let test = match seen {
                Seen::Any => continue,
                Seen::Between(low, high) if low == high => format!("{value} == {low}"),
                Seen::Between(low, high) => format!("{value} >= {low} && {value} <= {high}"),
                Seen::OneOf(values) => {
                    let values: Vec<_> = values.iter().map(String::as_str).collect();
                    format!("{value} in [{}]", values.join(", "))
                }
            };
            clauses.push(match *calls == self.calls {
                true => format!("{given} && {test}"),
                false => format!("(!({given}) || {test})"),
            });
        }
        clauses.join(" && ")
    }
}
