//! What a sandbox needs to know of the policy.

use seamgate_policy::Boundary;

use super::surroundings::Surroundings;
use crate::judge::Mode;
use crate::{Event, Fault, Gate};

impl Gate {
    /// What a sandbox in the working folder must hide and freeze, and what a person should know
    /// about the policy first. One that does not load is an error. With `will_run`, the policy is
    /// remembered, as it is for a verdict.
    pub fn boundary(&self, will_run: bool) -> Result<(Boundary, Option<String>), Fault> {
        let mode = if will_run { Mode::Enforce } else { Mode::Check };
        let Surroundings { place, in_force, .. } =
            &*self.surroundings(&Event::default(), None, mode)?;
        in_force.fault.clone().map_or(Ok(()), Err)?;
        let notice = in_force.notice.clone().or_else(|| in_force.reminder.clone());
        Ok((in_force.policy.boundary(place.clone())?, notice))
    }
}

/// Whether the log would mask something in `text`: a token, a private key or a URL's password.
pub fn shows_secret(text: &str) -> bool {
    crate::mask::text(text) != text
}
