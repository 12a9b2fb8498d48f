//! `seamgate undo`.

use std::io;
use std::process::ExitCode;

use clap::ArgGroup;
use seamgate::{Operator, Options, Server, UndoRequest, Undoable, Undone, local_user};

use crate::output::{Outcome, Output, count, local};

/// How many executions are listed, and how many restored things are named.
const LISTED: usize = 20;

#[derive(clap::Args)]
#[command(group = ArgGroup::new("what"))]
#[command(after_help = "Example:\n  seamgate undo\n  seamgate undo --last --dry-run\n  \
    seamgate undo x_4k2m9x8f3k7q1v5c --path data/dev.db")]
pub struct Undo {
    /// The execution to take back; with none, list the latest that can be
    #[arg(group = "what")]
    execution_id: Option<String>,
    /// The project's latest action that changed something, and is not undone
    #[arg(long, group = "what")]
    last: bool,
    /// All that a run did to files; the start of its id will do
    #[arg(long, value_name = "RUN", group = "what")]
    run: Option<String>,
    /// Only this file or folder; may be given again
    #[arg(long, value_name = "PATH", requires = "what")]
    path: Vec<String>,
    /// Only show what would be done
    #[arg(long, requires = "what")]
    dry_run: bool,
    /// Move newer work aside; run a compensation whose call or last attempt did not end well
    #[arg(long, requires = "what")]
    force: bool,
}

impl Undo {
    pub fn run(self, options: Options, output: &mut Output) -> Outcome {
        let is_sandboxed = options.server.as_ref().is_some_and(Server::is_supervisor);
        let operator = Operator::new(options);
        if self.execution_id.is_none() && self.run.is_none() && !self.last {
            if is_sandboxed {
                return Err(
                    "the list is outside this sandbox; `seamgate changes` shows the latest action"
                        .into(),
                );
            }
            let undoable = operator.undoable(LISTED)?;
            undoable.iter().try_for_each(|own| output.item(own, show_undoable))?;
            output.line(format!("{} can be undone.", count(undoable.len(), "execution")))?;
            return Ok(ExitCode::SUCCESS);
        }
        let selection =
            super::changes::selection(self.execution_id.as_deref(), self.run.as_deref());
        let is_partial = !self.path.is_empty();
        let request = UndoRequest {
            selection,
            paths: self.path,
            is_dry_run: self.dry_run,
            force: self.force,
        };
        let undone = operator.take_back(&request, &local_user())?;
        output.item(&undone, |output, undone| show_undone(output, undone, self.dry_run))?;
        let what =
            self.run.map_or_else(|| undone.execution_id.clone(), |run| format!("The run {run}"));
        let is_whole = undone.left.is_empty();
        let is_newer = undone
            .left
            .iter()
            .any(|own| own.ends_with("newer is there") || own.ends_with("moved on since"));
        let state = match (self.dry_run, is_whole) {
            (true, _) => "has not been touched: this was a dry run.",
            (_, true) if is_partial => "is undone at those paths.",
            (_, true) => "is undone.",
            _ if is_newer && !self.force => {
                "is not wholly undone. With --force, what is newer is moved aside."
            }
            _ => "is not wholly undone.",
        };
        let redo =
            undone.redo.iter().map(|id| format!(" To take this undo back: seamgate undo {id}"));
        output.line(format!("{what} {state}{}", redo.collect::<String>()))?;
        Ok(if is_whole { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

fn show_undoable(output: &mut Output, undoable: &Undoable) -> io::Result<()> {
    let Undoable { execution_id, time, input, has_copy, has_loss, has_run, .. } = undoable;
    let doubt = if *has_run { "" } else { "  (not known to have run)" };
    let how = match (has_loss, has_copy) {
        (true, _) => "lost content",
        (_, true) => "files",
        _ => "compensation",
    };
    let what = input.as_deref().unwrap_or("(between actions)");
    output.line(format!("{execution_id}  {}  {how:<12}  {what}{doubt}", local(*time)))
}

fn show_undone(output: &mut Output, undone: &Undone, is_dry_run: bool) -> io::Result<()> {
    let Undone { compensation, restored, removed, moved_aside, left, .. } = undone;
    if let Some(answer) = compensation {
        let answer = if answer == "" { String::new() } else { format!(": {answer}") };
        output.line(format!("The compensation ran{answer}"))?;
    }
    let lists = [
        (["Restored", "Would restore"], restored),
        (["Removed", "Would remove"], removed),
        (["Kept what was in the way:", "Would keep what is in the way:"], moved_aside),
        (["Not restored:", "Would not restore:"], left),
    ];
    for (verbs, all) in lists {
        let verb = verbs[usize::from(is_dry_run)];
        all.iter().take(LISTED).try_for_each(|own| output.line(format!("{verb} {own}")))?;
        if all.len() > LISTED {
            output.line(format!("{verb} {} more", all.len() - LISTED))?;
        }
    }
    Ok(())
}
