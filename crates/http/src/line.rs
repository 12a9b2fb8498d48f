//! What `ureq` lacks: cutting one request, and knowing whether a failed one was sent.

use std::cell::RefCell;
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::{Duration, Instant};

use ureq::Error;
use ureq::unversioned::resolver::Resolver;
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, DefaultConnector, NextTimeout, ShutdownHandle, Transport,
};

use crate::lock;
use crate::names::Names;
use crate::unix::Unix;

const CONNECT_TIME: Duration = Duration::from_secs(10);

thread_local! {
    /// The line of the request that this thread is making. `ureq` tells a transport nothing of it.
    static CURRENT: RefCell<Option<Line>> = const { RefCell::new(None) };
}

/// Lets another thread stop a request.
#[derive(Debug, Default, Clone)]
pub struct Line(Arc<Mutex<State>>);

#[derive(Debug, Default)]
struct State {
    is_withdrawn: bool,
    is_sent: bool,
    deadline: Option<Instant>,
    socket: Option<Weak<dyn ShutdownHandle>>,
}

impl Line {
    /// A request that has not been written yet never will be.
    pub fn withdraw(&self) {
        lock(&self.0).is_withdrawn = true;
    }

    /// Withdraws the request, and ends any wait for its response.
    pub fn cut(&self) {
        let mut state = lock(&self.0);
        state.is_withdrawn = true;
        state.socket.take().and_then(|own| own.upgrade()).inspect(|own| own.shutdown());
    }

    /// Whether it was withdrawn or cut.
    pub fn is_withdrawn(&self) -> bool {
        lock(&self.0).is_withdrawn
    }

    pub(crate) fn end_by(&self, deadline: Option<Instant>) {
        lock(&self.0).deadline = deadline;
    }

    /// Makes `request` on this line, and says whether any of it was written.
    pub(crate) fn carry<T>(&self, request: impl FnOnce() -> T) -> (T, bool) {
        CURRENT.set(Some(self.clone()));
        let outcome = request();
        CURRENT.set(None);
        (outcome, std::mem::take(&mut lock(&self.0).is_sent))
    }

    fn current() -> Self {
        CURRENT.with_borrow(Clone::clone).unwrap_or_default()
    }

    /// The time until the deadline, or else `usual`.
    fn time_left(&self, usual: Option<Duration>) -> Result<NextTimeout, Error> {
        let left = lock(&self.0).deadline.map(|own| own.saturating_duration_since(Instant::now()));
        match left.or(usual) {
            Some(Duration::ZERO) => Err(Error::Timeout(ureq::Timeout::Global)),
            Some(left) => Ok(NextTimeout { after: left.into(), ..NextTimeout::default() }),
            None => Ok(NextTimeout::default()),
        }
    }
}

/// Opens connections that keep to the line of whichever request they carry.
#[derive(Debug, Clone, Default)]
pub(crate) struct Dialer {
    pub socket: Option<PathBuf>,
    pub usual: Arc<DefaultConnector>,
}

impl Connector for Dialer {
    type Out = Connection;

    fn connect(
        &self,
        given: &ConnectionDetails,
        _: Option<()>,
    ) -> Result<Option<Connection>, Error> {
        let (socket, usual) = (Arc::new(OnceLock::new()), Arc::clone(&self.usual));
        let (noted, timeout) =
            (Arc::clone(&socket), Line::current().time_left(Some(CONNECT_TIME))?);
        let mut details = ConnectionDetails {
            addrs: Names::Now.empty(),
            resolver: &Names::Now,
            timeout,
            current_time: Arc::clone(&given.current_time),
            run_connector: Arc::new(move |to| {
                usual.connect(to, None)?.ok_or(Error::ConnectionFailed)
            }),
            register_shutdown: Arc::new(move |own| {
                noted.get_or_init(|| own);
                Ok(())
            }),
            ..*given
        };
        if self.socket.is_none() && given.config.proxy().is_none_or(ureq::Proxy::resolve_target) {
            details.addrs = Names::Now.resolve(given.uri, given.config, timeout)?;
        }
        let inner = match &self.socket {
            Some(path) => Box::new(Unix::open(path, &details)?),
            None => (details.run_connector)(&details)?,
        };
        Ok(Some(Connection { inner, socket: socket.get().cloned(), line: None, held: Vec::new() }))
    }
}

#[derive(Debug)]
pub(crate) struct Connection {
    inner: Box<dyn Transport>,
    socket: Option<Weak<dyn ShutdownHandle>>,
    line: Option<Line>,
    /// Output that waits, so that a small request's head and body wake the server once.
    held: Vec<u8>,
}

impl Connection {
    fn time_left(&self) -> Result<NextTimeout, Error> {
        self.line.as_ref().map_or(Ok(NextTimeout::default()), |own| own.time_left(None))
    }

    fn flush(&mut self) -> Result<(), Error> {
        let (held, timeout) = (std::mem::take(&mut self.held), self.time_left()?);
        if held.is_empty() {
            return Ok(());
        }
        self.inner.buffers().output()[..held.len()].copy_from_slice(&held);
        match self.inner.transmit_output(held.len(), timeout) {
            // A server that refuses a request by its head may close before the body is written.
            Err(Error::Io(error))
                if matches!(error.kind(), ErrorKind::BrokenPipe | ErrorKind::ConnectionReset) =>
            {
                Ok(())
            }
            outcome => outcome,
        }
    }
}

impl Transport for Connection {
    fn buffers(&mut self) -> &mut dyn Buffers {
        self.inner.buffers()
    }

    fn transmit_output(&mut self, amount: usize, _: NextTimeout) -> Result<(), Error> {
        if self.line.is_none() {
            let line = self.line.insert(Line::current());
            line.time_left(None)?;
            let mut state = lock(&line.0);
            if state.is_withdrawn {
                return Err(io::Error::other("the request was withdrawn").into());
            }
            (state.is_sent, state.socket) = (true, self.socket.clone());
        }
        let output = self.inner.buffers().output();
        let (fresh, room) = (output[..amount].to_vec(), output.len());
        if self.held.len() + amount > room {
            self.flush()?;
        }
        self.held.extend(fresh);
        Ok(())
    }

    fn await_input(&mut self, _: NextTimeout) -> Result<bool, Error> {
        self.flush()?;
        loop {
            match self.inner.await_input(self.time_left()?) {
                Err(Error::Io(error)) if error.kind() == ErrorKind::Interrupted => {}
                outcome => return outcome,
            }
        }
    }

    /// `ureq` asks this before it keeps a connection. From then on the old line must not cut it.
    fn is_open(&mut self) -> bool {
        self.line.take().inspect(|line| lock(&line.0).socket = None);
        self.inner.is_open()
    }

    fn is_tls(&self) -> bool {
        self.inner.is_tls()
    }
}
