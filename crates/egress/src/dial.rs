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

/// The proxy that `HTTPS_PROXY` names outside the sandbox.
struct Onward {
    endpoint: Endpoint,
    /// A header line, or nothing.
    authorization: String,
    /// The domains of `NO_PROXY`.
    direct: Vec<String>,
}

impl Dialer {
    pub(crate) fn new(outside: Outside, warnings: &mut Vec<String>) -> Self {
        let direct = outside.setting("no_proxy").unwrap_or_default();
        let onward = outside.setting("https_proxy").map(|url| Onward::parse(url, direct));
        if onward.as_ref().is_some_and(Option::is_none) {
            warnings.push("HTTPS_PROXY is passed over: it is not an http:// address.".into());
        }
        let tls = outside.tls.map(|own| OnceLock::from(Ok(own))).unwrap_or_default();
        Self { resolver: outside.resolver, onward: onward.flatten(), tls }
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
        let onward = self.onward.as_ref().filter(|own| may_relay && is_far && own.serves(endpoint));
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
    fn parse(url: &str, direct: &str) -> Option<Self> {
        let rest = url.strip_prefix("http://").unwrap_or(url).trim_end_matches('/');
        let (user, authority) = rest.rsplit_once('@').unwrap_or(("", rest));
        let user: Vec<u8> = percent_encoding::percent_decode_str(user).collect();
        let line = || format!("proxy-authorization: Basic {}\r\n", BASE64_STANDARD.encode(&user));
        let domain =
            |own: &str| own.trim().trim_start_matches("*.").trim_matches('.').to_lowercase();
        Some(Self {
            endpoint: Endpoint::parse(authority, 80).filter(|_| !rest.contains("://"))?,
            authorization: if user.is_empty() { String::new() } else { line() },
            direct: direct.split(',').map(domain).filter(|own| !own.is_empty()).collect(),
        })
    }

    fn serves(&self, endpoint: &Endpoint) -> bool {
        !self.direct.iter().any(|domain| {
            let lead = endpoint.host.strip_suffix(domain);
            domain == "*" || lead.is_some_and(|lead| lead.is_empty() || lead.ends_with('.'))
        })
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
        match String::from_utf8_lossy(&head).split_whitespace().nth(1).map(str::parse::<u16>) {
            Some(Ok(200..300)) if head.len() < MAX_HEAD_BYTES => Ok(stream),
            Some(Ok(status)) => Err(io::Error::other(format!("HTTPS_PROXY answered {status}"))),
            _ => Err(io::Error::other("HTTPS_PROXY does not speak HTTP")),
        }
    }
}

#[test]
fn the_onward_proxy_is_read_as_clients_read_it() {
    let onward =
        Onward::parse("http://me:p%40ss@Proxy.test:3128/", ".corp.test, wiki.test").unwrap();
    assert_eq!(onward.endpoint.to_string(), "proxy.test:3128");
    assert_eq!(onward.authorization, "proxy-authorization: Basic bWU6cEBzcw==\r\n");
    let serves = |host| onward.serves(&Endpoint::parse(host, 443).unwrap());
    assert!(!serves("a.corp.test") && !serves("wiki.test") && serves("mywiki.test"));
    assert!(Onward::parse("socks5://me:pass@proxy.test:1080", "").is_none());
}
