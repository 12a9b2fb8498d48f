//! Sends one HTTP request on to its server, after a verdict of its own.

use std::net::IpAddr;
use std::time::{Duration, Instant};

use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::client::conn::http1::{self, SendRequest};
use hyper::header::{CONNECTION, CONTENT_LENGTH, HOST, HeaderMap, TRANSFER_ENCODING};
use hyper::{Request, Response, Version};
use hyper_util::rt::TokioIo;
use seamgate::lock;
use seamgate::network::{Endpoint, is_reading, normal_path};
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite};

use crate::admit::Pass;
use crate::conversation::Conversation;
use crate::refusal::{Refusal, Reply};

/// Many servers close an idle connection after five seconds, and nothing is ever sent twice.
const REUSE_TIME: Duration = Duration::from_secs(4);
/// The headers that are about one connection, and not about the message.
const HOP_BY_HOP: [&str; 10] = [
    "connection",
    "expect",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

/// The server that a request is for.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Target {
    pub endpoint: Endpoint,
    pub is_secure: bool,
}

/// A connection that the next request may use, if it is for the same target.
pub(crate) struct Kept {
    target: Target,
    addresses: Vec<IpAddr>,
    sender: SendRequest<Incoming>,
    last_used: Instant,
}

impl Conversation {
    pub(crate) async fn forward(
        &self,
        mut request: Request<Incoming>,
        target: Target,
    ) -> Result<Reply, Refusal> {
        let given = request.uri().path().to_owned();
        let path = normal_path(&given).unwrap_or_else(|| given.clone());
        let details = details(&request, &target, &path);
        address(&mut request, &target, &given)?;
        let mut response = self.exchange(request, target, details, |_| ()).await?;
        strip_hop_by_hop(response.headers_mut());
        Ok(response.map(BodyExt::boxed))
    }

    /// Judges the request, lets `complete` add to it, sends it, and records the outcome.
    pub(crate) async fn exchange(
        &self,
        mut request: Request<Incoming>,
        target: Target,
        details: Value,
        complete: impl FnOnce(&mut HeaderMap),
    ) -> Result<Response<Incoming>, Refusal> {
        let kept = lock(&self.kept).take();
        let kept = kept.filter(|own| own.target == target && own.last_used.elapsed() < REUSE_TIME);
        let known = kept.as_ref().map(|own| own.addresses.clone()).filter(|own| !own.is_empty());
        let pass = self.egress.admit(target.endpoint.clone(), details, known).await?;
        complete(request.headers_mut());
        let response = self.send(request, target, &pass, kept).await;
        let outcome = response.as_ref().map(|own| json!({"status": own.status().as_u16()}));
        self.egress.report(&pass, outcome).await?;
        response
    }

    async fn send(
        &self,
        request: Request<Incoming>,
        target: Target,
        pass: &Pass,
        kept: Option<Kept>,
    ) -> Result<Response<Incoming>, Refusal> {
        let addresses = pass.addresses.clone().unwrap_or_default();
        let mut kept = kept.filter(|own| own.addresses == addresses).map(|own| own.sender);
        if let Some(sender) = &mut kept
            && sender.ready().await.is_err()
        {
            kept = None;
        }
        let mut sender = match kept {
            Some(sender) => sender,
            None => self.connect(&target, pass).await?,
        };
        let mut response = sender.send_request(request).await.map_err(|error| {
            Refusal::unreachable(format!("{} gave no answer: {error}", target.endpoint))
        })?;
        *response.version_mut() = Version::HTTP_11;
        *lock(&self.kept) = Some(Kept { target, addresses, sender, last_used: Instant::now() });
        Ok(response)
    }

    async fn connect(
        &self,
        target: &Target,
        pass: &Pass,
    ) -> Result<SendRequest<Incoming>, Refusal> {
        let dialer = &self.egress.dialer;
        let stream = dialer.connect(pass, target.is_secure).await?;
        match target.is_secure {
            true => handshake(dialer.secure(stream, &target.endpoint).await?).await,
            false => handshake(stream).await,
        }
    }
}

async fn handshake(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
) -> Result<SendRequest<Incoming>, Refusal> {
    // One type of connection keeps one copy of the client's code in the program.
    let stream: Box<dyn Stream> = Box::new(stream);
    let (sender, connection) =
        http1::handshake(TokioIo::new(stream)).await.map_err(Refusal::unreachable)?;
    tokio::spawn(connection);
    Ok(sender)
}

trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

impl Target {
    fn authority(&self) -> String {
        self.endpoint.authority(if self.is_secure { 443 } else { 80 })
    }
}

/// What the gate is told of a request.
pub(crate) fn details(request: &Request<Incoming>, target: &Target, path: &str) -> Value {
    let (scheme, method) = (if target.is_secure { "https" } else { "http" }, request.method());
    let mut details = json!({
        "method": method.as_str(),
        "url": format!("{scheme}://{}{path}", target.authority()),
        "path": path,
        "writes": !is_reading(method.as_str()),
    });
    if let Some(query) = request.uri().query() {
        details["query"] = query.into();
    }
    details
}

/// Makes the request one for `path` at `target`, whatever host its client named.
pub(crate) fn address(
    request: &mut Request<Incoming>,
    target: &Target,
    path: &str,
) -> Result<(), Refusal> {
    let query = request.uri().query().map(|query| format!("?{query}")).unwrap_or_default();
    let uri = format!("{path}{query}").parse().ok().filter(|_| path.starts_with('/'));
    let (uri, host) = uri
        .zip(target.authority().parse().ok())
        .ok_or_else(|| Refusal::malformed("the request's path is malformed"))?;
    *request.uri_mut() = uri;
    *request.version_mut() = Version::HTTP_11;
    strip_hop_by_hop(request.headers_mut());
    request.headers_mut().remove("x-forwarded-host");
    request.headers_mut().insert(HOST, host);
    Ok(())
}

pub(crate) fn strip_hop_by_hop(headers: &mut HeaderMap) {
    let listed = headers.get_all(CONNECTION).iter().filter_map(|value| value.to_str().ok());
    let listed: Vec<String> =
        listed.flat_map(|own| own.split(',')).map(|name| name.trim().to_owned()).collect();
    if headers.contains_key(TRANSFER_ENCODING) {
        headers.remove(CONTENT_LENGTH);
    }
    for name in listed.iter().map(String::as_str).chain(HOP_BY_HOP) {
        headers.remove(name);
    }
}
