//! Follows what a connection is doing, so that one which stalls can be ended.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll};
use std::time::Duration;

use seamgate::lock;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::time::Instant;

/// How long a request's line and headers may take, and a TLS handshake.
pub(super) const HEAD_TIME: Duration = Duration::from_secs(5);
/// How long a connection may go without a byte written to it. Load balancers give up sooner, so
/// none sends a request into a connection that is closing.
const IDLE_TIME: Duration = Duration::from_secs(75);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Phase {
    /// A request's head is awaited, since this time.
    Head(Instant),
    /// A handler is at work, which has deadlines of its own.
    Busy,
    /// A response is being sent, or has been. This is when it last made progress.
    Idle(Instant),
}

impl Phase {
    pub fn deadline(self) -> Option<Instant> {
        match self {
            Self::Head(since) => Some(since + HEAD_TIME),
            Self::Busy => None,
            Self::Idle(since) => Some(since + IDLE_TIME),
        }
    }
}

/// What is known of one connection.
pub(crate) struct Watch {
    phase: Mutex<Phase>,
    is_known: AtomicBool,
}

impl Watch {
    pub(super) fn new() -> Self {
        Self { phase: Phase::Head(Instant::now()).into(), is_known: false.into() }
    }

    pub(super) fn phase(&self) -> Phase {
        *lock(&self.phase)
    }

    pub(super) fn enter(&self, phase: Phase) {
        *lock(&self.phase) = phase;
    }

    /// Notes that it has brought a valid token, so that it keeps its place when the server is full.
    pub fn recognise(&self) {
        self.is_known.store(true, Ordering::Relaxed);
    }

    pub(super) fn is_known(&self) -> bool {
        self.is_known.load(Ordering::Relaxed)
    }

    fn wrote(&self, outcome: Poll<io::Result<usize>>) -> Poll<io::Result<usize>> {
        if matches!(outcome, Poll::Ready(Ok(1..))) && self.phase() != Phase::Busy {
            self.enter(Phase::Idle(Instant::now()));
        }
        outcome
    }
}

/// A stream that tells its `Watch` of its progress.
pub(super) struct Watched<'a, S>(pub &'a mut S, pub &'a Watch);

impl<S: AsyncRead + Unpin> AsyncRead for Watched<'_, S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        let outcome = Pin::new(&mut *self.0).poll_read(context, buffer);
        if buffer.filled().len() > before && matches!(self.1.phase(), Phase::Idle(_)) {
            self.1.enter(Phase::Head(Instant::now()));
        }
        outcome
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Watched<'_, S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.1.wrote(Pin::new(&mut *self.0).poll_write(context, bytes))
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.1.wrote(Pin::new(&mut *self.0).poll_write_vectored(context, slices))
    }

    fn is_write_vectored(&self) -> bool {
        self.0.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.0).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut *self.0).poll_shutdown(context)
    }
}
