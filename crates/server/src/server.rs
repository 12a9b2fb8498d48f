//! Starting and stopping.

use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{join, select};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use seamgate::{Gate, Options};
use seamgate_http::Url;
use tokio::net::UnixListener;
use tokio::runtime::{self, Runtime};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::watch;

use crate::admission::Door;
use crate::judges::{Judges, STACK_BYTES};
use crate::net::{self, Listener};
use crate::site::{Socket, Team};
use crate::{Collector, Error, Tls, api, background, console};

/// More threads than this find no work, since requests wait for the store and not for them.
const MAX_WORKERS: usize = 4;
/// How many groups of events a shared database commits side by side.
const SHARED_COMMITTERS: usize = 4;
/// The limit on open files that the server asks for.
const WANTED_FILES: u64 = 20_000;

/// How a server is reached, and where it sends its records.
pub struct Settings {
    /// `HOST:PORT`, or a port on loopback.
    pub listen: String,
    /// Needed beyond loopback.
    pub tls: Option<Tls>,
    /// Where people reach the server, if not at its own address.
    pub public_url: Option<Url>,
    /// Where records are exported to.
    pub collector: Option<Collector>,
}

/// A server that has its address, its policy and its store, and is yet to answer.
pub struct Server {
    listener: Listener,
    url: String,
    public_url: String,
    sweeper: seamgate::Sweeper,
    team: Arc<Team>,
    collector: Option<Collector>,
    signals: [Signal; 2],
    stop: watch::Sender<bool>,
    runtime: Runtime,
}

impl Server {
    /// Fails if the address, the certificate, the policy or the store cannot be used.
    pub fn start(options: Options, settings: Settings) -> Result<Self, Error> {
        let options = Options { server: None, ..options };
        if let Ok((soft, hard)) = getrlimit(Resource::RLIMIT_NOFILE) {
            // With a lower limit the server holds fewer connections.
            let _ = setrlimit(Resource::RLIMIT_NOFILE, WANTED_FILES.clamp(soft, hard), hard);
        }
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let mut builder = runtime::Builder::new_multi_thread();
        builder.worker_threads((cores / 2).clamp(1, MAX_WORKERS));
        builder.thread_stack_size(STACK_BYTES).enable_all();
        let runtime = builder.build().map_err(Error::from)?;

        let entered = runtime.enter();
        let is_secure = settings.tls.is_some();
        let listener = Listener::bind(&settings.listen, settings.tls)?;
        let on = |kind| signal(kind).map_err(Error::from);
        let signals = [on(SignalKind::terminate())?, on(SignalKind::interrupt())?];
        drop(entered);

        let address = listener.address().map_err(Error::from)?;
        let scheme = if is_secure { "https" } else { "http" };
        let url = format!("{scheme}://{address}");
        let public_url = match &settings.public_url {
            Some(public) if public.is_exposed() => {
                return Err(Error::from("beyond loopback the public URL must be https://"));
            }
            Some(public) => public.origin(),
            None if address.ip().is_unspecified() => {
                format!("{scheme}://localhost:{}", address.port())
            }
            None => url.clone(),
        };
        let door = Door::new(is_secure, &public_url);
        let committers = if options.store.is_some() { SHARED_COMMITTERS } else { 1 };
        let gate = Gate::serving(options.clone()).map_err(Error::from)?;
        // Opens the store, which the first events would otherwise each wait for on a thread.
        gate.ticket("").map_err(Error::from)?;
        let judges = Judges::start(Arc::new(gate), committers).map_err(Error::from)?;
        let (stop, stopping) = watch::channel(false);
        let sweeper = seamgate::Sweeper::new(&options, &public_url);
        let team = Arc::new(Team::new(options, judges, door, stopping)?);
        let collector = settings.collector;
        Ok(Self { listener, url, public_url, sweeper, team, collector, signals, stop, runtime })
    }

    /// The address that it listens on.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// A link with which `approver` can open the console, once and soon.
    pub fn sign_in_link(&self, approver: &str) -> Result<String, Error> {
        let code = self.team.operator.sign_in_code(approver).map_err(Error::from)?;
        Ok(format!("{}/#code={code}", self.public_url))
    }

    /// Answers until SIGTERM or SIGINT, and then until the requests under way are answered.
    pub fn run(self) -> Result<(), Error> {
        let Self { listener, team, signals: [mut term, mut interrupt], stop, runtime, .. } = self;
        let chores = background::start(&team, self.collector, self.sweeper).map_err(Error::from)?;
        let router = console::add_to(api::team().into_router(&team));
        let serving = runtime.spawn(net::serve(listener, router, team.stopping.clone()));
        let _ = runtime.block_on(join(serving, async {
            select(pin!(term.recv()), pin!(interrupt.recv())).await;
            stop.send_replace(true);
        }));
        chores.finish();
        runtime.shutdown_timeout(Duration::from_secs(1));
        Ok(())
    }
}

/// Serves only what an agent may do, without tokens, until the future is dropped. Whoever can reach
/// the socket speaks as `actor`, or as whoever the event names if there is none.
pub async fn serve_agent(
    gate: Arc<Gate>,
    listener: UnixListener,
    actor: Option<String>,
) -> io::Result<()> {
    let socket = Arc::new(Socket::new(Judges::start(gate, 1)?, actor));
    let (_stop, stopping) = watch::channel(false);
    net::serve(listener, api::socket().into_router(&socket), stopping).await;
    Ok(())
}
