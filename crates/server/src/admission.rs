//! What a request must bring, and which requests a web page may have been made to send.

use axum::http::request::Parts;
use axum::http::{HeaderValue, Method, header};
use seamgate::{SESSION_LIFE, Secret};
use seamgate_http::{host_in, is_loopback};

use crate::answer::Answer;
use crate::problem::Kind;

pub(crate) const COOKIE: &str = "seamgate_session";
/// Holds a session's second half. Browsers send a cookie to every port of its host.
pub(crate) const KEY_HEADER: &str = "x-seamgate-key";
/// No form and no link can set it.
const CONSOLE_HEADER: &str = "x-seamgate-console";

/// The names under which the server may be reached.
pub(crate) struct Door {
    has_tls: bool,
    /// Scheme, host and port.
    public: String,
}

impl Door {
    pub fn new(has_tls: bool, public_url: &str) -> Self {
        Self { has_tls, public: public_url.to_owned() }
    }

    pub fn screen(&self, request: &Parts) -> Answer<()> {
        // No browser leaves it out, but some health checks do.
        let host = text(request, header::HOST).unwrap_or("localhost");
        let public = authority(&self.public);
        let is_named = |name: String| is_loopback(&name) || name == host_in(public);
        // Under TLS a page whose name was pointed here fails on the certificate.
        if !self.has_tls && !host.eq_ignore_ascii_case(public) && !is_named(host_in(host)) {
            return Err(Kind::Forbidden.because(
                "the Host header does not name this server; behind a proxy, give --public-url",
            ));
        }
        let is_own = |origin: &str| {
            origin.eq_ignore_ascii_case(&self.public)
                || authority(origin).eq_ignore_ascii_case(host)
                    && (!self.has_tls || origin.starts_with("https:"))
        };
        match text(request, header::ORIGIN).is_none_or(is_own) {
            true => Ok(()),
            false => Err(Kind::Forbidden.because("requests from other sites are not accepted")),
        }
    }

    /// The header that sets a session's cookie, or with no `value` removes it.
    pub fn cookie(&self, request_is_local: bool, value: Option<&str>) -> Option<HeaderValue> {
        let is_secure = self.has_tls || !request_is_local && self.public.starts_with("https:");
        let secure = if is_secure { "; Secure" } else { "" };
        let (value, age) = value.map_or(("", 0), |value| (value, SESSION_LIFE.as_secs()));
        let flags = "Path=/; HttpOnly; SameSite=Strict";
        format!("{COOKIE}={value}; Max-Age={age}; {flags}{secure}").try_into().ok()
    }
}

/// Whether the browser reached the server itself, and not a proxy that holds the certificate.
pub(crate) fn is_local(request: &Parts) -> bool {
    let reached = text(request, header::ORIGIN).map(authority).or(text(request, header::HOST));
    reached.is_some_and(|own| is_loopback(&host_in(own)))
}

fn authority(origin: &str) -> &str {
    origin.split_once("://").map_or(origin, |own| own.1)
}

/// A header that is not text reads as empty.
pub(crate) fn text(request: &Parts, name: impl header::AsHeaderName) -> Option<&str> {
    request.headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

/// The digest of the token or session that `request` brings.
pub(crate) fn brought(request: &Parts) -> Answer<String> {
    let missing = || Kind::Unauthorized.because("send `Authorization: Bearer TOKEN`");
    let given = text(request, header::AUTHORIZATION).and_then(|own| own.split_once(' '));
    // Another scheme may be for a proxy in front of the console.
    if let Some((_, token)) = given.filter(|own| own.0.eq_ignore_ascii_case("bearer")) {
        return Ok(Secret::Token(token.trim()).digest());
    }
    let lines = request.headers.get_all(header::COOKIE).into_iter();
    // Other programs on this host set cookies too, in any bytes.
    let pairs = lines.flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
    let mut pairs = pairs.filter_map(|own| str::from_utf8(own).ok()?.trim().split_once('='));
    let (_, cookie) = pairs.find(|own| own.0 == COOKIE).ok_or_else(missing)?;
    let key = text(request, KEY_HEADER).ok_or_else(missing)?;
    if request.method != Method::GET && text(request, CONSOLE_HEADER) != Some("1") {
        return Err(Kind::Forbidden.because("a request by cookie needs `X-Seamgate-Console: 1`"));
    }
    Ok(Secret::Session(cookie, key).digest())
}
