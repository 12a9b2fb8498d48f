//! What all of a gateway's sessions share.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;
use std::{process, thread};

use seamgate::{Gate, Options};
use seamgate_http::Client;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::ledger::Ledger;
use crate::session::{Audience, Session};
use crate::upstream::Route;
use crate::{Config, Credentials, Error, Reference, Server, lock, spawn};

/// How often deadlines are looked at.
const TICK: Duration = Duration::from_millis(100);
/// How long the gateway may take to end after a signal.
const STOP_TIME: Duration = Duration::from_secs(3);
const MAX_SESSIONS: usize = 256;

pub(crate) struct Gateway {
    pub config: Config,
    pub options: Options,
    pub ledger: Ledger,
    pub route: Route,
    pub reference: Option<Reference>,
    /// The folders that the filesystem server was given.
    pub folders: Vec<String>,
    sessions: Mutex<HashMap<String, Arc<Session>>>,
}

impl Gateway {
    pub fn start(config: Config, options: Options) -> Result<Arc<Self>, Error> {
        seamgate::lineage::serve_host(&options);
        let held = Credentials::load(&options, &config.name)?;
        let (route, words) = match &config.server {
            Server::Command(words) => {
                (Route::Command { words: words.clone(), variables: held.variables }, &words[..])
            }
            Server::Url(url) => {
                (Route::Url(Arc::new(Client::new(url.clone(), held.headers(url))?)), &[][..])
            }
        };
        let started = Reference::started_by(words);
        let reference = config.contracts.or(started.map(|own| own.0));
        let operands = started.map_or(words.get(1..).unwrap_or_default(), |own| own.1);
        let folders = (operands.iter().filter(|_| reference == Some(Reference::Filesystem)))
            .map(|word| match word.strip_prefix("~/").or((word == "~").then_some("")) {
                Some(rest) => options.home.join(rest),
                None => options.cwd.join(word),
            })
            .filter_map(|folder| real_folder(&folder))
            .collect();
        let ledger = Ledger::new(Gate::new(options.clone()));
        ledger.take_over_doubts(&config.name.folder(&options).join("doubts"));
        let sessions = Mutex::default();
        let gateway =
            Arc::new(Self { config, options, ledger, route, reference, folders, sessions });

        let (mut signals, stopped) =
            (Signals::new([SIGHUP, SIGINT, SIGTERM])?, Arc::clone(&gateway));
        spawn(move || {
            if let Some(signal) = signals.forever().next() {
                // A client that has stopped reading could hold this up for ever.
                let (done, waiting) = mpsc::channel();
                drop(spawn(move || {
                    stopped.stop();
                    let _ = done.send(());
                }));
                let _ = waiting.recv_timeout(STOP_TIME);
                process::exit(128 + signal);
            }
        })?;
        let watched = Arc::clone(&gateway);
        spawn(move || watched.watch())?;
        Ok(gateway)
    }

    pub fn open(self: &Arc<Self>, audience: Audience) -> Result<Arc<Session>, String> {
        let mut sessions = lock(&self.sessions);
        let is_shared =
            |own: &&Arc<Session>| own.audience == Audience::Shared && own.end().is_none();
        if let Some(shared) =
            sessions.values().filter(|_| audience == Audience::Shared).find(is_shared)
        {
            return Ok(Arc::clone(shared));
        } else if sessions.len() >= MAX_SESSIONS {
            // Clients often leave without ending their session.
            let idle =
                sessions.values().filter_map(|own| Some((own.idle_time()?, Arc::clone(own))));
            let oldest = idle.max_by_key(|own| own.0).map(|own| own.1);
            let oldest = oldest.ok_or(format!("{MAX_SESSIONS} sessions are in use already"))?;
            sessions.remove(&oldest.id);
            spawn(move || oldest.close("the session was idle"))
                .map_err(|error| error.to_string())?;
        }
        let session = Session::open(Arc::clone(self), audience)?;
        sessions.insert(session.id.clone(), Arc::clone(&session));
        Ok(session)
    }

    pub fn session(&self, id: &str) -> Option<Arc<Session>> {
        let found = lock(&self.sessions).get(id).cloned();
        found.filter(|own| own.audience == Audience::One && own.end().is_none())
    }

    pub fn dismiss(&self, session: &Session) {
        lock(&self.sessions).remove(&session.id);
    }

    /// Ends every session, and with it its server.
    pub fn stop(&self) {
        let sessions: Vec<_> = lock(&self.sessions).values().cloned().collect();
        thread::scope(|scope| {
            for session in &sessions {
                let close = || session.close("the gateway was stopped");
                if thread::Builder::new().spawn_scoped(scope, close).is_err() {
                    close();
                }
            }
        });
        self.ledger.catch_up();
    }

    fn watch(&self) {
        loop {
            thread::sleep(TICK);
            let sessions: Vec<_> = lock(&self.sessions).values().cloned().collect();
            // The reader that left an effect may be held up by a client that does not read.
            self.ledger.catch_up();
            sessions.iter().for_each(Session::keep_time);
        }
    }
}

pub(crate) fn real_folder(path: &std::path::Path) -> Option<String> {
    Some(path.canonicalize().ok().filter(|own| own.is_dir())?.to_str()?.to_owned())
}
