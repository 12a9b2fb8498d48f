//! HTTP responses: one message as JSON, several as a stream of events.

use std::convert::Infallible;
use std::time::Duration;

use futures_util::stream::unfold;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::StatusCode;
use hyper::body::{Bytes, Frame};
use hyper::header::{CACHE_CONTROL, CONTENT_TYPE, HeaderName, HeaderValue};
use seamgate_http::JSON;
use tokio::sync::mpsc::Receiver;
use tokio::time::timeout;

use crate::http::EVENT_STREAM;
use crate::session::Outgoing;
use crate::spawn;

/// Clients and proxies give up on a response that is silent for much longer.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

pub(super) type Response = hyper::Response<UnsyncBoxBody<Bytes, Infallible>>;

pub(super) fn with(mut response: Response, name: HeaderName, value: &'static str) -> Response {
    response.headers_mut().insert(name, HeaderValue::from_static(value));
    response
}

pub(super) fn whole(status: u16, body: String) -> Response {
    let is_empty = body.is_empty();
    let mut response = Response::new(Full::from(body).boxed_unsync());
    *response.status_mut() = StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_GATEWAY);
    if is_empty { response } else { with(response, CONTENT_TYPE, JSON) }
}

/// The messages for one response, until the answer, or until no more can come.
pub(super) struct Relay {
    pub messages: Receiver<Outgoing>,
    /// What happens if the client goes before the end.
    pub on_leaving: Option<Box<dyn FnOnce() + Send>>,
}

impl Relay {
    pub async fn respond(mut self) -> Response {
        match self.next().await {
            Ok(Outgoing { text, status: Some(status) }) => whole(status, text),
            first => self.stream(first),
        }
    }

    /// A stream that begins with `first`: a message, or else a comment.
    pub fn stream(self, first: Result<Outgoing, &'static str>) -> Response {
        let events = unfold((self, Some(first)), |(mut relay, first)| async move {
            let next = match first {
                Some(first) => first,
                None if relay.on_leaving.is_none() => return None,
                None => relay.next().await,
            };
            let text = match next {
                Ok(message) => format!("event: message\ndata: {}\n\n", message.text),
                Err(comment) => format!(": {comment}\n\n"),
            };
            Some((Ok(Frame::data(Bytes::from(text))), (relay, None)))
        });
        let response = Response::new(StreamBody::new(events).boxed_unsync());
        with(with(response, CONTENT_TYPE, EVENT_STREAM), CACHE_CONTROL, "no-cache")
    }

    async fn next(&mut self) -> Result<Outgoing, &'static str> {
        let next = timeout(KEEP_ALIVE, self.messages.recv()).await.or(Err("waiting"))?;
        if next.as_ref().is_none_or(|own| own.status.is_some()) {
            self.on_leaving = None;
        }
        next.ok_or("end")
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        // It may wait for a lock, which the runtime's thread must not.
        drop(self.on_leaving.take().map(spawn));
    }
}
