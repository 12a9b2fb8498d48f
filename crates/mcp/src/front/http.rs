//! Serving Streamable HTTP.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use hyper::header::{ALLOW, CONNECTION, WWW_AUTHENTICATE};
use hyper::http::request::Parts;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use seamgate::Options;
use seamgate_http::{Headers, JSON};
use serde_json::Value;
use tokio::io::{self, AsyncReadExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_io_timeout::TimeoutStream;

use super::admission::Listen;
use super::stream::{Relay, Response, whole, with};
use crate::gateway::Gateway;
use crate::http::{SESSION, routing};
use crate::message::{Flaw, MAX_BYTES, Message};
use crate::protocol::{
    self, HEADER_MISMATCH, INITIALIZE, INTERNAL_ERROR, INVALID_PARAMS, INVALID_REQUEST,
};
use crate::session::{Audience, Reply, Request, Session};
use crate::{Config, Error, warn};

const MAX_CONNECTIONS: usize = 1024;
/// How long a client may be silent in or between requests, or leave a response unread.
const SOCKET_TIME: Duration = Duration::from_secs(120);
/// How long a refused request's body is still read, so that its sender sees the refusal.
const DISCARD_TIME: Duration = Duration::from_secs(1);
const PATHS: [&str; 3] = ["/mcp", "/mcp/", "/"];

struct Front {
    gateway: Arc<Gateway>,
    listen: Listen,
    on_loopback: bool,
}

/// The status and the error with which a request gets no further.
struct Refusal(u16, String);

fn refusal(status: u16, cause: &str) -> Refusal {
    Refusal(status, Message::error(&Value::Null, INVALID_REQUEST, cause).text)
}

impl From<Refusal> for Response {
    fn from(Refusal(status, error): Refusal) -> Self {
        let response = whole(status, error);
        match status {
            401 => with(response, WWW_AUTHENTICATE, "Bearer"),
            405 => with(response, ALLOW, "POST"),
            _ => response,
        }
    }
}

enum Answer {
    Ready(Response),
    /// With the id of the session that the request opened.
    Awaited(Relay, Option<String>),
}

/// Serves clients until the process is stopped. `ready` is told the address.
pub fn serve_http(
    mut config: Config,
    options: Options,
    listen: Listen,
    ready: impl FnOnce(SocketAddr),
) -> Result<(), Error> {
    let listener = listen.bind()?;
    let address = listener.local_addr()?;
    let on_loopback = address.ip().is_loopback();
    // Someone on another machine is not this one's user.
    config.elicits &= on_loopback;
    let front = Arc::new(Front { gateway: Gateway::start(config, options)?, listen, on_loopback });
    // A request that blocks keeps its thread, and another takes over the sockets.
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    runtime.worker_threads(1).max_blocking_threads(MAX_CONNECTIONS).enable_all();
    listener.set_nonblocking(true)?;
    runtime.build()?.block_on(async {
        let listener = TcpListener::from_std(listener)?;
        ready(address);
        loop {
            match listener.accept().await {
                Ok((socket, _)) => drop(tokio::spawn(Arc::clone(&front).converse(socket))),
                Err(error) => {
                    warn(format_args!("a connection was not served: {error}"));
                    sleep(Duration::from_millis(50)).await;
                }
            }
        }
    })
}

impl Front {
    async fn converse(self: Arc<Self>, socket: TcpStream) -> io::Result<u64> {
        let (front, is_full) = (&self, Arc::strong_count(&self) > MAX_CONNECTIONS);
        socket.set_nodelay(true)?;
        let mut socket = pin!(TimeoutStream::new(socket));
        socket.as_mut().set_write_timeout_pinned(Some(SOCKET_TIME));
        let service = service_fn(|request| async move {
            Ok::<_, Infallible>(front.serve(request, is_full).await)
        });
        let mut builder = http1::Builder::new();
        builder.timer(TokioTimer::new());
        builder.header_read_timeout(if is_full { DISCARD_TIME } else { SOCKET_TIME });
        let served = builder.serve_connection(TokioIo::new(socket.as_mut()), service).await;
        served.map_err(io::Error::other)?;
        socket.as_mut().set_read_timeout_pinned(Some(DISCARD_TIME));
        io::copy(&mut socket.take(4 * MAX_BYTES as u64), &mut io::sink()).await
    }

    async fn serve(&self, request: hyper::Request<Incoming>, is_full: bool) -> Response {
        let (head, body) = request.into_parts();
        let (headers, body) = match self.read(&head, body, is_full).await {
            Ok(read) => read,
            Err(refusal) => return with(refusal.into(), CONNECTION, "close"),
        };
        match tokio::task::block_in_place(|| self.respond(&head, headers, body)) {
            Ok(Answer::Ready(response)) => response,
            Ok(Answer::Awaited(relay, opened)) => {
                let mut response = relay.respond().await;
                if let Some(id) = opened.and_then(|own| own.try_into().ok()) {
                    response.headers_mut().insert(SESSION, id);
                }
                response
            }
            Err(refusal) => refusal.into(),
        }
    }

    async fn read(
        &self,
        head: &Parts,
        mut body: Incoming,
        is_full: bool,
    ) -> Result<(Headers, Vec<u8>), Refusal> {
        let (headers, mut bytes) = (Headers::from(&head.headers), Vec::new());
        let is_single = |name: &str| name.starts_with("mcp-") || ["host", "origin"].contains(&name);
        let is_twice = |name: &str| head.headers.get_all(name).iter().nth(1).is_some();
        if is_full {
            return Err(refusal(503, "too many connections are open"));
        } else if let Some(own) = headers.0.iter().find(|own| is_single(&own.0) && is_twice(&own.0))
        {
            return Err(refusal(400, &format!("the header {} appears twice", own.0)));
        } else if let Some((status, cause)) = self.listen.objection(&headers, self.on_loopback) {
            return Err(refusal(status, cause));
        }
        while body.size_hint().lower().saturating_add(bytes.len() as u64) <= MAX_BYTES as u64 {
            match timeout(SOCKET_TIME, body.frame()).await {
                Ok(None) => return Ok((headers, bytes)),
                Ok(Some(Ok(frame))) => {
                    bytes.extend_from_slice(&frame.into_data().unwrap_or_default())
                }
                Ok(Some(Err(_))) => {
                    return Err(refusal(400, "the body is cut short, or badly chunked"));
                }
                Err(_) => return Err(refusal(408, "the rest of the body did not come")),
            }
        }
        Err(refusal(413, &Flaw::oversized(&[]).cause))
    }

    fn respond(&self, head: &Parts, headers: Headers, body: Vec<u8>) -> Result<Answer, Refusal> {
        let named = headers.get(SESSION).map(|id| self.gateway.session(id));
        match (head.method.as_str(), named) {
            _ if !PATHS.contains(&head.uri.path()) => Err(refusal(404, "the gateway is at /mcp")),
            ("POST", _) if !headers.is_type(JSON) => {
                Err(refusal(415, "the Content-Type must be application/json"))
            }
            ("POST", named) => {
                let (session, message) = self.understand(&headers, body, named)?;
                post(session, message, headers)
            }
            ("GET", Some(Some(session))) => {
                let (reply, messages) = Reply::channel();
                let stream = session.open_standing(reply);
                let close = Box::new(move || session.close_standing(stream));
                Ok(Answer::Ready(Relay { messages, on_leaving: Some(close) }.stream(Err("open"))))
            }
            ("DELETE", Some(Some(session))) => {
                session.close("the client ended the session");
                Ok(Answer::Ready(whole(200, String::new())))
            }
            ("GET" | "DELETE", Some(None)) => Err(unknown_session()),
            _ => Err(refusal(405, "without a session, only POST is accepted")),
        }
    }

    /// The message in `body`, if its headers agree, and the session that it is for.
    fn understand(
        &self,
        headers: &Headers,
        body: Vec<u8>,
        named: Option<Option<Arc<Session>>>,
    ) -> Result<(Arc<Session>, Message), Refusal> {
        let message = Message::parse(body).map_err(|flaw| {
            let session = named.as_ref().and_then(Option::as_ref);
            let plain = || Message::error(&flaw.id, flaw.code, &flaw.cause);
            Refusal(400, session.map_or_else(plain, |session| session.misheard(&flaw)).text)
        })?;
        let error = |status, code, cause: &str| {
            Refusal(status, Message::error(message.id(), code, cause).text)
        };
        let (is_modern, is_opening) = (message.is_modern(), message.method() == INITIALIZE);
        let claims_modern =
            headers.get(routing::VERSION).is_some_and(|own| own >= protocol::FIRST_MODERN_VERSION);
        if claims_modern && !is_modern && !is_opening && message.is_request() {
            let cause = format!("this version needs {} in `_meta`", protocol::VERSION_KEY);
            return Err(error(400, INVALID_PARAMS, &cause));
        }
        routing::check(headers, &routing::of_envelope(&message), is_modern && message.is_request())
            .map_err(|cause| error(400, HEADER_MISMATCH, &cause))?;
        let session = match named {
            _ if is_opening && !is_modern && message.is_request() => {
                self.gateway.open(Audience::One)
            }
            Some(named) if !is_modern => Ok(named.ok_or_else(unknown_session)?),
            _ => self.gateway.open(Audience::Shared),
        };
        Ok((session.map_err(|cause| error(503, INTERNAL_ERROR, &cause))?, message))
    }
}

fn unknown_session() -> Refusal {
    refusal(404, "there is no such session; initialize again")
}

fn post(session: Arc<Session>, message: Message, mut headers: Headers) -> Result<Answer, Refusal> {
    // Nothing else goes on: least of all the gateway's own token.
    headers.0.retain(|own| own.0.starts_with("mcp-") && own.0 != SESSION);
    if !message.is_request() {
        let heard = session.hear(message, headers);
        heard
            .map_err(|own| refusal(if own.status < 400 { 502 } else { own.status }, &own.cause))?;
        return Ok(Answer::Ready(whole(202, String::new())));
    }
    let is_modern = message.is_modern();
    let opened = (message.method() == INITIALIZE && !is_modern).then(|| session.id.clone());
    let (reply, messages) = Reply::channel();
    let serial = session.request(Request::new(message, Some(headers), reply));
    // Only in the modern era does leaving mean cancelling.
    let cancel = Box::new(move || {
        if is_modern {
            session.cancel(serial);
        }
    });
    Ok(Answer::Awaited(Relay { messages, on_leaving: Some(cancel) }, opened))
}
