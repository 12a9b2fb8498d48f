//! Where a gate finds its policy and keeps its state.

use std::env;
use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;

use crate::vocabulary::Server;

/// The variables that hold the gate's own credentials, which no tool may inherit.
pub const SECRET_VARIABLES: [&str; 3] =
    ["SEAMGATE_TOKEN", "SEAMGATE_STORE", "SEAMGATE_WEBHOOK_SECRET"];

/// Tells the time.
pub type Clock = Arc<dyn Fn() -> Timestamp + Send + Sync>;

/// Where a gate finds its policy and keeps its state.
#[derive(Clone)]
pub struct Options {
    /// A trusted file in the place of the project's `seamgate.yaml`.
    pub policy: Option<PathBuf>,
    /// The folder that holds the store.
    pub state: PathBuf,
    /// The URL of a PostgreSQL database that holds the store instead. It may hold a password.
    pub store: Option<String>,
    /// The server that judges and records, in the place of the project's policy and the store.
    pub server: Option<Server>,
    /// The user's home folder.
    pub home: PathBuf,
    /// The user's own policy files, where they exist.
    pub user_policies: Vec<PathBuf>,
    /// The administrator's policy file, where it exists.
    pub managed_policy: PathBuf,
    /// The folder in which an event without a `cwd` happens.
    pub cwd: PathBuf,
    /// The time, for tickets, windows and records.
    pub clock: Clock,
}

impl Options {
    /// The usual places: `SEAMGATE_POLICY`, `SEAMGATE_HOME`, `SEAMGATE_STORE`, `SEAMGATE_SERVER` and
    /// the XDG folders.
    pub fn from_environment() -> Self {
        let variable =
            |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let folder = |name| variable(name).filter(|path| path.is_absolute());
        let home = env::home_dir().unwrap_or_else(|| "/".into());
        let mut configs: Vec<_> = folder("XDG_CONFIG_HOME").into_iter().collect();
        configs.push(home.join(".config"));
        configs.dedup();
        let cwd = env::current_dir().unwrap_or_else(|_| "/".into());
        Self {
            policy: variable("SEAMGATE_POLICY"),
            store: variable("SEAMGATE_STORE").map(|url| url.to_string_lossy().into_owned()),
            server: Server::from_environment(),
            state: variable("SEAMGATE_HOME")
                .map_or_else(|| Self::usual_state(&home), |own| cwd.join(own)),
            user_policies: configs.iter().map(|own| own.join("seamgate/policy.yaml")).collect(),
            managed_policy: "/etc/seamgate/policy.yaml".into(),
            clock: Arc::new(Timestamp::now),
            home,
            cwd,
        }
    }

    /// The state folder where `SEAMGATE_HOME` names none.
    #[doc(hidden)]
    pub fn usual_state(home: &std::path::Path) -> PathBuf {
        let moved =
            env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|own| own.is_absolute());
        moved.unwrap_or_else(|| home.join(".local/state")).join("seamgate")
    }

    /// Like [`Self::absolute`], with links resolved. Patterns anchor at such paths, so that a
    /// protected file is known by whichever way it is reached.
    pub(crate) fn real(&self, path: impl AsRef<std::path::Path>) -> String {
        let path = self.absolute(path);
        std::fs::canonicalize(&path).map_or(path, |real| real.to_string_lossy().into_owned())
    }

    /// The project around `folder`.
    pub(crate) fn project(&self, folder: &str) -> seamgate_world::Project {
        seamgate_world::project(&self.real(folder))
    }

    /// Only the policy in `file` and a store in `state`: the user's and the administrator's
    /// policies have no say. For tests and examples.
    pub fn isolated(file: impl Into<PathBuf>, state: impl Into<PathBuf>) -> Self {
        let state = state.into();
        Self {
            policy: Some(file.into()),
            store: None,
            server: None,
            user_policies: Vec::new(),
            managed_policy: state.join("managed.yaml"),
            state,
            ..Self::from_environment()
        }
    }

    /// `path` as absolute, normalised text.
    pub(crate) fn absolute(&self, path: impl AsRef<std::path::Path>) -> String {
        seamgate_effects::path::join(&self.cwd.to_string_lossy(), &path.as_ref().to_string_lossy())
    }
}
