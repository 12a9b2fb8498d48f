//! Exact sums over rolling windows, at a cost that does not grow with their history.

use jiff::Timestamp;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use crate::database::Param::{Int, Key, Text};
use crate::{Error, Result, Tables, Topic};

/// The sum of a counter's charges made after `edge`.
///
/// Charges are kept when the edge passes them, so that it can move back again: after a clock has
/// jumped, or a window has been widened.
#[derive(Serialize, Deserialize)]
struct Total {
    edge: i64,
    sum: Decimal,
}

impl Tables {
    /// The sum of the counter's charges made after `edge`, in milliseconds; of all, if `None`.
    pub fn used(&self, counter: &str, edge: Option<i64>) -> Result<Decimal> {
        let (mut total, edge) = (self.total(counter)?, edge.unwrap_or(i64::MIN));
        let sql = "SELECT '\"' || amount || '\"' FROM charges WHERE counter = $1 AND time > $2 AND time <= $3";
        let between = [Key(counter), Int(total.edge.min(edge)), Int(total.edge.max(edge))];
        let crossed: Vec<Decimal> = self.documents(sql, &between)?;
        if !crossed.is_empty() {
            let leaving = edge > total.edge;
            for amount in crossed {
                total.add(if leaving { -amount } else { amount })?;
            }
            self.put_note(counter, Topic::Counter, "", &Total { edge, ..total })?;
        }
        Ok(total.sum)
    }

    /// Adds a charge, which `time` and `id` identify.
    pub fn charge(&self, counter: &str, time: Timestamp, id: &str, amount: Decimal) -> Result<()> {
        let row = [Key(counter), Int(time.as_millisecond()), Key(id), Text(&amount.to_string())];
        self.writer()?.write("INSERT INTO charges VALUES ($1, $2, $3, $4)", &row)?;
        self.adjust(counter, time, amount)
    }

    /// Takes a charge back.
    pub fn release(&self, counter: &str, time: Timestamp, id: &str) -> Result<()> {
        let sql = "DELETE FROM charges WHERE counter = $1 AND time = $2 AND id = $3 RETURNING '\"' || amount || '\"'";
        self.writer()?;
        let amounts: Vec<Decimal> =
            self.documents(sql, &[Key(counter), Int(time.as_millisecond()), Key(id)])?;
        amounts.into_iter().try_for_each(|amount| self.adjust(counter, time, -amount))
    }

    /// Drops up to `limit` charges that are older than `before` and have left the counter's window.
    pub(crate) fn forget_charges(
        &self,
        counter: &str,
        before: Timestamp,
        limit: i64,
    ) -> Result<u64> {
        let through = self.total(counter)?.edge.min(before.as_millisecond() - 1);
        let sql = "DELETE FROM charges WHERE (counter, time, id) IN \
            (SELECT counter, time, id FROM charges WHERE counter = $1 AND time <= $2 LIMIT $3)";
        self.writer()?.execute(sql, &[Key(counter), Int(through), Int(limit)])
    }

    fn adjust(&self, counter: &str, time: Timestamp, amount: Decimal) -> Result<()> {
        let mut total = self.total(counter)?;
        if time.as_millisecond() > total.edge {
            total.add(amount)?;
        }
        self.put_note(counter, Topic::Counter, "", &total)
    }

    fn total(&self, counter: &str) -> Result<Total> {
        let total = self.note(counter, Topic::Counter, "")?;
        Ok(total.unwrap_or(Total { edge: i64::MIN, sum: Decimal::ZERO }))
    }
}

impl Total {
    fn add(&mut self, amount: Decimal) -> Result<()> {
        self.sum = self.sum.checked_add(amount).ok_or(Error::Overflow)?;
        Ok(())
    }
}
