//! Posts JSON to one URL.

use std::env;
use std::time::Instant;

use seamgate_http::{Client, Headers, Reply, Url};
use seamgate_policy::Given;

use super::MAX_OUTPUT_BYTES;
use crate::base::files;

const LATE: &str = "it did not answer in time";

/// The text itself. An error names only where it should be.
pub(crate) fn reveal(given: &Given) -> Result<String, String> {
    let (text, missing) = match given {
        Given::Text(text) => return Ok(text.clone()),
        Given::Variable(name) => (env::var(name).ok(), format!("the variable {name} is not set")),
        Given::File(path) => (
            files::read(path).map_err(|cause| format!("{path}: {cause}"))?,
            format!("the file {path} is missing or empty"),
        ),
    };
    let text = text.map(|own| own.trim_start_matches('\u{feff}').trim().to_owned());
    text.filter(|own| !own.is_empty()).ok_or(missing)
}

/// The reply, if its status is 2xx. The error is a clause, and never shows the URL's path.
pub(crate) fn post(
    url: &Given,
    given: &[(String, Given)],
    own: Headers,
    body: String,
    deadline: Instant,
) -> Result<Reply, String> {
    let url: Url = reveal(url)?.parse()?;
    let mut headers = own.with("content-type", "application/json");
    for (name, value) in given {
        headers.set(name, reveal(value)?);
    }
    let client = Client::new(url, Headers::default()).map_err(|error| error.to_string())?;
    match client.fetch("POST", "", headers, &body, deadline, MAX_OUTPUT_BYTES) {
        Ok(reply) if (200..300).contains(&reply.status) => Ok(reply),
        Ok(reply) => Err(format!("it answered with status {}", reply.status)),
        Err(cause) if Instant::now() < deadline => Err(cause.to_string()),
        Err(_) => Err(LATE.to_owned()),
    }
}
