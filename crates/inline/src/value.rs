//! What can be told of an expression's value without running it.

use std::ops::BitOr;
use std::rc::Rc;

use seamgate_effects::{Stream, Taint, UNKNOWN};

use crate::MAX_DEPTH;

/// A value that takes more bytes than this is unknown, so that doubling one in a loop is cheap.
const MAX_WEIGHT: usize = 1 << 17;
/// What a value weighs besides its text.
const BASE_WEIGHT: usize = 16;
/// The most combinations that are tried of two values with alternatives.
const MAX_COMBINATIONS: usize = 1024;

/// Where a value came from, as a set.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Origin(u8);

impl Origin {
    pub const FETCHED: Self = Self(1);
    /// Decoded, or taken from standard input.
    pub const HIDDEN: Self = Self(2);
    pub const SOCKET: Self = Self(4);
    /// A connection to a database that outlasts the code.
    pub const DATABASE: Self = Self(8);
    /// A secret-looking variable.
    pub const SECRET: Self = Self(16);
    /// The whole environment.
    pub const ENVIRONMENT: Self = Self(32);
    /// An archive or a parser of settings, whose methods read the files that they are given.
    pub const READS_FILES: Self = Self(64);

    /// What a file holds.
    pub const CONTENT: Self = Self(128);

    /// Whether it has any of `others`.
    pub fn has(self, others: Self) -> bool {
        self.0 & others.0 != 0
    }

    /// What an unknown function hands on: a client made with a key is not itself a secret.
    pub fn inherited(self) -> Self {
        Self(self.0 & !(Self::SECRET | Self::ENVIRONMENT | Self::READS_FILES).0)
    }

    pub fn stream(self, text: String) -> Stream {
        let secret = self.has(Self::SECRET | Self::ENVIRONMENT);
        Stream { text, taint: Taint { fetched: self.has(Self::FETCHED), secret } }
    }
}

impl BitOr for Origin {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub enum Shape {
    #[default]
    Unknown,
    /// `None`, `null`, `false` and their like.
    Nothing,
    Number(Rc<str>),
    /// A string or a path. It may hold unknown parts and wildcards.
    Text(Rc<str>),
    /// Something that the code did not define, by its full name: `os.path.join`.
    Name(Rc<str>),
    List(Rc<[Value]>),
    Map(Rc<[(Rc<str>, Value)]>),
    /// Any one of these: a loop's variable, or one set in a branch.
    Any(Rc<[Value]>),
    /// An open or temporary file, and the position of the step that writes it.
    File(Rc<str>, Option<usize>),
    /// One of the code's own functions, by position.
    Function(usize),
    /// A condition on a file's name.
    Test(Rc<Test>),
}

/// A condition under which a variable with a wildcard has a narrower value.
#[derive(Debug, Clone, PartialEq)]
pub struct Test {
    pub variable: Rc<str>,
    pub narrowed: Value,
    /// Whether it is narrower when the condition holds, or when it fails.
    pub holds: bool,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Value {
    pub shape: Shape,
    pub origin: Origin,
    pub weight: usize,
    depth: usize,
}

impl From<Shape> for Value {
    fn from(shape: Shape) -> Self {
        let mut value = Self { weight: BASE_WEIGHT, ..Self::default() };
        let mut hold = |part: &Self| {
            value.origin = value.origin | part.origin;
            value.weight += part.weight;
            value.depth = value.depth.max(part.depth + 1);
        };
        match &shape {
            Shape::List(items) | Shape::Any(items) => items.iter().for_each(hold),
            Shape::Map(entries) => entries.iter().for_each(|(_, entry)| hold(entry)),
            Shape::Test(test) => hold(&test.narrowed),
            Shape::Text(text) | Shape::Name(text) | Shape::Number(text) | Shape::File(text, _) => {
                value.weight += text.len();
            }
            Shape::Unknown | Shape::Nothing | Shape::Function(_) => {}
        }
        if value.weight > MAX_WEIGHT || value.depth > MAX_DEPTH {
            return Self::unknown(value.origin);
        }
        Self { shape, ..value }
    }
}

impl Value {
    pub fn unknown(origin: Origin) -> Self {
        Self { origin, ..Self::default() }
    }

    pub fn text(text: &str) -> Self {
        Shape::Text(text.into()).into()
    }

    pub fn name(name: &str) -> Self {
        Shape::Name(name.into()).into()
    }

    pub fn list(items: impl IntoIterator<Item = Self>) -> Self {
        Shape::List(items.into_iter().collect()).into()
    }

    /// Any one of `values`; unknown if there are none.
    pub fn any(values: impl IntoIterator<Item = Self>) -> Self {
        let mut all = Vec::new();
        for value in values {
            all.extend(value.alternatives().iter().filter(|v| v.shape != Shape::Nothing).cloned());
        }
        all.dedup();
        if all.len() > 1 { Shape::Any(all.into()).into() } else { all.pop().unwrap_or_default() }
    }

    /// The same value, also from `origin`.
    pub fn with(self, origin: Origin) -> Self {
        Self { origin: self.origin | origin, ..self }
    }

    pub fn alternatives(&self) -> &[Self] {
        match &self.shape {
            Shape::Any(values) => values,
            _ => std::slice::from_ref(self),
        }
    }

