//! Posts JSON to one URL.

use std::sync::mpsc;
use std::time::Instant;
use std::{env, thread};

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
    let mut headers = own.with("content-type", "application/json").with("user-agent", "seamgate");
    for (name, value) in given {
        headers.set(name, reveal(value)?);
    }
    // Looking a name up keeps no deadline, so this thread only waits for another.
    let (sender, answered) = mpsc::channel();
    let request = move || {
        let client = Client::new(url, Headers::default()).map_err(|error| error.to_string())?;
        let reply = client.fetch("POST", "", headers, &body, deadline, MAX_OUTPUT_BYTES);
        reply.map_err(|error| error.to_string())
    };
    let started = thread::Builder::new().spawn(move || sender.send(request()).is_ok());
    started.map_err(|error| error.to_string())?;
    match answered.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
        Ok(Ok(reply)) if (200..300).contains(&reply.status) => Ok(reply),
        Ok(Ok(reply)) => Err(format!("it answered with status {}", reply.status)),
        Ok(Err(cause)) if Instant::now() < deadline => Err(cause),
        _ => Err(LATE.to_owned()),
    }
}
