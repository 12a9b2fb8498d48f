//! Accepts connections up to a bound, serves each, and drains them at the end.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::future::poll_fn;
use std::io;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::task::Poll;
use std::time::Duration;

use axum::Router;
use axum::http::{HeaderValue, Request, header};
use futures_util::FutureExt;
use futures_util::future::select;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use nix::sys::resource::{Resource, getrlimit};
use seamgate::lock;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tokio_rustls::TlsAcceptor;
use tower_service::Service;

use super::watch::{HEAD_TIME, Phase, Watch, Watched};
use crate::problem::Kind;

/// How many connections may be open, where the limit on open files allows it.
const MAX_CONNECTIONS: u64 = 10_000;
/// The most that a request's line and headers may weigh.
const MAX_HEAD_BYTES: usize = 32 << 10;
const MAX_BUFFER_BYTES: usize = 64 << 10;
/// How long requests under way may take once the server is stopping.
const DRAIN_TIME: Duration = Duration::from_secs(25);
/// How long a refused client may go on sending. Closing on it would destroy the answer.
const LINGER_TIME: Duration = Duration::from_secs(5);
/// How long such a client may pause.
const LINGER_PAUSE: Duration = Duration::from_millis(500);

/// A source of connections.
pub(crate) trait Accept {
    type Stream: AsyncRead + AsyncWrite + Unpin + Send + 'static;

    fn next(&self) -> impl Future<Output = io::Result<Self::Stream>> + Send;

    fn tls(&self) -> Option<TlsAcceptor> {
        None
    }
}

impl Accept for UnixListener {
    type Stream = UnixStream;

    async fn next(&self) -> io::Result<UnixStream> {
        Ok(self.accept().await?.0)
    }
}

/// The open connections that are not known to have brought a token, oldest first.
type Strangers = Mutex<BTreeMap<u64, (Arc<Watch>, AbortHandle)>>;

/// One connection's place among those that are open.
struct Seat {
    number: u64,
    strangers: Arc<Strangers>,
    _permit: OwnedSemaphorePermit,
}

impl Drop for Seat {
    fn drop(&mut self) {
        lock(&self.strangers).remove(&self.number);
    }
}

/// Serves until `stopping` turns true, and then until the requests under way are answered.
pub(crate) async fn serve(listener: impl Accept, router: Router, stopping: watch::Receiver<bool>) {
    // Half of the files are left for the store, and for outside checks.
    let files = getrlimit(Resource::RLIMIT_NOFILE).map_or(1024, |(soft, _)| soft);
    let capacity = (files / 2).min(MAX_CONNECTIONS) as u32;
    let seats = Arc::new(Semaphore::new(capacity as usize));
    let strangers = Arc::new(Strangers::default());
    let accepting = async {
        for number in 0.. {
            let Ok(stream) = listener.next().await else {
                // The cause, such as a lack of files, would recur at once.
                sleep(Duration::from_millis(20)).await;
                continue;
            };
            if seats.available_permits() == 0 {
                turn_out_oldest(&strangers);
            }
            let Ok(permit) = Arc::clone(&seats).acquire_owned().await else { return };
            let seat = Seat { number, strangers: Arc::clone(&strangers), _permit: permit };
            let watch = Arc::new(Watch::new());
            let link = Link { router: router.clone(), watch, stopping: stopping.clone() };
            let (watch, tls) = (Arc::clone(&link.watch), listener.tls());
            // Held across the start, so that the task cannot leave before it is listed.
            let mut listed = lock(&strangers);
            let task = tokio::spawn(link.open(stream, tls).map(|()| drop(seat)));
            listed.insert(number, (watch, task.abort_handle()));
        }
    };
    select(pin!(accepting), pin!(stopped(stopping.clone()))).await;
    drop(listener);
    let _ = timeout(DRAIN_TIME, seats.acquire_many(capacity)).await;
}

