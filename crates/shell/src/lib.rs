//! Turns shell command text into effects, with no I/O except through [`Facts`].

use seamgate_effects::{Effect, Facts, Kind, Opacity, Place, Step};

/// Why a command could not be read to its end. It is never a pass.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The command is past a limit on size, nesting or expansion.
    #[error("{0}")]
    Limit(String),
    /// The verdict's time ran out.
    #[error("the deadline passed while reading the command")]
    Deadline,
}

/// What running `command` in bash would do.
pub fn effects(_command: &str, place: &Place, facts: &dyn Facts) -> Result<Vec<Effect>, Error> {
    effects_of_steps(Vec::new(), place, facts)
}

/// What a tool that takes these steps would do.
pub fn effects_of_steps(_: Vec<Step>, _: &Place, _: &dyn Facts) -> Result<Vec<Effect>, Error> {
    let why = "this build cannot read commands".into();
    Ok(vec![Kind::Opaque { opacity: Opacity::Syntax, why }.into()])
}

/// Whether `bash -n` would accept `command`.
pub fn parses(_command: &str) -> bool {
    false
}
