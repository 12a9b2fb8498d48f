//! The only way out of the sandbox: an HTTP proxy, and a broker that adds secrets to requests.
//!
//! Both share one listener. Each connection or request becomes an event, and the [`Gate`] decides.

mod admit;
mod broker;
mod conversation;
mod dial;
mod forward;
mod outside;
mod redact;
mod refusal;
mod tunnel;

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use seamgate::effects::path;
use seamgate::network::SecretSource;
use seamgate::{Event, Fault, Gate, Seam};
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;

use self::admit::Waiting;
use self::broker::Credential;
use self::dial::Dialer;
pub use self::outside::{Outside, Resolver};

/// Each takes two descriptors, of the 1,024 that a process usually has.
const MAX_CONNECTIONS: usize = 448;
const CROWDED: &[u8] =
    b"HTTP/1.1 503 seamgate has too many open connections\r\nconnection: close\r\n\r\n";
/// How long to wait after running out of descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

/// The contained command.
#[derive(Debug, Clone, Default)]
pub struct Session {
    /// The run in which its connections are recorded.
    pub run: String,
    /// Who acts.
    pub actor: Option<String>,
    /// The folder in which it starts.
    pub cwd: String,
    /// Its first word, which picks the preset for its model.
    pub program: String,
}

impl Session {
    fn event(self) -> Event {
        Event {
            run: self.run,
            actor: self.actor,
            cwd: Some(self.cwd),
            origin: seamgate::Origin::Session,
            ..<_>::default()
        }
    }
}

/// The proxy and the broker for one contained command.
pub struct Egress {
    gate: Arc<Gate>,
    session: Session,
    dialer: Dialer,
    credentials: Vec<Credential>,
    waiting: Waiting,
    places: Arc<Semaphore>,
    calls: Arc<AtomicU64>,
    loopback_ports: Vec<Option<u16>>,
    hidden_variables: Vec<String>,
    hidden_files: Vec<String>,
    warnings: Vec<String>,
}

impl Egress {
    /// Reads the policy and the values of its secrets. It needs no runtime.
    pub fn new(gate: Arc<Gate>, session: Session) -> Result<Self, Fault> {
        Self::within(gate, session, Outside::from_environment())
    }

    /// Like [`Self::new`], with other variables, names or certificates than this machine's.
    pub fn within(gate: Arc<Gate>, mut session: Session, outside: Outside) -> Result<Self, Fault> {
        session.program = path::name(&session.program).to_owned();
        let plan = gate.network(&session.cwd)?;
        let (mut credentials, mut warnings) = (Vec::new(), Vec::new());
        for secret in plan.secrets {
            let name = secret.name.clone();
            match Credential::load(secret, &outside) {
                Ok(credential) => credentials.push(credential),
                Err(cause) => warnings.push(format!("The secret {name} is not offered: {cause}.")),
            }
        }
        let (mut hidden_variables, mut hidden_files) = (Vec::new(), Vec::new());
        for source in plan.sources {
            match source {
                SecretSource::Variable(name) => hidden_variables.push(name),
                SecretSource::File(file) => hidden_files.push(file),
            }
        }
        let copies = outside.variables.iter().filter(|(_, value)| {
            credentials.iter().any(|credential| credential.redactor.finds(value.as_bytes()))
        });
        hidden_variables.extend(copies.map(|(name, _)| name.clone()));
        for hidden in [&mut hidden_variables, &mut hidden_files] {
            hidden.sort();
            hidden.dedup();
        }
        Ok(Self {
            dialer: Dialer::new(outside, &mut warnings),
            waiting: Waiting::default(),
            places: Arc::new(Semaphore::new(MAX_CONNECTIONS)),
            calls: Arc::new(AtomicU64::new(1)),
            loopback_ports: plan.loopback_ports,
            gate,
            session,
            credentials,
            hidden_variables,
            hidden_files,
            warnings,
        })
    }

    /// Gives what ends the session's run, with the error on which the command ended if it did.
    /// A command that made no connection has no run.
    pub fn ending(&self) -> impl FnOnce(Option<String>) + use<> {
        let (gate, calls, session) =
            (Arc::clone(&self.gate), Arc::clone(&self.calls), self.session.clone());
        move |error| {
            if calls.load(Ordering::Relaxed) > 1 {
                let _recorded = gate.handle(&Event {
                    event: Seam::RunEnd,
                    error: error.map(Into::into),
                    ..session.event()
                });
            }
        }
    }

    /// The variables to set inside, where the listener is at `address`.
    pub fn variables(&self, address: SocketAddr) -> Vec<(String, String)> {
        let local = format!("http://{address}");
        // Servers that the agent starts itself are reached directly, unless the policy names
        // every port of the machine's loopback.
        let direct =
            if self.loopback_ports.contains(&None) { "" } else { "localhost,127.0.0.1,::1" };
        let mut variables = vec![("NODE_USE_ENV_PROXY".to_owned(), "1".to_owned())];
        for (scheme, value) in
            [("http", &*local), ("https", &local), ("all", &local), ("no", direct)]
        {
            let name = format!("{scheme}_proxy");
            variables.extend([name.to_uppercase(), name].map(|name| (name, value.to_owned())));
        }
        for Credential { secret, placeholder, .. } in &self.credentials {
            variables.push((secret.name.clone(), placeholder.clone()));
            variables.push((secret.url_variable.clone(), format!("{local}{}", secret.base)));
        }
        variables
    }

    /// The variables that hold a secret's real value.
    pub fn hidden_variables(&self) -> &[String] {
        &self.hidden_variables
    }

    /// The files that hold a secret's real value.
    pub fn hidden_files(&self) -> &[String] {
        &self.hidden_files
    }

    /// What the person should know before the command starts.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The ports of 127.0.0.1 that should lead from inside to the same ports outside.
    pub fn forwarded_ports(&self) -> Vec<u16> {
        self.loopback_ports.iter().flatten().copied().collect()
    }

    /// Ends when no connection is open, and so the outcome of each has been recorded.
    pub fn idle(&self) -> impl Future<Output = ()> + use<> {
        let places = Arc::clone(&self.places);
        async move { drop(places.acquire_many(MAX_CONNECTIONS as u32).await) }
    }

    /// Answers for ever at `listener`, and at one listener for each of the `forwarded` ports.
    pub async fn serve(self, listener: TcpListener, forwarded: Vec<TcpListener>) {
        let egress = Arc::new(self);
        for listener in forwarded {
            tokio::spawn(Arc::clone(&egress).accept(listener, tunnel::forward_port));
        }
        egress.accept(listener, conversation::hold).await;
    }

    async fn accept<F: Future<Output = ()> + Send + 'static>(
        self: Arc<Self>,
        listener: TcpListener,
        answer: fn(Arc<Self>, TcpStream, SocketAddr) -> F,
    ) {
        loop {
            let Ok((mut client, _)) = listener.accept().await else {
                tokio::time::sleep(ACCEPT_PAUSE).await;
                continue;
            };
            let place = Arc::clone(&self.places).try_acquire_owned();
            let (Ok(place), Ok(local)) = (place, client.local_addr()) else {
                drop(client.write_all(CROWDED).await);
                continue;
            };
            drop(client.set_nodelay(true));
            let answering = answer(Arc::clone(&self), client, local);
            tokio::spawn(async move {
                answering.await;
                drop(place);
            });
        }
    }
}
