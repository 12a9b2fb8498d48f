//! Carries a tunnel's bytes, without reading more of them than the name that TLS asks for.

use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{select, try_join};
use rustls::server::Acceptor;
use seamgate::network::Endpoint;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use crate::Egress;
use crate::admit::Pass;
use crate::refusal::Refusal;

const BUFFER_BYTES: usize = 128 << 10;
/// How often an open tunnel looks for a halt.
const HALT_INTERVAL: Duration = Duration::from_secs(2);
/// The first byte of each kind of TLS record.
const TLS_RECORDS: std::ops::RangeInclusive<u8> = 0x14..=0x17;
const MAX_HELLO_BYTES: usize = 128 << 10;

pub(crate) async fn admit(egress: &Arc<Egress>, endpoint: Endpoint) -> Result<Pass, Refusal> {
    let details = json!({"method": "CONNECT", "url": endpoint.to_string()});
    egress.admit(endpoint, details, None).await
}

pub(crate) async fn connect(egress: &Arc<Egress>, pass: &Pass) -> Result<TcpStream, Refusal> {
    let server = egress.dialer.connect(pass, true).await;
    let outcome = server.as_ref().map(|own| json!({"peer": own.peer_addr().ok()}));
    egress.report(pass, outcome).await?;
    server
}

/// Joins a client of a port inside to the same port of 127.0.0.1 outside. The protocol is unknown,
/// so a refusal only closes the connection.
pub(crate) async fn forward_port(egress: Arc<Egress>, client: TcpStream, local: SocketAddr) {
    let endpoint = Endpoint { host: "127.0.0.1".into(), port: local.port() };
    if let Ok(pass) = admit(&egress, endpoint).await
        && let Ok(server) = connect(&egress, &pass).await
    {
        relay(&egress, &[], client, server, &pass).await;
    }
}

/// `early` is what the client has sent already.
pub(crate) async fn relay(
    egress: &Arc<Egress>,
    early: &[u8],
    mut client: TcpStream,
    mut server: TcpStream,
    pass: &Pass,
) {
    let ((from_client, to_client), (from_server, mut to_server)) = (client.split(), server.split());
    let outward = async {
        let mut from_client = buffered(AsyncReadExt::chain(early, from_client));
        if pass.endpoint.address().is_none() {
            let (hello, name) = client_hello(&mut from_client).await?;
            if let Some(name) = name.filter(|name| *name != pass.endpoint.host) {
                admit_name(egress, Endpoint { host: name, port: pass.endpoint.port }).await?;
            }
            to_server.write_all(&hello).await?;
        }
        pour(from_client, to_server).await
    };
    let halt = async {
        loop {
            tokio::time::sleep(HALT_INTERVAL).await;
            if egress.is_halted(pass).await {
                return;
            }
        }
    };
    let both_ways = try_join(outward, pour(buffered(from_server), to_client));
    select(pin!(both_ways), pin!(halt)).await;
}

/// One address can serve many hosts, so a handshake for another than was judged is judged too.
async fn admit_name(egress: &Arc<Egress>, endpoint: Endpoint) -> io::Result<()> {
    let attempt = async { egress.report(&admit(egress, endpoint).await?, Ok(json!({}))).await };
    attempt.await.map_err(|refusal| io::Error::other(refusal.reason))
}

/// If the client opens with TLS, its whole greeting and the server name in it.
async fn client_hello(
    client: &mut BufReader<impl AsyncRead + Unpin>,
) -> io::Result<(Vec<u8>, Option<String>)> {
    let mut hello = Vec::new();
    if !client.fill_buf().await?.first().is_some_and(|byte| TLS_RECORDS.contains(byte)) {
        return Ok((hello, None));
    }
    let mut acceptor = Acceptor::default();
    loop {
        let arrived = client.fill_buf().await?;
        let taken = acceptor.read_tls(&mut &*arrived)?;
        hello.extend_from_slice(&arrived[..taken]);
        client.consume(taken);
        match acceptor.accept() {
            Ok(Some(accepted)) => {
                let name = accepted.client_hello().server_name().map(str::to_ascii_lowercase);
                return Ok((hello, name.map(|own| own.trim_end_matches('.').to_owned())));
            }
            Ok(None) if taken > 0 && hello.len() < MAX_HELLO_BYTES => {}
            _ => return Err(io::ErrorKind::InvalidData.into()),
        }
    }
}

fn buffered<R: AsyncRead>(source: R) -> BufReader<R> {
    BufReader::with_capacity(BUFFER_BYTES, source)
}

async fn pour(
    mut source: BufReader<impl AsyncRead + Unpin>,
    mut sink: impl AsyncWrite + Unpin,
) -> io::Result<()> {
    tokio::io::copy_buf(&mut source, &mut sink).await?;
    sink.shutdown().await
}
