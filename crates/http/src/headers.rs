//! Header fields.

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

    /// Whether the connection ends with this message.
    pub fn closes(&self) -> bool {
        self.get("connection").is_some_and(|own| own.eq_ignore_ascii_case("close"))
    }

    /// The name of a field that could not be written as one.
    pub(crate) fn unwritable(&self) -> Option<&str> {
        let breaks = |value: &str| value.contains(['\r', '\n', '\0']);
        self.0.iter().find(|own| !is_field_name(&own.0) || breaks(&own.1)).map(|own| &*own.0)
    }

    /// A message's head: `first`, these fields, and the empty line.
    pub fn head(&self, first: &str) -> String {
        let fields = self.0.iter().flat_map(|(name, value)| [name, ": ", value, "\r\n"]);
        [first, "\r\n"].into_iter().chain(fields).chain(["\r\n"]).collect()
    }
}

/// Whether `name` can be the name of a header field.
pub fn is_field_name(name: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c);
    !name.is_empty() && name.chars().all(is_allowed)
}
