//! What an expression may be.

use rustc_hash::FxHashMap;

use crate::model::{NodeId, ScopeId, Span};
use crate::table::{Meaning, Row, Table};

/// How many values one expression keeps.
const MAX_VALUES: usize = 12;
/// How long a chain into a library is followed, in bytes of its spelling.
const MAX_CALL_LENGTH: usize = 200;

/// An index into the scanned modules.
pub type ModuleId = u32;

/// A node or a scope, with its module.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct At<T>(pub ModuleId, pub T);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Value {
    Unknown,
    /// `None`, `undefined`, or a field that is absent.
    Nothing,
    /// Something imported, or a global, that no table knows.
    Foreign,
    /// What a foreign thing returned.
    Made,
    /// A member that is chosen at run time.
    Dynamic,
    Text(At<Span>),
    /// Text that starts with this.
    Prefix(At<Span>),
    /// An index into [`Library`].
    Library(u32),
    /// A JavaScript module.
    Module(ModuleId),
    /// A Python module or folder, as an index into the project's places.
    Package(u32),
    Function(At<ScopeId>),
    Class(At<ScopeId>),
    Instance(At<ScopeId>),
    Collection(At<NodeId>),
    /// A framework's tool or agent, made by this call.
    Bundle(At<NodeId>),
}

/// Values that are being gathered. Where there are too many, those of libraries stay.
#[derive(Clone, Copy)]
pub struct Values {
    all: [Value; MAX_VALUES],
    count: usize,
}

impl Default for Values {
    fn default() -> Self {
        Self { all: [Value::Unknown; MAX_VALUES], count: 0 }
    }
}

impl std::ops::Deref for Values {
    type Target = [Value];

    fn deref(&self) -> &[Value] {
        &self.all[..self.count]
    }
}

impl Values {
    pub fn add(&mut self, value: Value) {
        if self.contains(&value) {
            return;
        }
        if self.count < MAX_VALUES {
            self.all[self.count] = value;
            self.count += 1;
            return;
        }
        // What is dropped must not read as absent.
        let keep = if matches!(value, Value::Library(_)) && self.contains(&Value::Unknown) {
            value
        } else {
            Value::Unknown
        };
        if !self.contains(&keep)
            && let Some(slot) =
                self.all.iter_mut().rfind(|own| !matches!(own, Value::Library(_) | Value::Unknown))
        {
            *slot = keep;
        }
    }

    pub fn add_all(&mut self, values: &[Value]) {
        values.iter().for_each(|value| self.add(*value));
    }
}

/// The things in known libraries that the project reaches, each with its rows.
pub struct Library<'t> {
    things: Vec<(String, Vec<&'t Row>, &'t Table)>,
    ids: FxHashMap<(String, *const Table), u32>,
}

impl<'t> Library<'t> {
    pub fn new() -> Self {
        Self { things: Vec::new(), ids: FxHashMap::default() }
    }

    pub fn find(&mut self, table: &'t Table, spelling: &str) -> Value {
        if spelling.len() > MAX_CALL_LENGTH {
            return Value::Unknown;
        } else if !table.knows(spelling) {
            return Value::Foreign;
        }
        Value::Library(*self.ids.entry((spelling.to_owned(), table)).or_insert_with(|| {
            self.things.push((spelling.to_owned(), table.rows(spelling), table));
            self.things.len() as u32 - 1
        }))
    }

    /// The thing whose spelling is that of `id` and then `more`.
    pub fn extend(&mut self, id: u32, more: [&str; 2]) -> Value {
        let (spelling, _, table) = &self.things[id as usize];
        let joint = if spelling == Table::GLOBALS { "" } else { more[0] };
        self.find(table, &[spelling, joint, more[1]].concat())
    }

    pub fn spelling(&self, id: u32) -> &str {
        &self.things[id as usize].0
    }

    pub fn rows(&self, id: u32) -> &[&'t Row] {
        &self.things[id as usize].1
    }

    /// The first row that gives one of `values` this meaning.
    pub fn row(&self, values: &[Value], meaning: Meaning) -> Option<&'t Row> {
        values.iter().find_map(|value| match value {
            Value::Library(id) => self.rows(*id).iter().find(|row| row.meaning == meaning).copied(),
            _ => None,
        })
    }
}
