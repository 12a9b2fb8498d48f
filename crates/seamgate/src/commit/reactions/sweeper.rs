//! A server's part in delivering reactions.

use std::collections::BTreeSet;
use std::time::Duration;

use super::courier::Courier;
use super::outbox::Shelf;
use super::{PROCESS, Process, threads};
use crate::base::lock;
use crate::vocabulary::Options;

const INTERVAL: Duration = Duration::from_millis(500);

/// Finds the messages that no verdict of this server has told it of: those of other servers, of
/// hooks, and from before it started.
pub struct Sweeper {
    all: Courier,
    /// The console's URL, until it is saved for the links in what hooks deliver.
    unsaved: Option<String>,
}

impl Sweeper {
    /// Makes this process a server, whose console is at `public_url`, and which delivers in threads.
    pub fn new(options: &Options, public_url: &str) -> Self {
        let public_url = public_url.trim_end_matches('/').to_owned();
        *lock(&PROCESS) = Process::Server(public_url.clone());
        Self { all: Courier::new(options, ""), unsaved: Some(public_url) }
    }

    /// Sets off what is due, and says when to sweep again. A store that fails is tried again then.
    pub fn sweep(&mut self) -> Duration {
        let all = &self.all;
        self.unsaved.take_if(|url| all.change(|tables| Shelf::Link.put(tables, "", url)).is_ok());
        let now = (all.options.clock)();
        let due = all.waiting().unwrap_or_default().into_iter().filter(|entry| entry.due <= now);
        let lanes: BTreeSet<String> = due.map(|entry| entry.lane).collect();
        lanes.iter().for_each(|lane| threads::wake(&all.options, lane));
        INTERVAL.max(all.nap())
    }
}
