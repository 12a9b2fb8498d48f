//! `seamgate repair`.

use std::process::ExitCode;

use seamgate::{Operator, Options, local_user};

use crate::output::{Outcome, Output, count};

pub fn run(options: Options, output: &mut Output) -> Outcome {
    let operator = Operator::new(Options { server: None, ..options });
    let Some(repaired) = operator.repair(&local_user())? else {
        output.line("The store is not damaged, and was left as it is.")?;
        return Ok(ExitCode::SUCCESS);
    };
    output.item(&repaired, |output, repaired| {
        let (records, kept) = (count(repaired.records as usize, "record"), repaired.kept.display());
        output.line(format!(
            "The store works again, with {records}. The damaged files are in {kept}."
        ))
    })?;
    for table in &repaired.incomplete {
        output.line(format!("May be lost: {}.", held_by(table)))?;
    }
    for halt in operator.halts()? {
        output.line(match &halt.actor {
            Some(actor) => format!("The halt of {actor}, by {}, still holds.", halt.by),
            None => "All work is halted. Once you have looked: seamgate halt --lift".into(),
        })?;
    }
    Ok(ExitCode::SUCCESS)
}

fn held_by(table: &str) -> &str {
    match table {
        "records" => {
            "records of the log. `seamgate log verify` names a gap, but sees a lost end only with `--head`"
        }
        "runs" => "runs, with their labels and suspensions",
        "calls" => "calls, so that an irreversible one could run again",
        "tickets" => "tickets, with their approvals and rejections",
        "charges" => "what limits have counted",
        "notes" => {
            "`once_per` keys, limits' sums, tokens, pins, checkpoints, and halts whose records are lost too"
        }
        other => other,
    }
}
