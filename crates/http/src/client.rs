//! Requests to one server, over connections that are kept, and can be cut from another thread.

use std::io::{self, BufReader, Read};
use std::net::{Shutdown, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rustls::ClientConfig;

use crate::wire::{self, Body, Framing};
use crate::{Connection, Headers, Url, is_readable, lock, tls};

const CONNECT_TIME: Duration = Duration::from_secs(10);
/// Servers close a connection that has been idle for about five seconds. Nothing is ever resent,
/// so a connection is given up well before that.
const IDLE_TIME: Duration = Duration::from_secs(2);
const MAX_IDLE_CONNECTIONS: usize = 16;
/// How much of an unwanted body is read in order to keep its connection.
const MAX_DRAINED_BYTES: u64 = 64 << 10;

/// Lets another thread stop a request.
#[derive(Default)]
pub struct Line(Mutex<LineState>);

#[derive(Default)]
struct LineState {
    is_withdrawn: bool,
    socket: Option<TcpStream>,
}

impl Line {
    /// A request that has not been written yet never will be.
    pub fn withdraw(&self) {
        lock(&self.0).is_withdrawn = true;
    }

    /// Withdraws the request, and ends any wait for its response.
    pub fn cut(&self) {
        self.withdraw();
        if let Some(socket) = lock(&self.0).socket.take() {
            drop(socket.shutdown(Shutdown::Both));
        }
    }

    /// Whether it was withdrawn or cut.
    pub fn is_withdrawn(&self) -> bool {
        lock(&self.0).is_withdrawn
    }

    fn carry(&self, stream: &TcpStream) -> io::Result<()> {
        let mut line = lock(&self.0);
        if line.is_withdrawn {
            return Err(io::Error::other("the request was withdrawn"));
        }
        line.socket = Some(stream.try_clone()?);
        Ok(())
    }
}

/// A response whose body is still to be read.
pub struct Response<B = Body<BufReader<Connection>>> {
    /// Its status code.
    pub status: u16,
    /// Its header fields.
    pub headers: Headers,
    /// Its body.
    pub body: B,
}

/// A response that has been read whole.
pub type Reply = Response<Vec<u8>>;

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
    tls: Option<Arc<ClientConfig>>,
    idle: Mutex<Vec<(Instant, BufReader<Connection>)>>,
}

impl Client {
    /// Connects to nothing yet. `credentials` go with every request.
    pub fn new(url: Url, credentials: Headers) -> io::Result<Self> {
        let tls = url.is_secure.then(tls).transpose()?;
        Ok(Self { url, credentials, tls, idle: Mutex::default() })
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
        let mut input = self.connection(deadline).map_err(|error| self.unreachable(error))?;
        input.get_mut().socket().deadline = Some(deadline);
        let mut response = self.exchange(input, method, below, headers, body)?;
        let body = response.body.whole(most).map_err(Unanswered::Broken)?;
        if body.len() > most {
            let cause = format!("the answer is larger than {most} bytes");
            return Err(Unanswered::Broken(io::Error::other(cause)));
        }
        let reply = Reply { status: response.status, headers: response.headers.clone(), body };
        self.keep(response);
        Ok(reply)
    }

    /// Sends a request to the URL itself, for a response that may stream. `patience` bounds each
    /// wait; without it only cutting the `line` ends one.
    pub fn send(
        &self,
        method: &str,
        headers: Headers,
        body: &str,
        line: &Line,
        patience: Option<Duration>,
    ) -> Result<Response, Unanswered> {
        let prepare = || {
            let mut input = self.connection(Instant::now() + CONNECT_TIME)?;
            let socket = input.get_mut().socket();
            socket.deadline = None;
            socket.stream.set_read_timeout(patience)?;
            socket.stream.set_write_timeout(patience)?;
            line.carry(&socket.stream).map(|()| input)
        };
        let input = prepare().map_err(|error| self.unreachable(error))?;
        self.exchange(input, method, "", headers, body)
    }

    /// Keeps the connection for the next request, if the rest of `response` comes at once.
    pub fn recycle(&self, mut response: Response, line: &Line) {
        lock(&line.0).socket = None;
        if !response.headers.closes() {
            response.body.input.get_mut().socket().deadline = Some(Instant::now() + IDLE_TIME / 20);
            drop(io::copy(&mut response.body.by_ref().take(MAX_DRAINED_BYTES), &mut io::sink()));
            self.keep(response);
        }
    }

