//! The audit trail: records that each carry a hash of all before them.

use std::fmt;
use std::ops::ControlFlow;
use std::str::FromStr;

use jiff::Timestamp;
use rusqlite::types::Value as Sql;
use rusqlite::{OptionalExtension, Row, params};
use sha2::{Digest, Sha256};

use crate::{Result, Tables};

/// One entry of the audit trail.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Record {
    /// Its position, from 1.
    pub seq: i64,
    /// When it was written.
    pub time: Timestamp,
    /// A JSON object: the event and its verdict.
    pub body: String,
    /// The hash of this record and all before it, in hexadecimal.
    pub hash: String,
}

impl Record {
    /// The record as one line of JSON.
    pub fn to_json(&self) -> String {
        let Self { seq, time, hash, .. } = self;
        let fields = self.body.strip_prefix('{').unwrap_or(&self.body);
        format!(r#"{{"seq":{seq},"time":"{time:.3}","hash":"{hash}",{fields}"#)
    }
}

/// Which records are wanted.
#[derive(Debug, Clone, Default)]
pub struct Filter {
    /// Only this run's.
    pub run: Option<String>,
    /// Only those in which each of these top-level fields has this text.
    pub fields: Vec<(&'static str, String)>,
    /// Only from this time on.
    pub since: Option<Timestamp>,
    /// Only before this time.
    pub until: Option<Timestamp>,
    /// Only after this position.
    pub after: i64,
    /// Only up to this position.
    pub through: Option<i64>,
    /// Only the latest so many.
    pub latest: Option<usize>,
}

/// The end of the chain, written `POSITION:HASH`. Kept elsewhere, it pins all records up to it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Head {
    /// The last record's position; 0 if there is none.
    pub seq: i64,
    hash: [u8; 32],
}

impl Head {
    fn next(self, time: i64, run: &[u8], body: &[u8]) -> Self {
        let seq = self.seq + 1;
        let mut hasher = Sha256::new_with_prefix(self.hash);
        for number in [seq, time, run.len() as i64] {
            hasher.update(number.to_be_bytes());
        }
        Self { seq, hash: hasher.chain_update(run).chain_update(body).finalize().into() }
    }
}

impl fmt::Display for Head {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{:x}", self.seq, base16ct::HexDisplay(&self.hash))
    }
}

impl FromStr for Head {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let parse = || {
            let (seq, hash) = text.trim().split_once(':')?;
            let hash = base16ct::mixed::decode_vec(hash).ok()?.try_into().ok()?;
            Some(Self { seq: seq.parse::<u32>().ok()?.into(), hash })
        };
        parse().ok_or("a head is POSITION:HASH, as `log verify` prints it")
    }
}

/// What a walk of the chain found.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Verification {
    /// The end of the part that is sound.
    pub head: Head,
    /// The position of the first bad record, and what is wrong.
    pub flaw: Option<(i64, String)>,
}

fn bytes<'a>(row: &'a Row<'_>, column: usize) -> &'a [u8] {
    row.get_ref(column).ok().and_then(|value| value.as_bytes().ok()).unwrap_or_default()
}

impl Tables {
    /// The end of the chain.
    pub fn head(&self) -> Result<Head> {
        if let Some(head) = self.memo().and_then(|memo| memo.head) {
            return Ok(head);
        }
        let sql = "SELECT seq, hash FROM records ORDER BY seq DESC LIMIT 1";
        let head = self.connection.prepare_cached(sql)?.query_row([], |row| {
            Ok(Head { seq: row.get(0)?, hash: bytes(row, 1).try_into().unwrap_or_default() })
        });
        Ok(head.optional()?.unwrap_or_default())
    }

    /// Adds a record, and gives its position.
    pub fn append(&self, time: Timestamp, run: &str, body: &str) -> Result<i64> {
        let time = time.as_millisecond();
        let head @ Head { seq, hash } = self.head()?.next(time, run.as_bytes(), body.as_bytes());
        self.execute(
            "INSERT INTO records VALUES ($1, $2, $3, $4, $5)",
            params![seq, time, run, body, hash],
        )?;
        if let Some(mut memo) = self.memo_to_change() {
            memo.head = Some(head);
        }
        Ok(seq)
    }

    /// Calls `visit` with each record that `filter` selects, oldest first.
    pub fn records(
        &self,
        filter: &Filter,
        mut visit: impl FnMut(Record) -> ControlFlow<()>,
    ) -> Result<()> {
        let time = |time: Timestamp| Sql::from(time.as_millisecond());
        let mut conditions = vec![("seq > ?".to_owned(), Sql::from(filter.after))];
        conditions.extend(filter.through.map(|seq| ("seq <= ?".into(), seq.into())));
        conditions.extend(filter.run.clone().map(|run| ("run = ?".into(), run.into())));
        conditions.extend(filter.since.map(|since| ("time >= ?".into(), time(since))));
        conditions.extend(filter.until.map(|until| ("time < ?".into(), time(until))));
        for (field, text) in &filter.fields {
            // The search for the text spares most rows from being parsed.
            let written = format!("\"{field}\":{}", serde_json::to_string(text)?);
            conditions.push(("instr(body, ?)".into(), written.into()));
            conditions.push((format!("body ->> '{field}' = ?"), text.clone().into()));
        }
        let (conditions, values): (Vec<_>, Vec<_>) = conditions.into_iter().unzip();
        let all =
            format!("SELECT seq, time, body, hash FROM records WHERE {}", conditions.join(" AND "));
        let sql = match filter.latest.map(|count| count.min(i64::MAX as usize)) {
            Some(count) => {
                format!("SELECT * FROM ({all} ORDER BY seq DESC LIMIT {count}) ORDER BY seq")
            }
            None => format!("{all} ORDER BY seq"),
        };
        let mut statement = self.connection.prepare(&sql)?;
        let mut rows = statement.query(rusqlite::params_from_iter(values))?;
        while let Some(row) = rows.next()? {
            let record = Record {
                seq: row.get(0)?,
                time: Timestamp::from_millisecond(row.get(1)?).unwrap_or_default(),
                body: String::from_utf8_lossy(bytes(row, 2)).into_owned(),
                hash: base16ct::lower::encode_string(bytes(row, 3)),
            };
            if visit(record).is_break() {
                break;
            }
        }
        Ok(())
    }

    /// Walks the chain. With a `kept` head, also finds a log that was cut short or rewritten whole.
    pub fn verify(&self, kept: Option<Head>) -> Result<Verification> {
        let sql = "SELECT seq, time, run, body, hash FROM records ORDER BY seq";
        let mut statement = self.connection.prepare(sql)?;
        let mut rows = statement.query([])?;
        let mut head = Head::default();
        let flaw = loop {
            let row = match rows.next() {
                Ok(Some(row)) => row,
                Ok(None) if kept.is_none_or(|kept| kept.seq <= head.seq) => break None,
                Ok(None) => break Some("it is missing: the log ends before the kept head".into()),
                Err(error) => break Some(format!("it cannot be read: {error}")),
            };
            let next = head.next(row.get(1).unwrap_or_default(), bytes(row, 2), bytes(row, 3));
            if row.get::<_, i64>(0)? != next.seq {
                break Some("it is missing".into());
            } else if bytes(row, 4) != next.hash {
                break Some("it was changed: its hash does not fit".into());
            } else if kept.is_some_and(|kept| kept.seq == next.seq && kept != next) {
                break Some(
                    "it is not the kept head: the log was rewritten here or earlier".into(),
                );
            }
            head = next;
        };
        Ok(Verification { head, flaw: flaw.map(|flaw| (head.seq + 1, flaw)) })
    }
}
