//! Runs, calls and notes are read and written through memory: a transaction's draft, then the
//! journal, then the database. Only what none of those above it holds is asked of the one below.

use std::cell::OnceCell;
use std::cmp::Ordering;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Result, Run, Tables};

/// What was read is remembered only up to this size, and only so many rows of it.
const MAX_KNOWN_BYTES: usize = 16 << 10;
const MAX_KNOWN_ROWS: usize = 50_000;

/// The sorts of row. They are stored in the journal, by position.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Kind {
    Run,
    Call,
    /// With the number of its topic.
    Note(u8),
    /// The next three say that the database holds nothing of the kind, which spares a search.
    NoOpenCalls,
    NoNotes(u8),
    NoTickets,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct RowKey {
    pub kind: Kind,
    /// A run's id, a note's scope or a binding.
    pub scope: String,
    pub name: String,
}

impl RowKey {
    pub fn new(kind: Kind, scope: &str, name: &str) -> Self {
        Self { kind, scope: scope.to_owned(), name: name.to_owned() }
    }
}

/// Many parts of keys are empty, and glibc's `memcmp` is at its slowest on those.
fn order(own: &str, other: &str) -> Ordering {
    if own.is_empty() || other.is_empty() { own.len().cmp(&other.len()) } else { own.cmp(other) }
}

impl Ord for RowKey {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.kind.cmp(&other.kind))
            .then_with(|| order(&self.scope, &other.scope))
            .then_with(|| order(&self.name, &other.name))
    }
}

impl PartialOrd for RowKey {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Row {
    /// Its JSON; `None` if there is no such row.
    pub body: Option<String>,
    /// The database has yet to be told.
    pub is_changed: bool,
    /// For a call.
    pub is_open: bool,
    /// Runs are numbered in the order in which they began.
    pub order: usize,
    /// Where in the journal it was last changed.
    #[serde(skip)]
    pub position: u64,
    /// Every event reads its run, so that is parsed once.
    #[serde(skip)]
    pub run: OnceCell<Box<Run>>,
}

impl Row {
    pub fn known(body: Option<String>) -> Self {
        Self { body, ..Self::default() }
    }

    pub fn changed(body: Option<String>) -> Self {
        Self { body, is_changed: true, ..Self::default() }
    }

    pub fn parsed<T: serde::de::DeserializeOwned>(&self) -> Result<Option<T>> {
        Ok(self.body.as_deref().map(serde_json::from_str).transpose()?)
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Rows(pub BTreeMap<RowKey, Row>);

impl Rows {
    pub fn insert(&mut self, key: RowKey, mut row: Row) {
        let count = self.0.len();
        let slot = self.0.entry(key).or_insert_with(|| Row { order: count, ..Row::default() });
        row.order = slot.order;
        *slot = row;
    }

    /// Lays the `rows` of the journal's entry at `position` over these.
    pub fn absorb(&mut self, rows: Self, position: u64) {
        let first = self.0.len();
        for (key, mut row) in rows.0 {
            let slot = self
                .0
                .entry(key)
                .or_insert_with(|| Row { order: first + row.order, ..Row::default() });
            (row.order, row.position) = (slot.order, position);
            *slot = row;
        }
    }

    /// Keeps a row that was only read, if it is worth keeping.
    pub fn learn(&mut self, key: RowKey, row: Row) {
        let is_small = row.body.as_ref().is_none_or(|body| body.len() <= MAX_KNOWN_BYTES);
        if is_small && self.0.len() < MAX_KNOWN_ROWS {
            self.insert(key, row);
        }
    }

    /// Those of the kind and scope of `start` whose names begin with its name.
    fn under<'a>(&'a self, start: &'a RowKey) -> impl Iterator<Item = (&'a RowKey, &'a Row)> {
        self.0.range(start..).take_while(move |(key, _)| {
            key.kind == start.kind
                && order(&key.scope, &start.scope).is_eq()
                && (start.name.is_empty() || key.name.starts_with(&start.name))
        })
    }
}

impl Tables {
    /// What `read` makes of the row under `key`. `fetch` asks the database for it.
    pub(crate) fn row<T>(
        &self,
        key: RowKey,
        fetch: impl FnOnce() -> Result<Row>,
        read: impl FnOnce(&Row) -> Result<T>,
    ) -> Result<T> {
        if let Some(row) = self.draft.borrow().rows.0.get(&key) {
            return read(row);
        }
        if let Some(journal) = self.journal()?
            && let Some(row) = journal.rows.0.get(&key)
        {
            return read(row);
        }
        let row = fetch()?;
        let outcome = read(&row);
        self.learn(key, row);
        outcome
    }

