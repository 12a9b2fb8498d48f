//! `seamgate reactions`.

use std::io;
use std::process::ExitCode;

use seamgate::{Operator, Options, ReactionStatus};
use serde_json::json;

use crate::output::{Outcome, Output, count};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  seamgate reactions\n  seamgate reactions retry")]
pub struct Reactions {
    #[command(subcommand)]
    command: Option<ReactionCommand>,
}

#[derive(clap::Subcommand)]
enum ReactionCommand {
    /// Try now every message that waits or was given up
    #[command(after_help = "Example:\n  seamgate reactions retry")]
    Retry,
    /// Drop every message that waits or was given up
    #[command(after_help = "Example:\n  seamgate reactions clear")]
    Clear,
    /// What a hook starts in the background
    #[command(hide = true)]
    Carry { lane: String },
}

impl Reactions {
    pub fn run(self, options: Options, output: &mut Output) -> Outcome {
        let options = Options { server: None, ..options };
        let operator = || Operator::new(options.clone());
        let mut report = |done: &str, number: usize| {
            output.item(&json!({"messages": number}), |_, _| Ok(()))?;
            output.line(format!("{done} {}.", count(number, "message")))
        };
        match self.command {
            Some(ReactionCommand::Carry { lane }) => seamgate::carry_lane(&options, &lane)?,
            Some(ReactionCommand::Retry) => report("Trying", operator().retry_reactions()?)?,
            Some(ReactionCommand::Clear) => report("Dropped", operator().clear_reactions()?)?,
            None => {
                let reactions = operator().reactions()?;
                reactions.iter().try_for_each(|reaction| output.item(reaction, show))?;
                output.line(format!(
                    "{} with messages so far.",
                    count(reactions.len(), "reaction")
                ))?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn show(output: &mut Output, status: &ReactionStatus) -> io::Result<()> {
    let ReactionStatus { reaction, file, waiting, failed, error } = status;
    output.line(format!("{reaction}  {waiting} waiting, {failed} given up  ({file})"))?;
    error.iter().try_for_each(|error| output.line(format!("  Last failure: {error}")))
}
