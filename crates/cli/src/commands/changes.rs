//! `seamgate changes`.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use seamgate::{ChangesRequest, ListedChange, Operator, Options, Selection};

use crate::output::{Outcome, Output, Tone, count, name};

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  seamgate changes\n  seamgate changes x_4k2m9x8f3k7q1v5c --diff"
)]
pub struct Changes {
    /// The execution; with none, the project's latest that changed something
    execution_id: Option<String>,
    /// All that a run changed; the start of its id will do
    #[arg(long, value_name = "RUN", conflicts_with = "execution_id")]
    run: Option<String>,
    /// Show how each file's text differs
    #[arg(long)]
    diff: bool,
}

pub fn selection(execution: Option<&str>, run: Option<&str>) -> Selection {
    let action = execution.map(|id| Selection::Action(id.trim().into()));
    action.or(run.map(|id| Selection::Run(id.trim().into()))).unwrap_or(Selection::Last)
}

impl Changes {
    pub fn run(self, options: Options, output: &mut Output) -> Outcome {
        let selection = selection(self.execution_id.as_deref(), self.run.as_deref());
        let request = ChangesRequest {
            selection,
            diff: self.diff,
            is_for_person: io::stdout().is_terminal(),
        };
        let changes = Operator::new(options).changes(&request)?;
        changes.iter().try_for_each(|own| output.item(own, show))?;
        let which = self
            .run
            .map(|run| format!("--run {run}"))
            .or(changes.first().map(|own| own.execution_id.clone()));
        output.line(match which.filter(|_| !changes.is_empty()) {
            Some(which) => format!(
                "{} changed. To take that back: seamgate undo {which}",
                count(changes.len(), "file")
            ),
            None => "No changes to files are kept for that.".into(),
        })?;
        Ok(ExitCode::SUCCESS)
    }
}

fn show(output: &mut Output, ListedChange { change, diff, .. }: &ListedChange) -> io::Result<()> {
    let remark = match (change.lost, change.kept) {
        (true, true) => "  (existed nowhere else; a copy is kept)",
        (true, false) => "  (existed nowhere else; NO copy is kept)",
        (false, false) => "  (no copy is kept)",
        (false, true) => "",
    };
    output.toned(&[
        (Tone::Plain, &format!("{:9} {}", name(&change.change), change.path)),
        (Tone::Bad, remark),
    ])?;
    for line in diff.iter().flat_map(|own| own.lines()) {
        let tone =
            [('+', Tone::Good), ('-', Tone::Bad)].into_iter().find(|own| line.starts_with(own.0));
        output.toned(&[
            (Tone::Plain, "  "),
            (tone.map_or(Tone::Plain, |own| own.1), &line.replace('\t', "    ")),
        ])?;
    }
    Ok(())
}
