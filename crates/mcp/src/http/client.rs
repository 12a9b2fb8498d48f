//! Requests to a server's URL, over connections that can be cut from another thread.

use std::io::{self, BufReader, Read, Write};
use std::net::{Shutdown, TcpStream, ToSocketAddrs};
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};

use super::wire::{self, Body, Framing};
use super::{Headers, is_loopback, split_port};
use crate::lines::BUFFER_BYTES;
use crate::{Error, lock};

const CONNECT_TIME: Duration = Duration::from_secs(10);
/// Servers close a connection that has been idle for about five seconds. Nothing is ever resent,
/// so a connection is given up well before that.
const IDLE_TIME: Duration = Duration::from_secs(2);
const MAX_IDLE_CONNECTIONS: usize = 16;
/// Where systems keep the certificates that they trust.
const BUNDLES: [&str; 4] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];

/// The address of a server that speaks Streamable HTTP.
#[derive(Debug, Clone, PartialEq)]
pub struct Url {
    is_secure: bool,
    authority: String,
    port: u16,
    path: String,
}

impl std::str::FromStr for Url {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let bad = |cause: &str| Error::Usage(format!("the URL {cause}"));
        let (scheme, rest) = text.split_once("://").unwrap_or_default();
        let is_secure = scheme.eq_ignore_ascii_case("https");
        let rest = rest.split('#').next().unwrap_or_default();
        let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        let (host, port) = split_port(authority);
        if !is_secure && !scheme.eq_ignore_ascii_case("http") || host.is_empty() {
            return Err(bad("must start with http:// or https://, and a host"));
        } else if !text.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(bad("holds a space, or a character that must be percent-encoded"));
        } else if authority.contains('@') {
            return Err(bad("holds credentials; give them to `seamgate mcp hold`"));
        }
        let port = port.map_or(Ok(if is_secure { 443 } else { 80 }), str::parse);
        Ok(Self {
            is_secure,
            authority: authority.to_ascii_lowercase(),
            port: port.map_err(|_| bad("has a port that is no number"))?,
            path: format!("/{}", path.strip_prefix('/').unwrap_or(path)),
        })
    }
}

impl Url {
    /// Scheme, host and port.
    pub(crate) fn origin(&self) -> String {
        format!("{}://{}", if self.is_secure { "https" } else { "http" }, self.authority)
    }

    fn host(&self) -> &str {
        split_port(&self.authority).0
    }

    /// Whether others on the network could read what is sent.
    pub(crate) fn is_exposed(&self) -> bool {
        !self.is_secure && !is_loopback(self.host())
    }
}

/// Lets another thread stop a request.
#[derive(Default)]
pub(crate) struct Line(Mutex<LineState>);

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

    pub fn cut(&self) {
        self.withdraw();
        if let Some(socket) = lock(&self.0).socket.take() {
            drop(socket.shutdown(Shutdown::Both));
        }
    }

    pub fn is_withdrawn(&self) -> bool {
        lock(&self.0).is_withdrawn
    }
}

pub(crate) enum Connection {
    Plain(TcpStream),
    Secure(Box<StreamOwned<ClientConnection, TcpStream>>),
}

impl Connection {
    fn socket(&self) -> &TcpStream {
        match self {
            Self::Plain(socket) => socket,
            Self::Secure(stream) => &stream.sock,
        }
    }

    fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        match self {
            Self::Plain(socket) => socket.write_all(bytes),
            Self::Secure(stream) => stream.write_all(bytes).and_then(|()| stream.flush()),
        }
    }
}

impl Read for Connection {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Plain(socket) => socket.read(buffer),
            Self::Secure(stream) => stream.read(buffer),
        }
    }
}

/// Whether the peer has sent something, or closed its end.
pub(crate) fn is_readable(socket: &TcpStream) -> bool {
    poll(&mut [PollFd::new(socket.as_fd(), PollFlags::POLLIN)], PollTimeout::ZERO)
        .is_ok_and(|ready| ready > 0)
}

pub(crate) struct Response {
    pub status: u16,
    pub headers: Headers,
    pub body: Body<BufReader<Connection>>,
}

/// Why a request got no response.
pub(crate) enum Unanswered {
    Unsent(io::Error),
    Broken(io::Error),
}

/// A server's URL, with the credentials that are held for it.
pub(crate) struct Endpoint {
    url: Url,
    credentials: Headers,
    tls: Option<Arc<ClientConfig>>,
    idle: Mutex<Vec<(Instant, BufReader<Connection>)>>,
}

