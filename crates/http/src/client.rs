//! Requests to one server, over connections that are kept.

use std::io::{self, ErrorKind, Read};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use ureq::config::Config;
use ureq::http::{HeaderName, HeaderValue, Request};
use ureq::{Agent, BodyReader, Error};

use crate::line::Dialer;
use crate::names::Names;
use crate::{Headers, Line, Proxy, Url, lock, tls};

/// Servers close a connection that has been idle for about five seconds. Nothing is ever resent,
/// so a connection is given up well before that.
const IDLE_TIME: Duration = Duration::from_secs(2);
const MAX_IDLE_CONNECTIONS: usize = 16;
/// How much of an unwanted body is read in order to keep its connection.
const MAX_DRAINED_BYTES: u64 = 64 << 10;
const MAX_HEAD_BYTES: usize = 64 << 10;

/// A response whose body is still to be read.
pub struct Response<B = Body> {
    /// Its status code.
    pub status: u16,
    /// Its header fields.
    pub headers: Headers,
    /// Its body.
    pub body: B,
}

/// A response that has been read whole.
pub type Reply = Response<Vec<u8>>;

/// A body, as it comes.
pub struct Body(BodyReader<'static>);

impl Body {
    /// All of it, or one byte more than `most`.
    pub fn whole(&mut self, most: usize) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.take(most as u64 + 1).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

impl Read for Body {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| in_words(error.into()))
    }
}

/// Why a request got no response.
#[derive(Debug)]
pub enum Unanswered {
    /// The server cannot have acted on it.
    Unsent(io::Error),
    /// The server may have acted on it.
    Broken(io::Error),
}

impl std::fmt::Display for Unanswered {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (Self::Unsent(error) | Self::Broken(error)) = self;
        error.fmt(formatter)
    }
}

/// A server's URL, with the credentials that are held for it. It follows no redirect.
pub struct Client {
    url: Url,
    credentials: Headers,
    /// Words for the proxy in between, if there is one.
    way: String,
    dialer: Dialer,
    agent: Mutex<Agent>,
}

impl Client {
    /// Connects to nothing yet. `credentials` go with every request.
    pub fn new(url: Url, credentials: Headers) -> io::Result<Self> {
        let named = Proxy::named(url.scheme(), |name| std::env::var(name).ok());
        let (mut proxy, mut way) = (None, String::new());
        if let Some(named) = named.filter(|own| own.serves(url.host())) {
            let address = proxy.insert(named.address().map_err(io::Error::other)?);
            let (host, port) = (address.host(), address.port());
            way = format!(" through the proxy {host}:{port} ({})", named.variable);
        }
        let mut config = Config::builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .user_agent("seamgate")
            .max_idle_age(IDLE_TIME)
            .max_idle_connections(MAX_IDLE_CONNECTIONS)
            .max_idle_connections_per_host(MAX_IDLE_CONNECTIONS)
            .max_response_header_size(MAX_HEAD_BYTES)
            // A hook pays for each page of these.
            .input_buffer_size(MAX_HEAD_BYTES + 1)
            .output_buffer_size(MAX_HEAD_BYTES / 2);
        let is_proxy_secure = |own: &ureq::Proxy| own.protocol() == ureq::ProxyProtocol::Https;
        if url.scheme() == "https" || proxy.as_ref().is_some_and(is_proxy_secure) {
            config = config.tls_config(tls::for_agent()?);
        }
        let dialer = Dialer { socket: url.socket.clone(), ..Dialer::default() };
        let agent = Agent::with_parts(config.proxy(proxy).build(), dialer.clone(), Names::Later);
        Ok(Self { url, credentials, way, dialer, agent: Mutex::new(agent) })
    }

    /// One whole exchange, over by `deadline`. `below` is empty for the URL itself, or else an
    /// encoded path and query beneath it. A body of more than `most` bytes is an error.
    pub fn fetch(
        &self,
        method: &str,
        below: &str,
        headers: Headers,
        body: &str,
        deadline: Instant,
        most: usize,
    ) -> Result<Reply, Unanswered> {
        let line = Line::default();
        line.end_by(Some(deadline));
        let mut response = self.exchange(method, below, headers, body, &line)?;
        let body = response.body.whole(most).map_err(Unanswered::Broken)?;
        if body.len() > most {
            let cause = format!("the answer is larger than {most} bytes");
            return Err(Unanswered::Broken(io::Error::other(cause)));
        }
        Ok(Reply { status: response.status, headers: response.headers, body })
    }

    /// Sends a request to the URL itself, for a response that may stream. `patience` bounds the
    /// exchange; without it only cutting the `line` ends a wait.
    pub fn send(
        &self,
        method: &str,
        headers: Headers,
        body: &str,
        line: &Line,
        patience: Option<Duration>,
    ) -> Result<Response, Unanswered> {
        line.end_by(patience.map(|own| Instant::now() + own));
        self.exchange(method, "", headers, body, line)
    }

    /// Keeps the connection for the next request, if the rest of `response` comes at once.
    pub fn recycle(&self, response: Response, line: &Line) {
        line.end_by(Some(Instant::now() + IDLE_TIME / 20));
        drop(io::copy(&mut response.body.take(MAX_DRAINED_BYTES), &mut io::sink()));
    }

    /// Drops the connections that are kept. One must not cross a `fork`.
    pub fn close(&self) {
        let mut agent = lock(&self.agent);
        *agent = Agent::with_parts(agent.config().clone(), self.dialer.clone(), Names::Later);
    }

    fn unreachable(&self, error: io::Error) -> Unanswered {
        let cause = format!("{} cannot be reached{}: {error}", self.url.origin(), self.way);
        Unanswered::Unsent(io::Error::new(error.kind(), cause))
    }

    fn exchange(
        &self,
        method: &str,
        below: &str,
        mut headers: Headers,
        body: &str,
        line: &Line,
    ) -> Result<Response, Unanswered> {
        self.credentials.0.iter().for_each(|(name, value)| headers.set(name, value));
        let mut request = Request::builder().method(method).uri(self.url.target(below));
        for (name, value) in &headers.0 {
            let field = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
            let cause = || format!("the header {name:?} holds a character that no header may");
            let field = field.ok_or_else(|| Unanswered::Unsent(io::Error::other(cause())))?;
            request = request.header(field.0, field.1);
        }
        let agent = lock(&self.agent).clone();
        let (head, body) = match line.carry(|| agent.run(request.body(body)?)) {
            (Ok(response), _) => response.into_parts(),
            (Err(error), true) => return Err(Unanswered::Broken(in_words(error))),
            (Err(error), false) => return Err(self.unreachable(in_words(error))),
        };
        let status = head.status.as_u16();
        if status == 407 && !self.way.is_empty() {
            return Err(self.unreachable(io::Error::other("it wants a name and password (407)")));
        }
        Ok(Response { status, headers: (&head.headers).into(), body: Body(body.into_reader()) })
    }
}

fn in_words(error: Error) -> io::Error {
    let late = || io::Error::new(ErrorKind::TimedOut, "it did not answer in time");
    match error {
        Error::Timeout(_) => late(),
        Error::Io(error) => match error.kind() {
            ErrorKind::WouldBlock => late(),
            ErrorKind::UnexpectedEof => io::Error::new(error.kind(), "the connection closed early"),
            _ if error.to_string().contains("UnknownIssuer") => io::Error::other(
                "no trusted authority signed its certificate; add that authority to the system's \
                 certificates, or name it in SSL_CERT_FILE",
            ),
            _ => error,
        },
        Error::Protocol(error) => io::Error::other(format!("the answer is not HTTP: {error}")),
        other => other.into_io(),
    }
}
