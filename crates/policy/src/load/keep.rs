//! The `keep` key as it is written.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, Deserializer, MapAccess, Visitor};

use super::Source;
use super::any_case::AnyCase;
use super::problem::Problem;
use super::syntax::Texts;
use crate::keep::{Keep, OnLoss};
use crate::{Period, Size};

/// How files are kept, so that an action can be undone.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct KeepEntry {
    /// For how long an action can be undone; seven days, unless set.
    #[serde(rename = "for")]
    period: Option<Period>,
    /// The largest file that is copied; 100MB, unless set.
    max_file: Option<Size>,
    /// The most that copies take, after which the oldest go; 2GB, unless set.
    max_total: Option<Size>,
    /// Globs, from the project's root, of what is not copied.
    skip: Texts,
    /// What happens to an action that is seen to lose something.
    on_loss: Option<OnLoss>,
}

/// `true`, `false`, or the settings.
#[derive(Debug, Default)]
pub(crate) struct KeepKey(Option<bool>, KeepEntry);

impl KeepKey {
    /// A file's own settings win over those of the files that it includes.
    pub(super) fn add_to(&self, keep: &mut Keep, source: &Source) -> Result<(), Problem> {
        let Self(is_on, entry) = self;
        for glob in &entry.skip.0 {
            let plain = glob.trim().trim_start_matches("./").trim_end_matches('/');
            if plain.is_empty() || plain.starts_with(['~', '!']) || plain.starts_with("..") {
                let why = "`skip` takes globs from the project's root, such as datasets/**";
                return Err(source.problem(glob.position, why));
            }
            // As in an ignore file, a bare name matches at any depth.
            let anywhere = if glob.trim_end_matches('/').contains('/') { "" } else { "**/" };
            keep.skip.push(format!("{anywhere}{}", plain.trim_start_matches('/')));
        }
        keep.is_on = keep.is_on.or(*is_on);
        keep.period = keep.period.or(entry.period);
        keep.max_file = keep.max_file.or(entry.max_file);
        keep.max_total = keep.max_total.or(entry.max_total);
        keep.on_loss = keep.on_loss.or(entry.on_loss);
        Ok(())
    }
}

impl<'de> Deserialize<'de> for KeepKey {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl<'de> Visitor<'de> for KeepKey {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("true, false, or settings such as {for: 7d}")
    }

    fn visit_bool<E: de::Error>(self, is_on: bool) -> Result<Self, E> {
        Ok(Self(Some(is_on), self.1))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self, E> {
        match text.trim().to_lowercase().as_str() {
            "true" | "on" | "yes" => self.visit_bool(true),
            "false" | "off" | "no" => self.visit_bool(false),
            _ => Err(E::invalid_value(de::Unexpected::Str(text), &self)),
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self, A::Error> {
        let entry = KeepEntry::deserialize(AnyCase::new(MapAccessDeserializer::new(map)))?;
        Ok(Self(None, entry))
    }
}

impl JsonSchema for KeepKey {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "KeepKey".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [{"type": "boolean"}, generator.subschema_for::<KeepEntry>()]})
    }
}