impl Endpoint {
    pub fn new(url: Url, credentials: Headers) -> Result<Self, Error> {
        let tls = url.is_secure.then(tls).transpose()?;
        Ok(Self { url, credentials, tls, idle: Mutex::default() })
    }

    /// `patience` bounds each wait; without it only cutting the `line` ends one.
    pub fn send(
        &self,
        method: &str,
        mut headers: Headers,
        body: &str,
        line: &Line,
        patience: Option<Duration>,
    ) -> Result<Response, Unanswered> {
        let mut input = self.connection(line, patience).map_err(|error| {
            let cause = format!("{} cannot be reached: {error}", self.url.origin());
            Unanswered::Unsent(io::Error::other(cause))
        })?;
        headers.0.insert(0, ("host".into(), self.url.authority.clone()));
        headers.set("content-length", body.len().to_string());
        self.credentials.0.iter().for_each(|(name, value)| headers.set(name, value));
        let request = headers.head(&format!("{method} {} HTTP/1.1", self.url.path)) + body;
        let exchange = || {
            input.get_mut().send(request.as_bytes())?;
            let (status, headers) = wire::response(&mut input)?;
            let otherwise = if status == 204 { Framing::Length(0) } else { Framing::UntilClosed };
            let framing = Framing::of(&headers, otherwise)?;
            Ok(Response { status, headers, body: Body { input, framing } })
        };
        exchange().map_err(Unanswered::Broken)
    }

    /// Keeps the connection for the next request, if the rest of `response` comes at once.
    pub fn recycle(&self, mut response: Response, line: &Line) {
        lock(&line.0).socket = None;
        let socket = response.body.input.get_ref().socket();
        if response.headers.closes() || socket.set_read_timeout(Some(IDLE_TIME / 20)).is_err() {
            return;
        }
        drop(io::copy(&mut response.body.by_ref().take(BUFFER_BYTES as u64), &mut io::sink()));
        let mut idle = lock(&self.idle);
        if response.body.framing == Framing::Length(0) && idle.len() < MAX_IDLE_CONNECTIONS {
            idle.push((Instant::now(), response.body.input));
        }
    }

    fn connection(
        &self,
        line: &Line,
        patience: Option<Duration>,
    ) -> io::Result<BufReader<Connection>> {
        let kept = {
            let mut idle = lock(&self.idle);
            idle.retain(|own| {
                own.0.elapsed() < IDLE_TIME && !is_readable(own.1.get_ref().socket())
            });
            idle.pop()
        };
        let input = kept.map_or_else(|| self.connect().map(BufReader::new), |own| Ok(own.1))?;
        let socket = input.get_ref().socket();
        socket.set_read_timeout(patience)?;
        socket.set_write_timeout(patience)?;
        let mut line = lock(&line.0);
        if line.is_withdrawn {
            return Err(io::Error::other("the request was withdrawn"));
        }
        line.socket = Some(socket.try_clone()?);
        Ok(input)
    }

    fn connect(&self) -> io::Result<Connection> {
        let mut attempt = Err(io::Error::other("its name has no address"));
        for address in (self.url.host(), self.url.port).to_socket_addrs()? {
            attempt = attempt.or_else(|_| TcpStream::connect_timeout(&address, CONNECT_TIME));
        }
        let mut socket = attempt?;
        socket.set_nodelay(true)?;
        let Some(tls) = &self.tls else { return Ok(Connection::Plain(socket)) };
        let name = ServerName::try_from(self.url.host().to_owned()).map_err(io::Error::other)?;
        let mut tls = ClientConnection::new(Arc::clone(tls), name).map_err(io::Error::other)?;
        socket.set_read_timeout(Some(CONNECT_TIME))?;
        tls.complete_io(&mut socket)?;
        Ok(Connection::Secure(Box::new(StreamOwned::new(tls, socket))))
    }
}

fn tls() -> Result<Arc<ClientConfig>, Error> {
    let named = std::env::var_os("SSL_CERT_FILE").map(PathBuf::from);
    let bundle = named.or_else(|| BUNDLES.iter().map(PathBuf::from).find(|own| own.exists()));
    let certificates = bundle.and_then(|file| CertificateDer::pem_file_iter(file).ok());
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates.into_iter().flatten().flatten());
    if roots.is_empty() {
        return Err(Error::Usage("no trusted certificates were found; set SSL_CERT_FILE".into()));
    }
    #[expect(
        deprecated,
        reason = "the other provider is a large C library, and this one is linked into every hook"
    )]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let config = config.map_err(io::Error::other)?;
    Ok(Arc::new(config.with_root_certificates(roots).with_no_client_auth()))
}