    /// Gives the database the rows under `start` that it lacks. Mostly there are none, and no fold.
    pub(crate) fn write_under(&self, start: &RowKey) -> Result<()> {
        let lacks = |rows: &Rows| rows.under(start).any(|(_, row)| row.is_changed);
        let is_in_journal = self.journal()?.is_some_and(|journal| lacks(&journal.rows));
        if is_in_journal || lacks(&self.draft.borrow().rows) {
            self.whole().map(drop)
        } else {
            Ok(())
        }
    }

    /// Whether the database is known to hold nothing of what `key` stands for.
    pub(crate) fn knows_none(&self, key: &RowKey) -> Result<bool> {
        let is_drafted = self.draft.borrow().rows.0.contains_key(key);
        Ok(is_drafted || self.journal()?.is_some_and(|journal| journal.rows.0.contains_key(key)))
    }

    /// The bodies, by name, of the rows under `start` that are `wanted`. `fetch` asks the database
    /// for its own, unless the row of the kind `none` says that it has none.
    pub(crate) fn rows_under(
        &self,
        start: &RowKey,
        none: Kind,
        wanted: impl Fn(&Row) -> bool,
        fetch: impl FnOnce() -> Result<Vec<(String, String)>>,
    ) -> Result<BTreeMap<String, String>> {
        let none = RowKey { kind: none, ..start.clone() };
        let is_known = self.knows_none(&none)?;
        // Taken before the database is asked: a fold in between only repeats them there.
        let mut above = Vec::new();
        let mut take = |rows: &Rows| {
            let changed = rows.under(start).filter(|(_, row)| row.is_changed);
            above
                .extend(changed.map(|(key, row)| {
                    (key.name.clone(), row.body.clone().filter(|_| wanted(row)))
                }));
        };
        self.journal()?.inspect(|journal| take(&journal.rows));
        take(&self.draft.borrow().rows);
        let mut found = BTreeMap::from_iter(if is_known { Vec::new() } else { fetch()? });
        if found.is_empty() && !is_known {
            self.learn(none, Row::default());
        }
        for (name, body) in above {
            match body {
                Some(body) => found.insert(name, body),
                None => found.remove(&name),
            };
        }
        Ok(found)
    }

    /// Outside a transaction, only a journal can tell how long what was read stays true.
    pub(crate) fn learn(&self, key: RowKey, row: Row) {
        match &self.journal {
            _ if self.is_in_transaction() => self.draft.borrow_mut().rows.learn(key, row),
            Some(journal) => journal.borrow_mut().rows.learn(key, row),
            None => {}
        }
    }

    pub(crate) fn put_row(&self, key: RowKey, row: Row) -> Result<()> {
        self.expect_transaction()?;
        self.draft.borrow_mut().rows.insert(key, row);
        Ok(())
    }

    /// Tells the database of the changed ones among `rows`, which are then only known. It has those
    /// that were last changed before the position `from`.
    pub(crate) fn write_rows(&self, rows: &mut Rows, from: u64) -> Result<()> {
        let mut changed: Vec<_> = rows.0.iter().filter(|(_, row)| row.is_changed).collect();
        changed
            .sort_by_key(|(key, row)| if key.kind == Kind::Run { row.order } else { usize::MAX });
        for (key, row) in changed.iter().filter(|own| own.1.position >= from) {
            match key.kind {
                Kind::Run => self.write_run(row)?,
                Kind::Call => self.write_call(key, row)?,
                Kind::Note(topic) => self.write_note(key, topic, row)?,
                Kind::NoOpenCalls | Kind::NoNotes(_) | Kind::NoTickets => {}
            }
        }
        let is_outdated = |kind: Kind| match kind {
            Kind::NoOpenCalls => changed.iter().any(|(key, _)| key.kind == Kind::Call),
            Kind::NoNotes(topic) => changed.iter().any(|(key, _)| key.kind == Kind::Note(topic)),
            _ => false,
        };
        let mut kinds: Vec<_> = rows.0.keys().map(|key| key.kind).collect();
        kinds.dedup();
        kinds.retain(|kind| is_outdated(*kind));
        rows.0.retain(|key, row| {
            row.is_changed = false;
            !kinds.contains(&key.kind)
        });
        Ok(())
    }

    /// For a statement that changes rows of these kinds behind the draft's back.
    pub(crate) fn forget(&self, kinds: &[Kind]) {
        self.draft.borrow_mut().rows.0.retain(|key, _| !kinds.contains(&key.kind));
    }
}
