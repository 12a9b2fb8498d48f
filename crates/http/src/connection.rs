//! A connection to a server, on which no wait outlasts a deadline.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{IpAddr, SocketAddr, TcpStream, ToSocketAddrs};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::{Arc, Once, OnceLock, mpsc};
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{
    ClientConfig, ClientConnection, ConfigBuilder, RootCertStore, StreamOwned, WantsVerifier,
};

use crate::Url;

/// Where systems keep the certificates that they trust.
const BUNDLES: [&str; 4] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];

static LOOKUP_SET_UP: OnceLock<fn()> = OnceLock::new();

/// Has `set_up` run before the first name is looked up, and never in a process that looks up none.
pub fn before_first_lookup(set_up: fn()) {
    LOOKUP_SET_UP.get_or_init(|| set_up);
}

/// To be called before a name is looked up.
pub fn prepare_lookups() {
    static SET_UP: Once = Once::new();
    SET_UP.call_once(|| LOOKUP_SET_UP.get().into_iter().for_each(|set_up| set_up()));
}

pub(crate) struct Socket {
    pub stream: TcpStream,
    /// Without one, the stream's own timeouts bound each wait.
    pub deadline: Option<Instant>,
}

fn timed_out() -> io::Error {
    io::Error::new(ErrorKind::TimedOut, "it did not answer in time")
}

fn time_left(deadline: Instant) -> io::Result<Duration> {
    deadline
        .checked_duration_since(Instant::now())
        .filter(|own| !own.is_zero())
        .ok_or_else(timed_out)
}

impl Socket {
    fn in_time<T>(
        &mut self,
        bound: fn(&TcpStream, Option<Duration>) -> io::Result<()>,
        mut work: impl FnMut(&mut TcpStream) -> io::Result<T>,
    ) -> io::Result<T> {
        let Some(deadline) = self.deadline else { return work(&mut self.stream) };
        loop {
            bound(&self.stream, Some(time_left(deadline)?))?;
            match work(&mut self.stream) {
                Err(error)
                    if matches!(error.kind(), ErrorKind::Interrupted | ErrorKind::WouldBlock) => {}
                outcome => return outcome,
            }
        }
    }
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.in_time(TcpStream::set_read_timeout, |stream| stream.read(buffer))
    }
}

impl Write for Socket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.in_time(TcpStream::set_write_timeout, |stream| stream.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A connection to a server.
pub struct Connection(Transport);

enum Transport {
    Plain(Socket),
    Secure(Box<StreamOwned<ClientConnection, Socket>>),
}

impl Connection {
    pub(crate) fn open(
        url: &Url,
        tls: Option<&Arc<ClientConfig>>,
        deadline: Instant,
    ) -> io::Result<Self> {
        let stream = match &url.socket {
            // Reading, writing, timeouts and shutting down are the same calls on both kinds.
            Some(path) => OwnedFd::from(UnixStream::connect(path)?).into(),
            None => connect(url, deadline)?,
        };
        let mut socket = Socket { stream, deadline: Some(deadline) };
        let Some(tls) = tls else { return Ok(Self(Transport::Plain(socket))) };
        let name = ServerName::try_from(url.host().to_owned()).map_err(io::Error::other)?;
        let mut tls = ClientConnection::new(Arc::clone(tls), name).map_err(io::Error::other)?;
        tls.complete_io(&mut socket)?;
        Ok(Self(Transport::Secure(Box::new(StreamOwned::new(tls, socket)))))
    }

    pub(crate) fn socket(&mut self) -> &mut Socket {
        match &mut self.0 {
            Transport::Plain(socket) => socket,
            Transport::Secure(stream) => &mut stream.sock,
        }
    }

    pub(crate) fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        match &mut self.0 {
            Transport::Plain(socket) => socket.write_all(bytes),
            Transport::Secure(stream) => stream.write_all(bytes).and_then(|()| stream.flush()),
        }
    }
}

impl Read for Connection {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match &mut self.0 {
            Transport::Plain(socket) => socket.read(buffer),
            Transport::Secure(stream) => stream.read(buffer),
        }
    }
}

/// Whether the peer has sent something, or closed its end.
pub fn is_readable(socket: &TcpStream) -> bool {
    poll(&mut [PollFd::new(socket.as_fd(), PollFlags::POLLIN)], PollTimeout::ZERO)
        .is_ok_and(|ready| ready > 0)
}

fn connect(url: &Url, deadline: Instant) -> io::Result<TcpStream> {
    let addresses = addresses(url, deadline)?;
    let mut attempt = Err(io::Error::other("its name has no address"));
    for (tried, address) in addresses.iter().enumerate() {
        // An address that never answers must leave time for the next.
        let shares = if tried + 1 < addresses.len() { 2 } else { 1 };
        attempt =
            attempt.or_else(|_| TcpStream::connect_timeout(address, time_left(deadline)? / shares));
    }
    attempt.and_then(|stream| stream.set_nodelay(true).map(|()| stream))
}

/// The system's addresses for `name`, however long it takes to find them.
pub fn look_up(name: &str, port: u16) -> io::Result<std::vec::IntoIter<SocketAddr>> {
    prepare_lookups();
    (name, port).to_socket_addrs()
}

fn addresses(url: &Url, deadline: Instant) -> io::Result<Vec<SocketAddr>> {
    if let Ok(address) = url.host().parse::<IpAddr>() {
        return Ok(vec![(address, url.port).into()]);
    }
    // The system's look-up takes no deadline.
    let ((sender, found), name) = (mpsc::channel(), (url.host().to_owned(), url.port));
    std::thread::Builder::new().spawn(move || drop(sender.send(look_up(&name.0, name.1))))?;
    Ok(found.recv_timeout(time_left(deadline)?).map_err(|_| timed_out())??.collect())
}

/// The certificates in `SSL_CERT_FILE`, or else the system's.
pub fn system_roots() -> io::Result<RootCertStore> {
    let named = std::env::var_os("SSL_CERT_FILE").map(PathBuf::from);
    let bundle = named.or_else(|| BUNDLES.iter().map(PathBuf::from).find(|own| own.exists()));
    let certificates = bundle.and_then(|file| CertificateDer::pem_file_iter(file).ok());
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates.into_iter().flatten().flatten());
    if roots.is_empty() {
        return Err(io::Error::other("no trusted certificates were found; set SSL_CERT_FILE"));
    }
    Ok(roots)
}

/// The start of a TLS client's settings.
pub fn tls_builder() -> io::Result<ConfigBuilder<ClientConfig, WantsVerifier>> {
    #[expect(
        deprecated,
        reason = "the other provider is a large C library, and this one is linked into every hook"
    )]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    config.map_err(io::Error::other)
}

/// TLS that trusts [`system_roots`].
pub fn tls() -> io::Result<Arc<ClientConfig>> {
    Ok(Arc::new(tls_builder()?.with_root_certificates(system_roots()?).with_no_client_auth()))
}
