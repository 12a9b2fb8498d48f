//! The client's side: standard input and output, or Streamable HTTP.

mod admission;
mod http;
mod stream;

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use seamgate::Options;
use seamgate_http::Headers;
use serde_json::json;

pub use self::admission::{Listen, TOKEN_VARIABLE};
pub use self::http::serve_http;
use crate::gateway::Gateway;
use crate::message::Message;
use crate::protocol::{
    CAPABILITIES_KEY, FIRST_MODERN_VERSION, INITIALIZE, INITIALIZED, VERSION_KEY,
};
use crate::session::{Audience, Reply, Request, Session};
use crate::{Config, Error, lines, spawn, wait_until, warn};

/// How long requests may still take once the client's input has ended.
const DRAIN_TIME: Duration = Duration::from_secs(3);
/// How long a client is still told why, after its server has gone.
const LINGER_TIME: Duration = Duration::from_millis(300);
const LAST_LEGACY_VERSION: &str = "2025-11-25";

/// Serves the client on standard input and output, until it or the server ends.
pub fn serve_stdio(config: Config, options: Options) -> Result<(), Error> {
    let gateway = Gateway::start(config, options)?;
    let session = gateway.open(Audience::Parent).map_err(Error::Server)?;
    let (reader, (done, ended)) = (Arc::clone(&session), mpsc::channel());
    spawn(move || drop(done.send(read_client(&reader))))?;
    let input = loop {
        let has_ended = session.end().is_some();
        match ended.recv_timeout(LINGER_TIME) {
            Err(RecvTimeoutError::Timeout) if has_ended => break Ok(()),
            Err(RecvTimeoutError::Timeout) => {}
            input => break input.unwrap_or_else(|_| Err(io::Error::other("its reader panicked"))),
        }
    };
    wait_until(DRAIN_TIME, || !session.is_busy());
    let failure = session.end().map(str::to_owned);
    session.close("the client closed its end");
    input.map_err(|error| Error::Server(format!("the client was left: {error}")))?;
    failure.map_or(Ok(()), |cause| Err(Error::Server(cause)))
}

fn read_client(session: &Arc<Session>) -> io::Result<()> {
    lines::each(io::stdin(), |line, is_followed| {
        let message = line.and_then(Message::parse);
        if !message.as_ref().is_ok_and(Message::is_request) {
            session.judge_gathered();
        }
        match message {
            Ok(message) if message.is_request() => {
                let mut request = Request::new(message, None, Reply::Stdout);
                request.is_followed = is_followed;
                session.request(request);
            }
            Ok(message) => {
                session.hear(message, Headers::default()).unwrap_or_else(|own| warn(own.cause))
            }
            Err(flaw) => Reply::Stdout.answer(session.misheard(&flaw).text, 400),
        }
        if !is_followed {
            session.judge_gathered();
        }
        Ok(())
    })
}

/// Asks the server for its tools, which pins the new ones and notes how the others differ.
pub fn pin(config: Config, options: Options) -> Result<(), Error> {
    let session = Gateway::start(config, options)?.open(Audience::One).map_err(Error::Server)?;
    let client = json!({"name": "seamgate", "version": env!("CARGO_PKG_VERSION")});
    let opening =
        json!({"protocolVersion": LAST_LEGACY_VERSION, "capabilities": {}, "clientInfo": client});
    let params = if session.ask_server(INITIALIZE, opening, None).0.get("result").is_some() {
        let initialized = Message::new(json!({"jsonrpc": "2.0", "method": INITIALIZED}));
        session.hear(initialized, Headers::default()).unwrap_or_else(|own| warn(own.cause));
        json!({})
    } else {
        json!({"_meta": {VERSION_KEY: FIRST_MODERN_VERSION, CAPABILITIES_KEY: {}}})
    };
    let listed = session.list_tools(params, None, |_| ());
    session.close("the tools were listed");
    listed.map_err(|(answer, _)| {
        let cause = answer["error"]["message"].as_str().unwrap_or_default();
        Error::Server(format!(
            "the tools cannot be listed: {}",
            cause.trim_start_matches("seamgate: ")
        ))
    })
}
