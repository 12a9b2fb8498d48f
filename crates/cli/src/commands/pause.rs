//! `seamgate pause`.

use std::process::ExitCode;

use seamgate::{Operator, Options, Period, local_user};

use crate::output::{Outcome, Output, local};

#[derive(clap::Args)]
#[command(after_help = "With no option, says whether a pause is on.\n\n\
    Example:\n  seamgate pause --for 10m\n  seamgate pause --lift")]
pub struct Pause {
    /// How long, up to 24h
    #[arg(long = "for", value_name = "TIME", conflicts_with = "lift")]
    length: Option<Period>,
    /// End the pause now
    #[arg(long)]
    lift: bool,
    /// For the log
    #[arg(long)]
    note: Option<String>,
}

impl Pause {
    pub fn run(self, options: Options, output: &mut Output) -> Outcome {
        let has_server = options.server.is_some();
        // A pause is this machine's, whoever judges.
        let operator = Operator::new(Options { server: None, ..options });
        let note = self.note.as_deref();
        let pause = match self.length {
            Some(length) => Some(operator.pause(length, &local_user(), note)?),
            None if self.lift => operator.lift_pause(&local_user(), note)?,
            None => operator.current_pause(),
        };
        let Some(pause) = pause else {
            output.line("No pause is on. To start one: seamgate pause --for 10m")?;
            return Ok(ExitCode::SUCCESS);
        };
        output.item(&pause, |_, _| Ok(()))?;
        if let Some(why) = pause.unrecorded.as_ref().filter(|_| self.lift || self.length.is_some())
        {
            eprintln!(
                "seamgate: this is not in the log, and actions are faults until the store works: {}",
                seamgate::visible(why)
            );
        }
        if self.lift {
            output.line("The pause is lifted, and your rules are enforced again.")?;
            return Ok(ExitCode::SUCCESS);
        }
        output.line(format!(
            "Your own rules only watch until {}. To end that sooner: seamgate pause --lift",
            local(pause.until)
        ))?;
        let server = if has_server { " So does the server's policy." } else { "" };
        output
            .line(format!("The managed policy, self-protection and halts still hold.{server}"))?;
        Ok(ExitCode::SUCCESS)
    }
}
