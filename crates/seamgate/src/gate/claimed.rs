//! What an agent may read of the store over its socket.

use std::time::Instant;

use crate::operator::details;
use crate::{Client, Fault, Gate, RunDetails};

impl Gate {
    /// The run with this id, if a client could send events in it: one of `actor`'s, or with no
    /// actor one of this gate's own project.
    pub fn claimed_run(&self, id: &str, actor: Option<&str>) -> Result<Option<RunDetails>, Fault> {
        let deadline = Instant::now() + self.timeout();
        let found = self.store.read(deadline, |own| details(own, id, (self.options.clock)()))?;
        let client = Client { actor: actor.map(str::to_owned), ..Client::default() };
        Ok(found.filter(|own| client.claim(&own.run, &self.own_project().identity).is_ok()))
    }
}
