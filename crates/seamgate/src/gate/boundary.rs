//! What a sandbox needs to know of the policy.

use seamgate_policy::Boundary;

use crate::judge::Mode;
use crate::{Event, Fault, Gate};

impl Gate {
    /// What a sandbox in the working folder must hide and freeze. A policy that does not load is an
    /// error. With `will_run`, the policy is remembered, as it is for a verdict.
    pub fn boundary(&self, will_run: bool) -> Result<Boundary, Fault> {
        let mode = if will_run { Mode::Enforce } else { Mode::Check };
        let surroundings = self.surroundings(&Event::default(), None, mode)?;
        surroundings.in_force.fault.clone().map_or(Ok(()), Err)?;
        surroundings.in_force.policy.boundary(surroundings.place.clone())
    }

    /// What a person should know about the policy before an agent starts in the working folder.
    pub fn reminder(&self) -> Option<String> {
        let in_force = &self.surroundings(&Event::default(), None, Mode::Enforce).ok()?.in_force;
        in_force.notice.clone().or_else(|| in_force.reminder.clone())
    }
}

/// Whether the log would mask something in `text`: a token, a private key or a URL's password.
pub fn shows_secret(text: &str) -> bool {
    crate::mask::text(text) != text
}
