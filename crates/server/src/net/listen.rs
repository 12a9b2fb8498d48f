//! The server's address, and its certificate.

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use seamgate::lock;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio_rustls::TlsAcceptor;

use super::Accept;
use crate::{Error, report};

/// How many connections the kernel holds until they are accepted.
const BACKLOG: u32 = 4096;

/// A certificate chain and its private key, as PEM files.
#[derive(Debug, Clone)]
pub struct Tls {
    /// The server's certificate, and then any intermediate ones.
    pub certificate: PathBuf,
    /// Its key.
    pub key: PathBuf,
}

type Stamps = [Option<SystemTime>; 2];

impl Tls {
    fn stamps(&self) -> Stamps {
        [&self.certificate, &self.key].map(|file| file.metadata().ok()?.modified().ok())
    }

    fn load(&self) -> Result<TlsAcceptor, Error> {
        let bad = |file: &PathBuf, cause: &dyn std::fmt::Display| {
            Error(format!("{} cannot be used for TLS: {cause}", file.display()))
        };
        let chain = CertificateDer::pem_file_iter(&self.certificate)
            .and_then(Iterator::collect::<Result<Vec<_>, _>>)
            .map_err(|error| bad(&self.certificate, &error))?;
        if chain.is_empty() {
            return Err(bad(&self.certificate, &"it holds no PEM certificate"));
        }
        let key =
            PrivateKeyDer::from_pem_file(&self.key).map_err(|error| bad(&self.key, &error))?;
        #[expect(deprecated, reason = "the other provider is a large C library")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let mut config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .and_then(|own| own.with_no_client_auth().with_single_cert(chain, key))
            .map_err(|error| bad(&self.key, &error))?;
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        Ok(Arc::new(config).into())
    }
}

/// A TCP port, with TLS unless it is on loopback.
pub(crate) struct Listener {
    socket: TcpListener,
    tls: Option<(Tls, Mutex<(Stamps, TlsAcceptor)>)>,
}

impl Listener {
    /// `address` is `HOST:PORT`, or a port on loopback.
    pub fn bind(address: &str, tls: Option<Tls>) -> Result<Self, Error> {
        let bad =
            |cause: &dyn std::fmt::Display| Error(format!("cannot listen on {address}: {cause}"));
        let mut found: Vec<SocketAddr> = match address.trim_start_matches(':').parse::<u16>() {
            Ok(port) => vec![([127, 0, 0, 1], port).into()],
            Err(_) => address.to_socket_addrs().map_err(|error| bad(&error))?.collect(),
        };
        found.sort_by_key(SocketAddr::is_ipv6);
        let chosen = *found.first().ok_or_else(|| bad(&"the name has no address"))?;
        if tls.is_none() && !chosen.ip().to_canonical().is_loopback() {
            return Err(bad(&"beyond loopback TLS is needed; give --tls-cert and --tls-key"));
        }
        let loaded = |tls: Tls| {
            let (stamps, acceptor) = (tls.stamps(), tls.load()?);
            Ok::<_, Error>((tls, Mutex::new((stamps, acceptor))))
        };
        let tls = tls.map(loaded).transpose()?;
        let listen = || {
            let socket = if chosen.is_ipv6() { TcpSocket::new_v6() } else { TcpSocket::new_v4() }?;
            socket.set_reuseaddr(true)?;
            socket.bind(chosen)?;
            socket.listen(BACKLOG)
        };
        Ok(Self { socket: listen().map_err(|error| bad(&error))?, tls })
    }

    pub fn address(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }
}

impl Accept for Listener {
    type Stream = TcpStream;

    async fn next(&self) -> io::Result<TcpStream> {
        let (stream, _) = self.socket.accept().await?;
        // It fails only if the peer is gone, which the first read reports.
        let _ = stream.set_nodelay(true);
        Ok(stream)
    }

    /// A renewed certificate is taken up by the next connection.
    fn tls(&self) -> Option<TlsAcceptor> {
        let (files, loaded) = self.tls.as_ref()?;
        let (stamps, mut loaded) = (files.stamps(), lock(loaded));
        if std::mem::replace(&mut loaded.0, stamps) != stamps {
            match files.load() {
                Ok(acceptor) => loaded.1 = acceptor,
                Err(error) => report(format_args!("{error}; the last good certificate stays")),
            }
        }
        Some(loaded.1.clone())
    }
}