/// Connections without a token cannot keep out those with one.
fn turn_out_oldest(strangers: &Strangers) {
    let oldest = std::iter::from_fn(|| lock(strangers).pop_first());
    if let Some((_, (_, task))) = { oldest }.find(|(_, (watch, _))| !watch.is_known()) {
        task.abort();
    }
}

async fn stopped(mut stopping: watch::Receiver<bool>) {
    let _ = stopping.wait_for(|is_stopping| *is_stopping).await;
}

struct Link {
    router: Router,
    watch: Arc<Watch>,
    stopping: watch::Receiver<bool>,
}

impl Link {
    async fn open(self, stream: impl AsyncRead + AsyncWrite + Unpin, tls: Option<TlsAcceptor>) {
        let Some(tls) = tls else { return self.serve(stream).await };
        // Boxed, so that a plain connection does not carry the buffers of TLS.
        Box::pin(async {
            if let Ok(Ok(stream)) = timeout(HEAD_TIME, tls.accept(stream)).await {
                self.serve(stream).await;
            }
        })
        .await;
    }

    async fn serve(self, mut stream: impl AsyncRead + AsyncWrite + Unpin) {
        match self.exchange(&mut stream).await {
            Some(Phase::Head(_)) => {
                let _ = timeout(LINGER_PAUSE, stream.write_all(too_slow().as_bytes())).await;
            }
            Some(_) => return,
            None => {}
        }
        let _ = timeout(LINGER_TIME, async {
            let _ = stream.shutdown().await;
            let mut unread = vec![0; 16 << 10];
            while let Ok(Ok(1..)) = timeout(LINGER_PAUSE, stream.read(&mut unread)).await {}
        })
        .await;
    }

    /// Answers requests until the connection ends. If it stalled, gives the phase in which.
    async fn exchange(&self, stream: &mut (impl AsyncRead + AsyncWrite + Unpin)) -> Option<Phase> {
        let service = service_fn(|mut request: Request<Incoming>| {
            self.watch.enter(Phase::Busy);
            request.extensions_mut().insert(Arc::clone(&self.watch));
            self.router.clone().call(request).map(|Ok(mut response)| {
                self.watch.enter(Phase::Idle(Instant::now()));
                let headers = response.headers_mut();
                headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
                headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
                Ok::<_, Infallible>(response)
            })
        });
        let connection = http1::Builder::new()
            .half_close(true)
            .header_read_timeout(None)
            .max_header_size(MAX_HEAD_BYTES)
            .max_buf_size(MAX_BUFFER_BYTES)
            .serve_connection(TokioIo::new(Watched(stream, &self.watch)), service);
        let mut connection = pin!(connection);
        let mut stop = pin!(stopped(self.stopping.clone()).fuse());
        let mut alarm = pin!(sleep_until(Instant::now() + HEAD_TIME));
        poll_fn(|context| {
            if stop.as_mut().poll(context).is_ready() {
                connection.as_mut().graceful_shutdown();
            }
            if connection.as_mut().poll(context).is_ready() {
                return Poll::Ready(None);
            }
            let phase = self.watch.phase();
            let Some(deadline) = phase.deadline() else { return Poll::Pending };
            // The alarm is moved later only once it has rung, which spares most requests a timer.
            if deadline < alarm.deadline() {
                alarm.as_mut().reset(deadline);
            }
            while alarm.as_mut().poll(context).is_ready() {
                if alarm.deadline() == deadline {
                    return Poll::Ready(Some(phase));
                }
                alarm.as_mut().reset(deadline);
            }
            Poll::Pending
        })
        .await
    }
}

/// The answer to a head that never ended. The HTTP library has none.
fn too_slow() -> String {
    let cause = format!("the request's headers took more than {} s", HEAD_TIME.as_secs());
    let body = serde_json::to_string(&Kind::TooSlow.because(cause)).unwrap_or_default();
    format!(
        "HTTP/1.1 408 Request Timeout\r\ncontent-type: application/json\r\n\
         content-length: {}\r\nconnection: close\r\n\r\n{body}",
        body.len()
    )
}
