//! What the sandbox can reach: the gate, the proxy and the broker.

use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::net::UnixListener;
use std::sync::Arc;
use std::io;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use seamgate::{Gate, Options};
use seamgate_egress::{Egress, Session};
use seamgate_policy::Boundary;
use tokio::sync::oneshot;

use crate::error::{Context, Result};
use crate::sandbox::{PROXY_PORT, signals};
use crate::sandbox::channel::MAX_PORTS;
use crate::{Job, site};

/// Binding a lower port takes a capability, and nothing inside has one.
const FIRST_FREE_PORT: u16 = 1024;
/// How long the far end of a connection gets to close it, once the sandbox has ended.
const GRACE: Duration = Duration::from_secs(1);
/// As deep as a program's main thread, on which a hook judges the same events.
const STACK_BYTES: usize = 8 << 20;

pub struct Services {
    gate: Arc<Gate>,
    pub egress: Egress,
    pub is_dry_run: bool,
    /// What the person should know before the command starts.
    pub notices: Vec<String>,
    actor: Option<String>,
}

impl Services {
    /// Under a team's server too, the boundary is drawn from this machine's policy files.
    pub fn new(options: Options, job: &Job) -> Result<(Self, Boundary)> {
        let local = Arc::new(Gate::new(Options { server: None, ..options.clone() }));
        let boundary = local.boundary(true)?;
        let gate = if options.server.is_some() { Arc::new(Gate::new(options)) } else { local.clone() };
        let first_word = || job.command.first().map(|word| word.to_string_lossy().into_owned());
        let host = site::hosts(job).first().map(|host| host.name().to_owned());
        let session = Session {
            run: format!("contain-{:012x}", fastrand::u64(..1 << 48)),
            actor: job.actor.clone().or(host.clone()),
            cwd: boundary.place.cwd.clone(),
            program: host.or_else(first_word).unwrap_or_default(),
        };
        let egress = Egress::new(gate.clone(), session)?;
        let notices = local.reminder().into_iter().chain(egress.warnings().to_vec()).collect();
        let is_dry_run = local.is_dry_run();
        Ok((Self { gate, egress, is_dry_run, notices, actor: job.actor.clone() }, boundary))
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
    pub fn serve(self, socket: UnixListener, ports: Vec<TcpListener>) -> Result<Serving> {
        let start = || -> io::Result<Serving> {
            let mut runtime = tokio::runtime::Builder::new_current_thread();
            let runtime = runtime.enable_io().enable_time().thread_stack_size(STACK_BYTES).build()?;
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

pub struct Serving {
    stop: oneshot::Sender<()>,
    thread: JoinHandle<()>,
}

impl Serving {
    /// Lets the last connections be recorded.
    pub fn finish(self) {
        drop(self.stop);
        drop(self.thread.join());
    }
}
