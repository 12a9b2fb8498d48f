//! `seamgate undo`.

use std::io;
use std::process::ExitCode;

use seamgate::{Operator, Options, Undoable, Undone, local_user};

use crate::output::{Outcome, Output, count, local};

/// How many executions are listed, and how many restored things are named.
const LISTED: usize = 20;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  seamgate undo\n  seamgate undo x_4k2m9x8f3k7q1v5c")]
pub struct Undo {
    /// The execution to take back; with none, list the latest that can be
    execution_id: Option<String>,
    /// Move newer work aside; run a compensation whose call or last attempt did not end well
    #[arg(long, requires = "execution_id")]
    force: bool,
}

impl Undo {
    pub fn run(self, options: Options, output: &mut Output) -> Outcome {
        let operator = Operator::new(options);
        let Some(id) = &self.execution_id else {
            let undoable = operator.undoable(LISTED)?;
            undoable.iter().try_for_each(|own| output.item(own, show_undoable))?;
            output.line(format!("{} can be undone.", count(undoable.len(), "execution")))?;
            return Ok(ExitCode::SUCCESS);
        };
        let undone = operator.undo(id.trim(), &local_user(), self.force)?;
        output.item(&undone, show_undone)?;
        if undone.left.is_empty() {
            output.line(format!("{id} is undone."))?;
            return Ok(ExitCode::SUCCESS);
        }
        let hint = if self.force { "" } else { " With --force, what is newer is moved aside." };
        output.line(format!("{id} is not wholly undone, and its copy stays.{hint}"))?;
        Ok(ExitCode::FAILURE)
    }
}

fn show_undoable(output: &mut Output, undoable: &Undoable) -> io::Result<()> {
    let Undoable { execution_id, time, input, has_copy, has_run, .. } = undoable;
    let doubt = if *has_run { "" } else { "  (not known to have run)" };
    let (how, what) = (if *has_copy { "copy" } else { "compensation" }, input.as_deref());
    output.line(format!(
        "{execution_id}  {}  {how:<12}  {}{doubt}",
        local(*time),
        what.unwrap_or_default()
    ))
}

fn show_undone(output: &mut Output, undone: &Undone) -> io::Result<()> {
    let Undone { compensation, restored, moved_aside, left, .. } = undone;
    if let Some(answer) = compensation {
        let answer = if answer == "" { String::new() } else { format!(": {answer}") };
        output.line(format!("The compensation ran{answer}"))?;
    }
    restored.iter().take(LISTED).try_for_each(|own| output.line(format!("Restored {own}")))?;
    if restored.len() > LISTED {
        output.line(format!("Restored {} more", restored.len() - LISTED))?;
    }
    moved_aside
        .iter()
        .try_for_each(|own| output.line(format!("Kept what was in the way: {own}")))?;
    left.iter().try_for_each(|own| output.line(format!("Not restored: {own}")))
}
