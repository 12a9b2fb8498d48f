//! One attempt at one message.

use std::cell::OnceCell;
use std::time::Instant;
use std::{env, fs, io};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ring::hmac;
use seamgate_http::{Headers, encoded};
use seamgate_policy::{Given, Receiver, Target};
use serde_json::Value;

use super::outbox::{Entry, Lane};
use super::{MARK, chat, transcript};
use crate::base::{digest, files};
use crate::outside::{self, Job};
use crate::vocabulary::Options;

/// Standard Webhooks writes a key as this, and then base64.
const SECRET_PREFIX: &str = "whsec_";
const SECRET_FILE: &str = "webhook-secret";

/// A message that is leased, with all that it takes to deliver it.
pub(super) struct Parcel {
    pub lane: Lane,
    pub entry: Entry,
    pub body: Value,
    /// The console's URL.
    pub console: Option<String>,
}

impl Parcel {
    /// `known` keeps the state folder's secret. The error is a clause that says what went wrong.
    pub(super) fn deliver(
        &self,
        options: &Options,
        known: &OnceCell<String>,
    ) -> Result<(), String> {
        let receiver = &self.lane.receiver;
        let deadline = Instant::now() + receiver.timeout.duration();
        let text = self.text(options);
        match &receiver.target {
            Target::Run(program) => {
                let (input, lingering) = (text + "\n", receiver.timeout.duration());
                let job = Job { program, input: input.as_bytes(), deadline, lingering, mark: MARK };
                let ended = job.run()?;
                if ended.status.success() { Ok(()) } else { Err(ended.failure()) }
            }
            Target::Url { url, headers } => {
                let secret = match (&receiver.secret, known.get()) {
                    (Some(secret), _) => outside::reveal(secret)?,
                    (None, Some(own)) => own.clone(),
                    (None, None) => {
                        own_secret(options).inspect(|own| drop(known.set(own.clone())))?
                    }
                };
                let (id, time) = (&self.entry.id, (options.clock)().as_second().to_string());
                let signed = Headers::default()
                    .with("webhook-id", id)
                    .with("webhook-signature", signature(&secret, id, &time, &text)?)
                    .with("webhook-timestamp", time);
                outside::post(url, headers, signed, text, deadline).map(drop)
            }
        }
    }

    fn text(&self, options: &Options) -> String {
        let mut body = self.body.clone();
        let page = |list: &str, id: &Value| {
            let id = id.as_str().filter(|id| !id.is_empty())?;
            Some(format!("{}/#/{list}/{}", self.console.as_ref()?, encoded(id)))
        };
        body["link"] =
            page("tickets", &body["ticket"]).or_else(|| page("runs", &body["run"])).into();
        if self.lane.receiver.is_chat {
            return chat::message(&body).to_string();
        }
        let event = body["event"].as_str().unwrap_or_default();
        if event == "before_compact" {
            transcript::attach(options, &self.entry, self.lane.runs_a_program(), &mut body);
        } else if event.starts_with("ticket_") || event == "run_suspended" {
            // Most chats show this field, and pass over the others.
            body["text"] = chat::text(&body).into();
        }
        body.to_string()
    }
}

/// Whether the receiver needs a variable that this process does not have, and another may.
pub(super) fn lacks_variable(receiver: &Receiver) -> bool {
    let Target::Url { url, headers } = &receiver.target else { return false };
    let mut needed = headers.iter().map(|own| &own.1).chain([url]).chain(&receiver.secret);
    needed.any(|given| matches!(given, Given::Variable(name) if env::var_os(name).is_none()))
}

/// A secret without the prefix is the key as it stands.
fn signature(secret: &str, id: &str, time: &str, body: &str) -> Result<String, String> {
    let key = match secret.strip_prefix(SECRET_PREFIX) {
        Some(key) => STANDARD.decode(key).map_err(|_| "the secret is not base64 after `whsec_`")?,
        None => secret.into(),
    };
    let key = hmac::Key::new(hmac::HMAC_SHA256, &key);
    let signature = hmac::sign(&key, format!("{id}.{time}.{body}").as_bytes());
    Ok(format!("v1,{}", STANDARD.encode(signature)))
}

/// The state folder's own secret, which is made when it is first needed.
fn own_secret(options: &Options) -> Result<String, String> {
    let file = options.state.join(SECRET_FILE);
    let make = || {
        let mut key = [0; 32];
        getrandom::fill(&mut key).map_err(|error| io::Error::other(error.to_string()))?;
        let draft = file.with_extension(digest::fresh_id("", 8)?);
        let text = format!("{SECRET_PREFIX}{}\n", STANDARD.encode(key));
        files::replace(&draft, text.as_bytes(), true)?;
        // Of two couriers that make one at once, only the first one's link succeeds.
        drop(fs::hard_link(&draft, &file));
        fs::remove_file(draft)
    };
    if !file.exists() {
        make().map_err(|error: io::Error| format!("{}: {error}", file.display()))?;
    }
    outside::reveal(&Given::File(options.absolute(file)))
}
