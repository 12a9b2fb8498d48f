//! The two kinds of server: a team's, and the socket of one agent.

use std::sync::{Arc, Mutex};

use axum::http::request::Parts;
use seamgate::{Fault, Operator, OperatorError, Options, Token, TokenRole};
use tokio::sync::{Semaphore, watch};

use crate::Error;
use crate::admission::{Door, brought};
use crate::answer::Answer;
use crate::api::Streams;
use crate::judges::{Judges, Pool};
use crate::keys::Keys;
use crate::net::Watch;
use crate::probe::Probe;
use crate::problem::Kind;

/// How many pages, decisions and the like are worked on at once.
const OPERATOR_THREADS: usize = 8;
/// How many requests may walk the whole log at once. They have threads of their own.
const WALKER_THREADS: usize = 2;

/// Who makes a request.
#[derive(Clone)]
pub(crate) enum Caller {
    /// Someone with a token or a session, whose secret has this digest.
    Holder { token: Arc<Token>, digest: String },
    /// Whoever can reach an agent's socket.
    Inside(Option<Arc<str>>),
}

impl Caller {
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Holder { token, .. } => Some(&token.name),
            Self::Inside(actor) => actor.as_deref(),
        }
    }

    pub fn role(&self) -> TokenRole {
        match self {
            Self::Holder { token, .. } => token.role,
            Self::Inside(_) => TokenRole::Actor,
        }
    }

    /// The one actor whose work it may see, and as whom it speaks; `None` for all.
    pub fn actor(&self) -> Option<&str> {
        self.name().filter(|_| self.role() == TokenRole::Actor)
    }

    /// Its actor, unless it is in a sandbox, where it shares the gate's machine and project.
    pub fn token_owner(&self) -> Option<&str> {
        self.actor().filter(|_| matches!(self, Self::Holder { .. }))
    }

    pub fn sees(&self, actor: Option<&str>) -> bool {
        self.actor().is_none_or(|own| actor == Some(own))
    }
}

/// A caller, and why the store could not confirm that its token still holds, if so.
pub(crate) type Identified = (Caller, Option<Fault>);

/// What the routes that both kinds of server have need.
pub(crate) trait Backend: Send + Sync + 'static {
    fn judges(&self) -> &Judges;

    /// Turns away a request that a web page may have been made to send.
    fn screen(&self, request: &Parts) -> Answer<()>;

    fn identify(&self, request: &Parts) -> impl Future<Output = Answer<Identified>> + Send;
}

/// The socket of one agent. It has no `Operator`, so nothing behind it can approve.
pub(crate) struct Socket {
    judges: Judges,
    actor: Option<Arc<str>>,
}

impl Socket {
    pub fn new(judges: Judges, actor: Option<String>) -> Self {
        Self { judges, actor: actor.map(Into::into) }
    }
}

impl Backend for Socket {
    fn judges(&self) -> &Judges {
        &self.judges
    }

    fn screen(&self, _: &Parts) -> Answer<()> {
        Ok(())
    }

    async fn identify(&self, request: &Parts) -> Answer<Identified> {
        recognise(request);
        Ok((Caller::Inside(self.actor.clone()), None))
    }
}

/// A team's server.
pub(crate) struct Team {
    pub judges: Judges,
    pub operator: Arc<Operator>,
    pub keys: Keys,
    pub probe: Probe,
    pub door: Door,
    pub streams: Streams,
    pub stopping: watch::Receiver<bool>,
    /// Why the policy's files are not what is in force, as last seen.
    pub policy_error: Mutex<Option<String>>,
    pub pages: Pool,
    pub walks: Pool,
}

impl Team {
    pub fn new(
        options: Options,
        judges: Judges,
        door: Door,
        stopping: watch::Receiver<bool>,
    ) -> Result<Self, Error> {
        Ok(Self {
            keys: Keys::read(Operator::new(options.clone())).map_err(Error::from)?,
            probe: Probe::new(Operator::new(options.clone())),
            operator: Arc::new(Operator::new(options)),
            streams: Streams::default(),
            policy_error: Mutex::default(),
            pages: Pool(Arc::new(Semaphore::new(OPERATOR_THREADS))),
            walks: Pool(Arc::new(Semaphore::new(WALKER_THREADS))),
            judges,
            door,
            stopping,
        })
    }

    /// Lends the operator to `work`, on a thread that may wait.
    pub async fn operate<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Operator) -> Result<T, OperatorError> + Send + 'static,
    ) -> Answer<T> {
        let operator = Arc::clone(&self.operator);
        Ok(self.pages.run(move || work(&operator)).await??)
    }

    /// Like [`Self::operate`], for work that grows with the log.
    pub async fn walk<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Operator) -> Result<T, OperatorError> + Send + 'static,
    ) -> Answer<T> {
        let operator = Arc::clone(&self.operator);
        Ok(self.walks.run(move || work(&operator)).await??)
    }

    /// The owner of the secret with this digest.
    pub async fn holder(&self, digest: String) -> Answer<Identified> {
        let (keyring, doubt) = self.keys.current().await;
        match (keyring.owner(&digest), doubt) {
            (Some(token), doubt) => {
                Ok((Caller::Holder { token: Arc::clone(token), digest }, doubt))
            }
            (None, None) => Err(Kind::Unauthorized
                .because("the token, session or code is unknown, revoked, spent or expired")),
            // A stranger is not told where the store is.
            (None, Some(_)) => Err(Kind::Unavailable.because("the server cannot reach its store")),
        }
    }
}

impl Backend for Team {
    fn judges(&self) -> &Judges {
        &self.judges
    }

    fn screen(&self, request: &Parts) -> Answer<()> {
        self.door.screen(request)
    }

    async fn identify(&self, request: &Parts) -> Answer<Identified> {
        let identified = self.holder(brought(request)?).await?;
        recognise(request);
        Ok(identified)
    }
}

fn recognise(request: &Parts) {
    if let Some(watch) = request.extensions.get::<Arc<Watch>>() {
        watch.recognise();
    }
}