    /// Applies `change` to each alternative.
    pub fn map(&self, change: impl FnMut(&Self) -> Self) -> Self {
        Self::any(self.alternatives().iter().map(change)).with(self.origin.inherited())
    }

    /// Applies `change` to the text of each alternative.
    pub fn map_text(&self, change: impl Fn(&str) -> String) -> Self {
        self.map(|value| Self::text(&change(value.as_text()))).with(self.origin)
    }

    /// Applies `join` to the texts of every pair of alternatives.
    pub fn combine(&self, other: &Self, join: impl Fn(&str, &str) -> String) -> Self {
        let origin = self.origin | other.origin;
        if self.alternatives().len() * other.alternatives().len() > MAX_COMBINATIONS {
            return Self::unknown(origin);
        }
        self.map(|left| other.map_text(|right| join(left.as_text(), right))).with(origin)
    }

    /// Joins two strings, or two lists.
    pub fn concat(&self, other: &Self) -> Self {
        match (&self.shape, &other.shape) {
            (Shape::List(left), _) => Self::list(left.iter().chain(other.items()).cloned()),
            (_, Shape::List(right)) => Self::list([self].into_iter().chain(&**right).cloned()),
            _ if self.is_text() || other.is_text() => self.combine(other, |a, b| [a, b].concat()),
            _ => Self::unknown(self.origin | other.origin),
        }
    }

    /// Joins two paths; an absolute second one wins.
    pub fn join_path(&self, other: &Self) -> Self {
        self.combine(other, |folder, name| match folder {
            _ if name.starts_with('/') || folder.is_empty() => name.to_owned(),
            _ => format!("{}/{name}", folder.trim_end_matches('/')),
        })
    }

    pub fn is_text(&self) -> bool {
        self.alternatives().iter().any(|v| matches!(v.shape, Shape::Text(_) | Shape::File(..)))
    }

    pub fn is_list(&self) -> bool {
        self.alternatives().iter().any(|value| matches!(value.shape, Shape::List(_)))
    }

    /// Its text, if it has just one; otherwise [`UNKNOWN`].
    pub fn as_text(&self) -> &str {
        const _: () = assert!(UNKNOWN == '\u{FFFD}');
        match &self.shape {
            Shape::Text(text) | Shape::Number(text) | Shape::File(text, _) => text,
            _ => "\u{FFFD}",
        }
    }

    /// A list's items, or else the value itself.
    pub fn items(&self) -> &[Self] {
        match &self.shape {
            Shape::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    /// Every text that it may be or hold.
    pub fn texts(&self) -> Vec<&str> {
        match &self.shape {
            Shape::List(values) | Shape::Any(values) => {
                values.iter().flat_map(Self::texts).collect()
            }
            _ => vec![self.as_text()],
        }
    }

    /// What a loop over it gives its variable.
    pub fn element(&self) -> Self {
        self.map(|value| match &value.shape {
            Shape::List(items) => Self::any(items.iter().cloned()),
            Shape::Map(entries) => Self::any(entries.iter().map(|(key, _)| Self::text(key))),
            _ => Self::default(),
        })
    }

    /// A list's item at `position`.
    pub fn item(&self, position: usize) -> Self {
        self.map(|value| match &value.shape {
            Shape::List(items) if position < items.len() => items[position].clone(),
            _ => Self::default(),
        })
    }

    /// A map's entry.
    pub fn entry(&self, key: &str) -> Option<&Self> {
        let Shape::Map(entries) = &self.shape else { return None };
        entries.iter().rev().find(|(name, _)| &**name == key).map(|(_, value)| value)
    }
}

/// The arguments of a call, or the contents of a bracket.
#[derive(Debug, Clone, Default)]
pub struct Arguments {
    pub positional: Vec<Value>,
    pub named: Vec<(Rc<str>, Value)>,
}

impl Arguments {
    pub fn of(positional: impl IntoIterator<Item = Value>) -> Self {
        Self { positional: positional.into_iter().collect(), named: Vec::new() }
    }

    /// The argument at `position`; unknown if there is none.
    pub fn at(&self, position: usize) -> Value {
        self.positional.get(position).cloned().unwrap_or_default()
    }

    /// The argument at `position`, or the one with any of the space-separated `names`.
    pub fn get(&self, position: usize, names: &str) -> Option<Value> {
        let given = self.positional.get(position).filter(|v| !matches!(v.shape, Shape::Map(_)));
        given.or_else(|| names.split(' ').find_map(|name| self.option(name))).cloned()
    }

    /// A named argument, or an entry of an object of options, unless it is false or null.
    pub fn option(&self, name: &str) -> Option<&Value> {
        let named = self.named.iter().find(|(key, _)| &**key == name).map(|(_, value)| value);
        let found = named.or_else(|| self.positional.iter().find_map(|value| value.entry(name)));
        found.filter(|value| value.shape != Shape::Nothing)
    }

    pub fn all(&self) -> impl Iterator<Item = &Value> {
        self.positional.iter().chain(self.named.iter().map(|(_, value)| value))
    }

    pub fn origin(&self) -> Origin {
        self.all().fold(Origin::default(), |origin, value| origin | value.origin)
    }
}
