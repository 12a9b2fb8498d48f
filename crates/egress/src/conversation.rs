//! One client's connection: each request on it is a tunnel, a plain request or a brokered one.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hyper::body::Incoming;
use hyper::rt::{Read, Write};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::upgrade::{OnUpgrade, Upgraded};
use hyper::{Method, Request};
use hyper_util::rt::{TokioIo, TokioTimer};
use seamgate::lock;
use seamgate::network::Endpoint;
use serde_json::json;
use tokio::net::TcpStream;

use crate::admit::Pass;
use crate::forward::{Kept, Target};
use crate::refusal::{self, Refusal, Reply};
use crate::{Egress, tunnel};

/// How long a client may take over a request's head, or stay silent between requests.
const HEAD_TIME: Duration = Duration::from_secs(120);

pub(crate) struct Conversation {
    pub egress: Arc<Egress>,
    /// The listener, as the agent sees it.
    pub local: SocketAddr,
    /// The last request's connection to its server.
    pub kept: Mutex<Option<Kept>>,
    /// Inside a tunnel, the host that all requests are for.
    fixed: Option<Endpoint>,
    next: Mutex<Option<(OnUpgrade, Tunnel)>>,
}

/// What follows an accepted CONNECT.
enum Tunnel {
    Bytes(TcpStream, Box<Pass>),
    /// Some clients tunnel plain HTTP too. Its requests are judged like any other.
    Requests(Endpoint),
}

pub(crate) async fn hold(egress: Arc<Egress>, client: TcpStream, local: SocketAddr) {
    let begin = |fixed| Conversation {
        egress: Arc::clone(&egress),
        local,
        kept: Mutex::default(),
        fixed,
        next: Mutex::default(),
    };
    match begin(None).serve(TokioIo::new(client)).await {
        Some((client, Tunnel::Bytes(server, pass))) => {
            if let Ok(client) = client.downcast::<TokioIo<TcpStream>>() {
                let early = &client.read_buf;
                tunnel::relay(&egress, early, client.io.into_inner(), server, &pass).await;
            }
        }
        Some((client, Tunnel::Requests(host))) => drop(begin(Some(host)).serve(client).await),
        None => {}
    }
}

impl Conversation {
    async fn serve(
        self,
        client: impl Read + Write + Unpin + Send + 'static,
    ) -> Option<(Upgraded, Tunnel)> {
        let this = &self;
        let service = service_fn(|request| async move {
            Ok::<_, Infallible>(this.answer(request).await.unwrap_or_else(Refusal::reply))
        });
        let mut builder = http1::Builder::new();
        builder.timer(TokioTimer::new()).header_read_timeout(HEAD_TIME).half_close(true);
        builder.serve_connection(client, service).with_upgrades().await.ok()?;
        let (upgrade, tunnel) = lock(&self.next).take()?;
        Some((upgrade.await.ok()?, tunnel))
    }

    async fn answer(&self, mut request: Request<Incoming>) -> Result<Reply, Refusal> {
        let uri = request.uri();
        let is_secure = uri.scheme_str() == Some("https");
        let usual_port = if is_secure || request.method() == Method::CONNECT { 443 } else { 80 };
        if !matches!(uri.scheme_str(), None | Some("http" | "https")) {
            return Err(Refusal::malformed("the proxy carries only http and https"));
        }
        let named = uri.authority().map(|own| {
            Endpoint::parse(own.as_str(), usual_port)
                .ok_or_else(|| Refusal::malformed("the address names no plain host and port"))
        });
        let named = named.transpose()?;
        if request.method() == Method::CONNECT {
            let endpoint = named.filter(|_| self.fixed.is_none());
            let endpoint =
                endpoint.ok_or_else(|| Refusal::malformed("this CONNECT leads nowhere"))?;
            let tunnel = self.open(endpoint).await?;
            *lock(&self.next) = Some((hyper::upgrade::on(&mut request), tunnel));
            return Ok(refusal::text(String::new()));
        }
        match named.or_else(|| self.fixed.clone()).filter(|own| !self.is_local(own)) {
            Some(endpoint) => self.forward(request, Target { endpoint, is_secure }).await,
            None => self.broker(request).await,
        }
    }

    fn is_local(&self, endpoint: &Endpoint) -> bool {
        endpoint.address() == Some(self.local.ip()) && endpoint.port == self.local.port()
    }

    async fn open(&self, endpoint: Endpoint) -> Result<Tunnel, Refusal> {
        if self.is_local(&endpoint) {
            return Ok(Tunnel::Requests(endpoint));
        }
        let pass = tunnel::admit(&self.egress, endpoint).await?;
        if pass.endpoint.port == 80 {
            self.egress.report(&pass, Ok(json!({}))).await?;
            return Ok(Tunnel::Requests(pass.endpoint));
        }
        Ok(Tunnel::Bytes(tunnel::connect(&self.egress, &pass).await?, Box::new(pass)))
    }
}
