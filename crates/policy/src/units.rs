//! Lengths of time, sizes and exact numbers.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

const UNITS: [(&str, u64); 6] = [
    ("w", 604_800_000),
    ("d", 86_400_000),
    ("h", 3_600_000),
    ("m", 60_000),
    ("s", 1000),
    ("ms", 1),
];
/// Longer names for those units, in the singular.
const SPELT_OUT: [(&str, &[&str]); 6] = [
    ("w", &["wk", "week"]),
    ("d", &["day"]),
    ("h", &["hr", "hour"]),
    ("m", &["min", "minute"]),
    ("s", &["sec", "second"]),
    ("ms", &["msec", "millisecond"]),
];
const CENTURY_MS: u64 = 100 * 365 * 86_400_000;

/// A length of time, written as `500ms`, `2s`, `10m`, `1h30m`, `7d` or `2w`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Period(u64);

impl Period {
    /// This many seconds.
    pub const fn seconds(seconds: u64) -> Self {
        Self(seconds * 1000)
    }

    /// In milliseconds.
    pub fn millis(self) -> i64 {
        self.0.cast_signed()
    }

    /// As a standard duration.
    pub fn duration(self) -> Duration {
        Duration::from_millis(self.0)
    }
}

impl FromStr for Period {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let malformed = || format!("`{text}` is not a length of time such as 2s, 10m, 24h or 7d");
        let mut rest = text.trim();
        let mut total = 0.0;
        while !rest.is_empty() {
            let (number, tail) = rest.split_at(rest.find(char::is_alphabetic).unwrap_or(0));
            let end = tail.find(|c: char| !c.is_alphabetic()).unwrap_or(tail.len());
            let (unit, tail) = tail.split_at(end);
            let number = number.trim().parse::<f64>().ok().filter(|number| *number >= 0.0);
            if unit == "M" && total == 0.0 && tail.is_empty() {
                return Err(format!(
                    "`{text}` may mean minutes or months; write `m`, or days as `d`"
                ));
            }
            let unit = unit.to_lowercase();
            let singular = unit.strip_suffix('s').unwrap_or(&unit);
            let short = SPELT_OUT.iter().find(|own| own.1.contains(&singular));
            let unit = UNITS.iter().find(|(name, _)| *name == short.map_or(&*unit, |own| own.0));
            let (number, (_, millis)) = number.zip(unit).ok_or_else(malformed)?;
            total += number * *millis as f64;
            rest = tail;
        }
        match total.round() as u64 {
            millis @ 1..=CENTURY_MS => Ok(Self(millis)),
            _ => Err(format!("`{text}` must lie between 1ms and 100 years")),
        }
    }
}

impl TryFrom<String> for Period {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Period> for String {
    fn from(period: Period) -> Self {
        period.to_string()
    }
}

impl fmt::Display for Period {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let whole = UNITS.into_iter().skip(1).find(|(_, millis)| self.0.is_multiple_of(*millis));
        let (unit, millis) = whole.unwrap_or(("ms", 1));
        write!(formatter, "{}{unit}", self.0 / millis)
    }
}

impl schemars::JsonSchema for Period {
    fn schema_name() -> Cow<'static, str> {
        "Period".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({
            "description": "A length of time, such as 2s, 10m, 24h or 7d.",
            "type": "string",
            "pattern": "^( *[0-9.]+ *(ms|[smhdw]))+$",
        })
    }
}

/// A number of bytes, written as `500KB`, `100MB` or `2GB`. Each unit is 1,024 of the one before.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Size(pub u64);

const SIZE_UNITS: [&str; 5] = ["", "K", "M", "G", "T"];

impl TryFrom<String> for Size {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let upper = text.trim().to_uppercase();
        let (number, unit) = upper.split_at(upper.find(char::is_alphabetic).unwrap_or(0));
        let unit = unit.strip_suffix("IB").or(unit.strip_suffix('B')).unwrap_or(unit);
        let power = SIZE_UNITS.iter().position(|own| *own == unit);
        let number = number.trim().parse::<f64>().ok();
        let bytes = number.zip(power).map(|(number, power)| number * (1u64 << (10 * power)) as f64);
        let bytes = bytes.filter(|own| (1.0..1e18).contains(own)).map(|own| Self(own as u64));
        bytes.ok_or_else(|| format!("`{text}` is not a size such as 500KB, 100MB or 2GB"))
    }
}

impl From<Size> for String {
    fn from(size: Size) -> Self {
        size.to_string()
    }
}

impl fmt::Display for Size {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let power = (self.0.trailing_zeros() as usize / 10).min(SIZE_UNITS.len() - 1);
        write!(formatter, "{}{}B", self.0 >> (10 * power), SIZE_UNITS[power])
    }
}

impl schemars::JsonSchema for Size {
    fn schema_name() -> Cow<'static, str> {
        "Size".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({
            "description": "A size, such as 500KB, 100MB or 2GB.",
            "type": "string",
            "pattern": "^[0-9.]+ *([KMGT]i?)?B$",
        })
    }
}

/// The decimal that a JSON number was written as, to at most 28 places.
pub fn decimal(number: &serde_json::Number) -> Result<Decimal, String> {
    exact_decimal(number)
        .or_else(|| Decimal::from_str(&number.as_f64()?.to_string()).ok())
        .ok_or_else(|| format!("{number} is too large to be handled exactly"))
}

/// The decimal that a JSON number was written as, unless it is too large or too fine for one.
pub(crate) fn exact_decimal(number: &serde_json::Number) -> Option<Decimal> {
    let whole = number.as_i64().map(Decimal::from).or_else(|| number.as_u64().map(Decimal::from));
    // A float prints as the shortest text that reads back the same, so 0.1 stays 0.1. Of two that
    // are as short, JSON's printer picks the one that other languages do, but it writes exponents.
    whole.or_else(|| {
        let text = Some(number.to_string()).filter(|text| !text.contains('e'));
        let text = text.or_else(|| Some(number.as_f64()?.to_string()))?;
        Decimal::from_str_exact(&text).ok().map(|own| own.normalize())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_read_as_people_write_them() {
        let size = |text: &str| Size::try_from(text.to_owned()).map(|own| own.to_string());
        for (text, shown) in
            [("100MB", "100MB"), ("1.5 gb", "1536MB"), ("2GiB", "2GB"), ("4k", "4KB")]
        {
            assert_eq!(size(text).unwrap(), shown);
        }
        for text in ["", "5", "MB", "-1MB", "0B", "3 bushels"] {
            assert!(size(text).is_err(), "{text}");
        }
    }

    #[test]
    fn periods_read_as_people_write_them() {
        for (text, millis) in [
            ("500ms", 500),
            ("1.5s", 1500),
            ("1h30m", 5_400_000),
            ("2 S", 2000),
            ("7 Days", 604_800_000),
            ("1 hour 30 mins", 5_400_000),
            ("1H30M", 5_400_000),
        ] {
            assert_eq!(text.parse::<Period>().unwrap().millis(), millis, "{text}");
        }
        for text in ["", "5", "s", "-1s", "0s", "3 parsecs", "9999999d", "1M", "1 month"] {
            assert!(text.parse::<Period>().is_err(), "{text}");
        }
    }
}
