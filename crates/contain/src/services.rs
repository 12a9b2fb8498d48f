//! What the sandbox can reach: the gate, the proxy and the broker.

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixListener;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use rustix::event::epoll;
use seamgate::effects::path;
use seamgate::{Enclosure, Gate, Options};
use seamgate_egress::{Egress, Session};
use seamgate_policy::Boundary;
use tokio::sync::oneshot;

use crate::error::{Context, Result};
use crate::sandbox::channel::MAX_PORTS;
use crate::sandbox::{PROXY_PORT, signals};
use crate::{Job, site};

/// Binding a lower port takes a capability, and nothing inside has one.
const FIRST_FREE_PORT: u16 = 1024;
/// How long the far end of a connection gets to close it, once the sandbox has ended.
const GRACE: Duration = Duration::from_secs(1);
/// As deep as a program's main thread, on which a hook judges the same events.
const STACK_BYTES: usize = 8 << 20;

pub const LOCAL_ONLY: &str = "the sandbox is drawn from this machine's policy files, so the path \
    rules and the dry run in the server's policy are only filtered";

pub struct Services {
    gate: Arc<Gate>,
    pub egress: Egress,

    /// What the person should know before the command starts.
    pub notices: Vec<String>,
    actor: Option<String>,
    session: Session,
}

impl Services {
    /// Under a team's server too, the boundary is drawn from this machine's policy files.
    pub fn new(options: Options, job: &Job) -> Result<(Self, Boundary)> {
        let local = Arc::new(Gate::new(Options { server: None, ..options.clone() }));
        let (boundary, notice) = local.boundary(true)?;
        let notice =
            notice.into_iter().chain(options.server.is_some().then(|| LOCAL_ONLY.to_owned()));
        let gate =
            if options.server.is_some() { Arc::new(Gate::new(options)) } else { local.clone() };
        let first_word = || job.command.first().map(|word| word.to_string_lossy().into_owned());
        let host = site::hosts(job).first().map(|host| host.name().to_owned());
        let session = Session {
            run: format!("contain-{:012x}", getrandom::u64().to("name the run")? >> 16),
            actor: job.actor.clone().or(host.clone()),
            cwd: boundary.place.cwd.clone(),
            program: host.or_else(first_word).unwrap_or_default(),
        };
        let egress = Egress::new(gate.clone(), session.clone())?;
        let notices = notice.chain(egress.warnings().to_vec()).collect();

        Ok((Self { gate, egress, notices, actor: job.actor.clone(), session }, boundary))
    }

    /// Keeps all that the command can write, so that what it does can be undone.
    pub fn enclose(
        &self,
        job: &Job,
        boundary: &Boundary,
    ) -> std::result::Result<Option<Enclosure>, String> {
        let (Session { run, actor, .. }, place) = (&self.session, &boundary.place);
        let command: Vec<_> = job.command.iter().map(|word| word.to_string_lossy()).collect();
        let path = |own: &String| match path::within("~", own) {
            Some(rest) => path::join(&place.home, rest),
            None => path::join(&place.root, own),
        };
        let writable = boundary.settings.write.iter().map(path).collect();
        Enclosure::begin(&self.gate, (run, actor.as_deref()), &command.join(" "), writable)
    }

    /// The ports to listen at inside: the proxy's, then those that lead to the same port outside.
    pub fn ports(&self) -> Vec<u16> {
        let mut forwarded = self.egress.forwarded_ports();
        forwarded.retain(|port| *port >= FIRST_FREE_PORT);
        forwarded.sort_unstable();
        forwarded.dedup();
        let proxy = (PROXY_PORT..).find(|port| !forwarded.contains(port));
        proxy.into_iter().chain(forwarded).take(MAX_PORTS).collect()
    }

    /// The variables that lead programs inside to the proxy and the broker.
    pub fn variables(&self) -> Vec<(String, String)> {
        let port = self.ports().first().copied().unwrap_or(PROXY_PORT);
        self.egress.variables((Ipv4Addr::LOCALHOST, port).into())
    }

    /// Answers at the listeners, which are in the order of [`Self::ports`].
    fn serve(self, socket: UnixListener, ports: Vec<TcpListener>) -> Result<Serving> {
        let start = || -> io::Result<Serving> {
            let mut runtime = tokio::runtime::Builder::new_current_thread();
            let runtime =
                runtime.enable_io().enable_time().thread_stack_size(STACK_BYTES).build()?;
            let entered = runtime.enter();
            socket.set_nonblocking(true)?;
            let socket = tokio::net::UnixListener::from_std(socket)?;
            let adopt = |own: TcpListener| own.set_nonblocking(true).and_then(|()| own.try_into());
            let mut ports = ports.into_iter().map(adopt);
            let proxy = ports.next().ok_or(io::ErrorKind::NotFound)??;
            let idle = self.egress.idle();
            runtime.spawn(self.egress.serve(proxy, ports.collect::<io::Result<_>>()?));
            runtime.spawn(seamgate_server::serve_agent(self.gate, socket, self.actor));
            drop(entered);
            let (stop, stopped) = oneshot::channel();
            let thread = thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
                signals::unblock_here();
                runtime.block_on(async {
                    drop(stopped.await);
                    drop(tokio::time::timeout(GRACE, idle).await);
                });
                runtime.shutdown_background();
            })?;
            Ok(Serving { stop, thread })
        };
        start().to("serve the sandbox")
    }
}

struct Serving {
    stop: oneshot::Sender<()>,
    thread: JoinHandle<()>,
}

/// The services, which start when they are first called on.
pub struct Desk {
    /// Is ready, once, when a connection waits.
    pub bell: OwnedFd,
    waiting: Option<(Services, UnixListener, Vec<TcpListener>)>,
    serving: Option<Serving>,
}

impl Desk {
    pub fn new(services: Services, socket: UnixListener, ports: Vec<TcpListener>) -> Result<Self> {
        let bell = epoll::create(epoll::CreateFlags::CLOEXEC).to("wait for connections")?;
        for listener in ports.iter().map(AsFd::as_fd).chain([socket.as_fd()]) {
            let data = epoll::EventData::new_u64(0);
            epoll::add(&bell, listener, data, epoll::EventFlags::IN).to("wait for connections")?;
        }
        Ok(Self { bell, waiting: Some((services, socket, ports)), serving: None })
    }

    pub fn open(&mut self) -> Result {
        if let Some((services, socket, ports)) = self.waiting.take() {
            self.bell = epoll::create(epoll::CreateFlags::CLOEXEC).to("wait for connections")?;
            self.serving = Some(services.serve(socket, ports)?);
        }
        Ok(())
    }

    /// Lets the last connections be recorded.
    pub fn close(self) {
        if let Some(Serving { stop, thread }) = self.serving {
            drop(stop);
            drop(thread.join());
        }
    }
}
