//! Who may use the gateway over HTTP.

use std::net::{SocketAddr, TcpListener, ToSocketAddrs};

use seamgate_http::{Headers, host_in, is_loopback};

use crate::Error;

/// The variable that holds the token which HTTP clients must bring.
pub const TOKEN_VARIABLE: &str = "SEAMGATE_MCP_TOKEN";
const MIN_TOKEN_BYTES: usize = 16;

/// Where and for whom the gateway listens.
#[derive(Clone)]
pub struct Listen {
    /// `HOST:PORT`, or a port on loopback.
    pub address: String,
    /// What clients must bring as `Authorization: Bearer`.
    pub token: Option<String>,
    /// The web origins that may call, besides this machine's own.
    pub origins: Vec<String>,
}

impl Listen {
    pub(super) fn bind(&self) -> Result<TcpListener, Error> {
        let address = &self.address;
        let bad = |cause: &dyn std::fmt::Display| {
            Error::Usage(format!("cannot listen on {address}: {cause}"))
        };
        let addresses: Vec<SocketAddr> = match address.trim_start_matches(':').parse::<u16>() {
            Ok(port) => vec![([127, 0, 0, 1], port).into()],
            Err(_) => address.to_socket_addrs().map_err(|error| bad(&error))?.collect(),
        };
        match &self.token {
            Some(token) if token.len() < MIN_TOKEN_BYTES => {
                Err(bad(&format!("the token must have at least {MIN_TOKEN_BYTES} characters")))
            }
            None if addresses.iter().any(|own| !own.ip().is_loopback()) => Err(bad(&format!(
                "beyond loopback a token is needed; give --token-file, or set {TOKEN_VARIABLE}"
            ))),
            _ => TcpListener::bind(&addresses[..]).map_err(|error| bad(&error)),
        }
    }

    /// The status and cause with which a request is turned away, if it is.
    pub(super) fn objection(
        &self,
        headers: &Headers,
        on_loopback: bool,
    ) -> Option<(u16, &'static str)> {
        let is_local = |authority: &str| is_loopback(&host_in(authority));
        let is_welcome = |origin: &str| {
            self.origins.iter().any(|own| own.eq_ignore_ascii_case(origin))
                || on_loopback && origin.split_once("://").is_some_and(|own| is_local(own.1))
        };
        let brought = headers.get("authorization").and_then(|own| own.split_once(' '));
        let brought =
            brought.filter(|own| own.0.eq_ignore_ascii_case("bearer")).map_or("", |own| own.1);
        if on_loopback && !headers.get("host").is_some_and(is_local) {
            Some((403, "the Host header does not name this machine"))
        } else if !headers.get("origin").is_none_or(is_welcome) {
            Some((403, "requests from this Origin are not accepted"))
        } else if self.token.as_ref().is_some_and(|token| !is_same(token, brought.trim())) {
            Some((401, "the gateway's token is missing or wrong"))
        } else {
            None
        }
    }
}

/// Takes the same time wherever the two differ.
fn is_same(token: &str, brought: &str) -> bool {
    let differences = token
        .bytes()
        .zip(brought.bytes())
        .fold(0, |sum, (a, b)| std::hint::black_box(sum | (a ^ b)));
    token.len() == brought.len() && differences == 0
}

#[test]
fn beyond_loopback_the_token_alone_admits() {
    let listen = Listen { address: String::new(), token: Some("t".repeat(16)), origins: vec![] };
    let status = |fields: &[(&str, &str)]| {
        let headers = Headers(fields.iter().map(|own| (own.0.into(), own.1.into())).collect());
        listen.objection(&headers, false).map(|own| own.0)
    };
    let token = ("authorization", "Bearer tttttttttttttttt");
    assert_eq!(status(&[("host", "gate.example.com"), token]), None);
    assert_eq!(status(&[("host", "localhost")]), Some(401));
    assert_eq!(status(&[("authorization", "Bearer t")]), Some(401));
    assert_eq!(status(&[token, ("origin", "http://localhost")]), Some(403));
}
