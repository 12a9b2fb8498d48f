//! What an agent may read of the store over its socket.

use std::time::Instant;

use crate::operator::details;
use crate::{Client, Fault, Gate, RunDetails};

impl Gate {
    /// The run with this id, if a client in this gate's sandbox could send events in it.
    pub fn claimed_run(&self, id: &str) -> Result<Option<RunDetails>, Fault> {
        let deadline = Instant::now() + self.timeout();
        let found = self.store.read(deadline, |own| details(own, id, (self.options.clock)()))?;
        let client = Client::default();
        Ok(found.filter(|own| client.claim(&own.run, &self.own_project().identity).is_ok()))
    }
}
