//! Header fields.

use ureq::http::{HeaderMap, HeaderName};

/// Header fields, with their names in lower case.
#[derive(Debug, Clone, Default)]
pub struct Headers(pub Vec<(String, String)>);

impl Headers {
    /// The first field of this name.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|own| own.0 == name).map(|own| own.1.as_str())
    }

    /// Replaces every field of this name.
    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.0.retain(|own| own.0 != name);
        self.0.push((name.to_owned(), value.into()));
    }

    /// Like [`Self::set`], for a chain of calls.
    #[must_use]
    pub fn with(mut self, name: &str, value: impl Into<String>) -> Self {
        self.set(name, value);
        self
    }

    /// Whether the body is of this media type.
    pub fn is_type(&self, wanted: &str) -> bool {
        let given = self.get("content-type").and_then(|own| own.split(';').next());
        given.is_some_and(|own| own.trim().eq_ignore_ascii_case(wanted))
    }
}

impl From<&HeaderMap> for Headers {
    fn from(fields: &HeaderMap) -> Self {
        let text = |value: &[u8]| String::from_utf8_lossy(value).into_owned();
        Self(
            fields.iter().map(|(name, value)| (name.to_string(), text(value.as_bytes()))).collect(),
        )
    }
}

/// Whether `name` can be the name of a header field.
pub fn is_field_name(name: &str) -> bool {
    HeaderName::try_from(name).is_ok()
}
