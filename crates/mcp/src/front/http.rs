//! Serving Streamable HTTP, with one thread for each connection.

use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::sync::Arc;
use std::time::Duration;

use seamgate::Options;
use seamgate_http::wire::{self, Body, Framing};
use seamgate_http::{Headers, JSON};
use serde_json::Value;

use super::admission::Listen;
use super::stream::Response;
use crate::gateway::Gateway;
use crate::http::{SESSION, routing};
use crate::message::{Flaw, MAX_BYTES, Message};
use crate::protocol::{
    self, HEADER_MISMATCH, INITIALIZE, INTERNAL_ERROR, INVALID_PARAMS, INVALID_REQUEST,
};
use crate::session::{Audience, Reply, Request, Session};
use crate::{Config, Error, spawn, warn};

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

/// Why a request gets no further.
enum Stop {
    Refused(u16, Box<Message>),
    Broken(io::Error),
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            ErrorKind::InvalidData => refusal(400, &error.to_string()),
            _ => Self::Broken(error),
        }
    }
}

fn refusal(status: u16, cause: &str) -> Stop {
    Stop::Refused(status, Message::error(&Value::Null, INVALID_REQUEST, cause).into())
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
    ready(address);
    loop {
        let served = listener.accept().and_then(|(socket, _)| {
            let front = Arc::clone(&front);
            if Arc::strong_count(&front) > MAX_CONNECTIONS {
                return tell(
                    &mut Response::new(&socket),
                    refusal(503, "too many connections are open"),
                );
            }
            spawn(move || drop(front.converse(&socket)))
        });
        if let Err(error) = served {
            warn(format_args!("a connection was not served: {error}"));
            std::thread::sleep(Duration::from_millis(50));
        }
    }
}

impl Front {
    fn converse(&self, socket: &TcpStream) -> io::Result<()> {
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(SOCKET_TIME))?;
        socket.set_write_timeout(Some(SOCKET_TIME))?;
        let mut input = BufReader::new(socket);
        loop {
            let mut response = Response::new(socket);
            let (request, body) = match self.read(&mut input) {
                Ok(read) => read,
                Err(stop) => return turn_away(response, stop),
            };
            self.respond(&request, body, &mut response)
                .or_else(|stop| tell(&mut response, stop))?;
            if request.headers.closes() {
                return Ok(());
            }
        }
    }

    fn read(&self, input: &mut BufReader<&TcpStream>) -> Result<(wire::Request, Vec<u8>), Stop> {
        let request = wire::request(input)?;
        let oversized = || refusal(413, &Flaw::oversized(&[]).cause);
        let framing = Framing::of(&request.headers, Framing::Length(0))?;
        if let Some((status, cause)) = self.listen.objection(&request.headers, self.on_loopback) {
            return Err(refusal(status, cause));
        } else if matches!(framing, Framing::Length(length) if length > MAX_BYTES as u64) {
            return Err(oversized());
        } else if request.headers.get("expect").is_some() {
            input.get_mut().write_all(b"HTTP/1.1 100 Continue\r\n\r\n")?;
        }
        let body = Body { input, framing }.whole(crate::message::MAX_BYTES)?;
        if body.len() > MAX_BYTES { Err(oversized()) } else { Ok((request, body)) }
    }

    fn respond(
        &self,
        request: &wire::Request,
        body: Vec<u8>,
        response: &mut Response<'_>,
    ) -> Result<(), Stop> {
        let named = request.headers.get(SESSION).map(|id| self.gateway.session(id));
        let path = request.path.split('?').next().unwrap_or_default();
        match (request.method.as_str(), named) {
            _ if !PATHS.contains(&path) => Err(refusal(404, "the gateway is at /mcp")),
            ("POST", _) if !request.headers.is_type(JSON) => {
                Err(refusal(415, "the Content-Type must be application/json"))
            }
            ("POST", named) => {
                let (session, message) = self.understand(&request.headers, body, named)?;
                post(&session, message, &request.headers, response)
            }
            ("GET", Some(Some(session))) => {
                let (reply, messages) = Reply::channel();
                let stream = session.open_standing(reply);
                let relayed =
                    response.chunk(": open\n\n", false).and_then(|()| response.relay(&messages));
                session.close_standing(stream);
                Ok(relayed?)
            }
            ("DELETE", Some(Some(session))) => {
                session.close("the client ended the session");
                Ok(response.whole(200, "")?)
            }
            ("GET" | "DELETE", Some(None)) => Err(unknown_session()),
            _ => {
                response.headers.set("allow", "POST");
                Err(refusal(405, "without a session, only POST is accepted"))
            }
        }
    }

    /// The message in `body`, if its headers agree, and the session that it is for.
    fn understand(
        &self,
        headers: &Headers,
        body: Vec<u8>,
        named: Option<Option<Arc<Session>>>,
    ) -> Result<(Arc<Session>, Message), Stop> {
        let message = Message::parse(body).map_err(|flaw| {
            let session = named.as_ref().and_then(Option::as_ref);
            let plain = || Message::error(&flaw.id, flaw.code, &flaw.cause);
            Stop::Refused(400, session.map_or_else(plain, |session| session.misheard(&flaw)).into())
        })?;
        let error = |status, code, cause: &str| {
            Stop::Refused(status, Message::error(message.id(), code, cause).into())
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

fn unknown_session() -> Stop {
    refusal(404, "there is no such session; initialize again")
}

fn post(
    session: &Arc<Session>,
    message: Message,
    given: &Headers,
    response: &mut Response<'_>,
) -> Result<(), Stop> {
    // Nothing else goes on: least of all the gateway's own token.
    let mut headers = given.clone();
    headers.0.retain(|own| own.0.starts_with("mcp-") && own.0 != SESSION);
    if !message.is_request() {
        let heard = session.hear(message, headers);
        heard
            .map_err(|own| refusal(if own.status < 400 { 502 } else { own.status }, &own.cause))?;
        return Ok(response.whole(202, "")?);
    }
    let is_modern = message.is_modern();
    if message.method() == INITIALIZE && !is_modern {
        response.headers.set(SESSION, &session.id);
    }
    let (reply, messages) = Reply::channel();
    let serial = session.request(Request::new(message, Some(headers), reply));
    let relayed = response.relay(&messages);
    drop(messages);
    // Only in the modern era does leaving mean cancelling.
    if relayed.is_err() && is_modern {
        session.cancel(serial);
    }
    Ok(relayed?)
}

fn tell(response: &mut Response<'_>, stop: Stop) -> io::Result<()> {
    match stop {
        Stop::Refused(status, error) => {
            if status == 401 {
                response.headers.set("www-authenticate", "Bearer");
            }
            response.whole(status, &error.text)
        }
        Stop::Broken(error) => Err(error),
    }
}

/// Refuses a request whose end is unknown, and so ends the connection.
fn turn_away(mut response: Response<'_>, stop: Stop) -> io::Result<()> {
    response.headers.set("connection", "close");
    tell(&mut response, stop)?;
    response.socket.shutdown(Shutdown::Write)?;
    response.socket.set_read_timeout(Some(DISCARD_TIME))?;
    io::copy(&mut response.socket.take(4 * MAX_BYTES as u64), &mut io::sink()).map(drop)
}
