//! What an action would use of a limit.

use rust_decimal::Decimal;

use super::Charge;
use crate::condition::Scope;
use crate::layer::Measure;
use crate::pattern::Subject;
use crate::{Fault, Level, Limit};

impl Limit {
    pub(super) fn charge(
        &self,
        level: Level,
        subject: &Subject<'_>,
        scope: &Scope<'_>,
    ) -> Result<Option<Charge<'_>>, Fault> {
        if self.selector.select(None, subject, scope)?.is_none() {
            return Ok(None);
        }
        let amount = match &self.measure {
            Measure::Calls => Some(Decimal::ONE),
            Measure::Cost => None,
            Measure::Sum(sum) => {
                let amount = sum.value(scope)?.decimal().map_err(|cause| sum.fault(&cause))?;
                Some(amount.max(Decimal::ZERO))
            }
        };
        let key = self.per.as_ref().map(|per| per.value(scope)).transpose()?;
        let key = key.map(|key| key.to_string()).unwrap_or_default();
        Ok(Some(Charge { limit: self, level, key, amount, is_watched: false }))
    }
}