    /// Drops the connections that are kept. One must not cross a `fork`.
    pub fn close(&self) {
        lock(&self.idle).clear();
    }

    fn unreachable(&self, error: io::Error) -> Unanswered {
        let cause = format!("{} cannot be reached: {error}", self.url.origin());
        Unanswered::Unsent(io::Error::new(error.kind(), cause))
    }

    fn exchange(
        &self,
        mut input: BufReader<Connection>,
        method: &str,
        below: &str,
        mut headers: Headers,
        body: &str,
    ) -> Result<Response, Unanswered> {
        headers.0.insert(0, ("host".into(), self.url.authority.clone()));
        headers.set("content-length", body.len().to_string());
        self.credentials.0.iter().for_each(|(name, value)| headers.set(name, value));
        if let Some(name) = headers.unwritable() {
            let cause = format!("the header {name:?} holds a character that no header may");
            return Err(Unanswered::Unsent(io::Error::other(cause)));
        }
        let request = headers.head(&format!("{method} {} HTTP/1.1", self.url.target(below))) + body;
        let exchange = || {
            // A server that refuses a request by its head may close before the body is written.
            let sent = input.get_mut().send(request.as_bytes());
            let (status, headers) =
                wire::response(&mut input).map_err(|error| sent.err().unwrap_or(error))?;
            let otherwise = if status == 204 { Framing::Length(0) } else { Framing::UntilClosed };
            let framing = Framing::of(&headers, otherwise)?;
            Ok(Response { status, headers, body: Body { input, framing } })
        };
        exchange().map_err(Unanswered::Broken)
    }

    fn keep(&self, response: Response) {
        let is_over = response.body.framing == Framing::Length(0) && !response.headers.closes();
        let mut idle = lock(&self.idle);
        if is_over && idle.len() < MAX_IDLE_CONNECTIONS {
            idle.push((Instant::now(), response.body.input));
        }
    }

    fn connection(&self, deadline: Instant) -> io::Result<BufReader<Connection>> {
        let kept = {
            let mut idle = lock(&self.idle);
            idle.retain_mut(|(since, input)| {
                since.elapsed() < IDLE_TIME && !is_readable(&input.get_mut().socket().stream)
            });
            idle.pop()
        };
        let open = || Connection::open(&self.url, self.tls.as_ref(), deadline).map(BufReader::new);
        kept.map_or_else(open, |own| Ok(own.1))
    }
}

#[test]
fn an_exchange_is_bounded_in_time_and_size_and_a_header_cannot_be_split() {
    use std::io::Write;
    let folder = tempfile::tempdir().unwrap();
    let listener = std::os::unix::net::UnixListener::bind(folder.path().join("s")).unwrap();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let Ok(request) = wire::request(&mut BufReader::new(&stream)) else { continue };
            let head = |length| {
                format!("HTTP/1.1 200 OK\r\ncontent-length: {length}\r\nconnection: close\r\n\r\n")
            };
            let drips = request.path == "/drip";
            drop(stream.write_all(head(if drips { 100_000 } else { 4 }).as_bytes()));
            while stream.write_all(b"pong").is_ok() && drips {
                std::thread::sleep(Duration::from_millis(10));
            }
        }
    });
    let client = Client::new(Url::unix(folder.path().join("s")), Headers::default()).unwrap();
    let fetch = |path, value: &str, millis, most| {
        let deadline = Instant::now() + Duration::from_millis(millis);
        let reply =
            client.fetch("GET", path, Headers::default().with("x", value), "", deadline, most);
        reply.map(|reply| reply.body).map_err(|error| error.to_string())
    };
    assert_eq!(fetch("/ping", "", 60_000, 4).unwrap(), b"pong");
    assert!(fetch("/ping", "", 60_000, 3).unwrap_err().contains("larger than 3 bytes"));
    assert!(fetch("/ping", "a\r\nb: c", 60_000, 4).unwrap_err().contains("no header may"));
    assert!(fetch("/drip", "", 200, 1 << 20).unwrap_err().contains("in time"));
}
