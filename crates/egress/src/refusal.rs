//! The answers that the proxy gives itself.

use std::fmt::Display;

use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::Bytes;
use hyper::ext::ReasonPhrase;
use hyper::header::{CONTENT_TYPE, HeaderValue, WWW_AUTHENTICATE};
use hyper::{Response, StatusCode};
use seamgate::Verdict;

pub(crate) type Reply = Response<BoxBody<Bytes, hyper::Error>>;

/// How much of a reason stands in the status line.
const PHRASE_CHARACTERS: usize = 500;

/// Why a request goes no further.
#[derive(Debug)]
pub(crate) struct Refusal {
    pub status: StatusCode,
    pub reason: String,
}

impl Refusal {
    pub(crate) fn new(status: StatusCode, cause: impl Display) -> Self {
        Self { status, reason: format!("seamgate: {cause}.") }
    }

    pub(crate) fn malformed(cause: &str) -> Self {
        Self::new(StatusCode::BAD_REQUEST, cause)
    }

    pub(crate) fn unreachable(cause: impl Display) -> Self {
        Self::new(StatusCode::BAD_GATEWAY, cause)
    }

    /// Whatever `on_error` says, nothing leaves on a fault.
    pub(crate) fn of(verdict: &Verdict) -> Result<(), Self> {
        let reason = match &verdict.fault {
            None if verdict.passes() => return Ok(()),
            Some(fault) if verdict.passes() => Verdict::refusing(fault.clone()).reason,
            _ => verdict.reason.clone(),
        };
        Err(Self { status: StatusCode::FORBIDDEN, reason: reason.unwrap_or_default() })
    }

    pub(crate) fn reply(self) -> Reply {
        let mut reply = text(format!("{}\n", self.reason));
        *reply.status_mut() = self.status;
        let headers = reply.headers_mut();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("text/plain; charset=utf-8"));
        if self.status == StatusCode::UNAUTHORIZED {
            // git sends its password only once it is challenged.
            headers.insert(WWW_AUTHENTICATE, HeaderValue::from_static("Basic realm=\"seamgate\""));
        }
        // Of a refused CONNECT, clients show the status line at most.
        let printable = |own: char| if own.is_ascii_graphic() { own } else { ' ' };
        let phrase: String = self.reason.chars().take(PHRASE_CHARACTERS).map(printable).collect();
        if let Ok(phrase) = ReasonPhrase::try_from(phrase) {
            reply.extensions_mut().insert(phrase);
        }
        reply
    }
}

pub(crate) fn text(body: String) -> Reply {
    Response::new(Full::from(body).map_err(|never| match never {}).boxed())
}
