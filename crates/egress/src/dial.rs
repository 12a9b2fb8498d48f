//! Opens connections: to the addresses that were judged, or through the machine's own proxy.

use std::io;
use std::net::IpAddr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::future::select_ok;
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use seamgate::network::{Endpoint, is_public};
use seamgate_http::Proxy;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use crate::admit::Pass;
use crate::refusal::Refusal;
use crate::{Outside, Resolver};

const CONNECT_TIME: Duration = Duration::from_secs(20);
/// The head start that each address has over the next.
const STAGGER: Duration = Duration::from_millis(250);
const MAX_HEAD_BYTES: usize = 16 << 10;

pub(crate) struct Dialer {
    resolver: Resolver,
    onward: Option<Onward>,
    tls: OnceLock<Result<Arc<ClientConfig>, String>>,
}

/// The proxy that `HTTPS_PROXY` or `ALL_PROXY` names outside the sandbox.
struct Onward {
    endpoint: Endpoint,
    /// A header line, or nothing.
    authorization: String,
    named: Proxy,
}

impl Dialer {
    pub(crate) fn new(outside: Outside, warnings: &mut Vec<String>) -> Self {
        let named = Proxy::named("https", |name| outside.variables.get(name).cloned());
        let onward = named.and_then(|own| Onward::new(own).map_err(|own| warnings.push(own)).ok());
        let tls = outside.tls.map(|own| OnceLock::from(Ok(own))).unwrap_or_default();
        Self { resolver: outside.resolver, onward, tls }
    }

    pub(crate) fn resolve(&self, name: &str) -> io::Result<Vec<IpAddr>> {
        (self.resolver)(name)
    }

    /// `may_relay` lets the connection go through the machine's own proxy.
    pub(crate) async fn connect(&self, pass: &Pass, may_relay: bool) -> Result<TcpStream, Refusal> {
        let Pass { endpoint, addresses, .. } = pass;
        // Behind a proxy, outside names often do not resolve.
        let is_far =
            addresses.as_ref().map_or(true, |own| own.first().is_some_and(|own| is_public(*own)));
        let onward = self
            .onward
            .as_ref()
            .filter(|own| may_relay && is_far && own.named.serves(&endpoint.host));
        let attempt = async {
            match (onward, addresses) {
                (Some(onward), _) => onward.tunnel(endpoint).await,
                (None, Ok(addresses)) => first_to_answer(addresses, endpoint.port).await,
                (None, Err(cause)) => Err(io::Error::other(cause.clone())),
            }
        };
        in_time(endpoint, attempt).await
    }

    pub(crate) async fn secure(
        &self,
        stream: TcpStream,
        endpoint: &Endpoint,
    ) -> Result<TlsStream<TcpStream>, Refusal> {
        let tls = self.tls.get_or_init(|| seamgate_http::tls().map_err(|error| error.to_string()));
        let handshake = async {
            let name = ServerName::try_from(endpoint.host.clone()).map_err(io::Error::other)?;
            TlsConnector::from(tls.clone().map_err(io::Error::other)?).connect(name, stream).await
        };
        in_time(endpoint, handshake).await
    }
}

async fn in_time<T>(
    endpoint: &Endpoint,
    attempt: impl Future<Output = io::Result<T>>,
) -> Result<T, Refusal> {
    let outcome = timeout(CONNECT_TIME, attempt).await.unwrap_or_else(|late| Err(late.into()));
    outcome.map_err(|error| Refusal::unreachable(format!("{endpoint} cannot be reached: {error}")))
}

async fn first_to_answer(addresses: &[IpAddr], port: u16) -> io::Result<TcpStream> {
    if addresses.is_empty() {
        return Err(io::Error::other("its name has no address that may be used"));
    }
    let attempts = (0u32..).zip(addresses.iter().copied()).map(|(turn, address)| {
        Box::pin(async move {
            if turn > 0 {
                sleep(STAGGER * turn).await;
            }
            TcpStream::connect((address, port)).await
        })
    });
    let attempts: Vec<_> = attempts.collect();
    let (stream, _) = select_ok(attempts).await?;
    stream.set_nodelay(true)?;
    Ok(stream)
}

impl Onward {
    /// The error is a warning.
    fn new(named: Proxy) -> Result<Self, String> {
        let bad = || format!("{} is passed over: it is not an http:// address.", named.variable);
        let address = named.address().ok().filter(|own| own.uri().scheme_str() == Some("http"));
        let address = address.ok_or_else(bad)?;
        let authorization = address.username().map_or_else(String::new, |user| {
            let login = format!("{user}:{}", address.password().unwrap_or_default());
            format!("proxy-authorization: Basic {}\r\n", BASE64_STANDARD.encode(login))
        });
        let endpoint = Endpoint::parse(address.host(), address.port()).ok_or_else(bad)?;
        Ok(Self { endpoint, authorization, named })
    }

    async fn tunnel(&self, endpoint: &Endpoint) -> io::Result<TcpStream> {
        let Endpoint { host, port } = self.endpoint.clone();
        let found = tokio::task::spawn_blocking(move || seamgate_http::look_up(&host, port));
        let addresses: Vec<IpAddr> = found.await??.map(|own| own.ip()).collect();
        let mut stream = first_to_answer(&addresses, port).await?;
        let request = format!(
            "CONNECT {endpoint} HTTP/1.1\r\nhost: {endpoint}\r\n{}\r\n",
            self.authorization
        );
        stream.write_all(request.as_bytes()).await?;
        // Byte by byte, since what follows the head is the tunnel's.
        let mut head = Vec::new();
        while !head.ends_with(b"\r\n\r\n") && head.len() < MAX_HEAD_BYTES {
            head.push(stream.read_u8().await?);
        }
        let variable = &self.named.variable;
        match String::from_utf8_lossy(&head).split_whitespace().nth(1).map(str::parse::<u16>) {
            Some(Ok(200..300)) if head.len() < MAX_HEAD_BYTES => Ok(stream),
            Some(Ok(status)) => Err(io::Error::other(format!("{variable} answered {status}"))),
            _ => Err(io::Error::other(format!("{variable} does not speak HTTP"))),
        }
    }
}

#[test]
fn the_onward_proxy_is_read_as_clients_read_it() {
    let named = |url: &str| Onward::new(Proxy::named("https", |_| Some(url.into())).unwrap());
    let onward = named("http://me:p%40ss@Proxy.test:3128/").unwrap();
    assert_eq!(onward.endpoint.to_string(), "proxy.test:3128");
    assert_eq!(onward.authorization, "proxy-authorization: Basic bWU6cEBzcw==\r\n");
    assert!(named("socks5://me:pass@proxy.test:1080").is_err());
}
