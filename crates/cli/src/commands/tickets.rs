//! `seamgate tickets`, `approve` and `reject`.

use std::io;
use std::process::ExitCode;

use seamgate::{Filter, Operator, OperatorError, Options, Ticket, local_user};
use serde_json::Value;

use super::log;
use crate::output::{Outcome, Output, Tone, count, gist, local, name};

/// How many of the run's earlier records a ticket shows.
const EARLIER_RECORDS: usize = 40;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  seamgate tickets\n  seamgate tickets t_8f3k2m9x")]
pub struct Tickets {
    /// Show this ticket whole, with its run's earlier steps
    id: Option<String>,
    /// Add the closed ones
    #[arg(long, conflicts_with = "id")]
    all: bool,
}

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  seamgate approve t_8f3k2m9x --note 'Checked with the customer'\n  seamgate approve"
)]
pub struct Approve {
    /// The ticket
    id: Option<String>,
    /// For the agent and the log
    #[arg(long)]
    note: Option<String>,
}

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  seamgate reject t_8f3k2m9x --note 'Notify them in the app instead'"
)]
pub struct Reject {
    /// The ticket
    id: String,
    /// Why, and what the agent should do instead
    #[arg(long)]
    note: String,
}

impl Tickets {
    pub fn run(self, options: Options, output: &mut Output) -> Outcome {
        let operator = Operator::new(options);
        if let Some(id) = &self.id {
            let ticket = operator.ticket(id)?;
            match output.json {
                true => output.verbatim(&serde_json::to_string(&ticket)?)?,
                false => show_whole(&operator, &ticket, output)?,
            }
            return Ok(ExitCode::SUCCESS);
        }
        let tickets = operator.tickets(self.all)?;
        tickets.iter().try_for_each(|ticket| output.item(ticket, show_brief))?;
        let kind = if self.all { "ticket" } else { "open ticket" };
        let hint = if tickets.is_empty() { "" } else { " `seamgate tickets ID` shows one whole." };
        output.line(format!("{}.{hint}", count(tickets.len(), kind)))?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Approve {
    pub fn run(self, options: Options, output: &mut Output) -> Outcome {
        let (operator, user) = (Operator::new(options), local_user());
        match &self.id {
            Some(id) => {
                output.item(&operator.approve(id, &user, self.note.as_deref())?, show_decided)?
            }
            None => walk(&operator, &user, self.note.as_deref(), output)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Reject {
    pub fn run(self, options: Options, output: &mut Output) -> Outcome {
        output.item(
            &Operator::new(options).reject(&self.id, &local_user(), &self.note)?,
            show_decided,
        )?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Shows each ticket that `user` may decide, and takes an answer from standard input.
fn walk(operator: &Operator, user: &str, note: Option<&str>, output: &mut Output) -> Outcome<()> {
    let (own, others): (Vec<_>, Vec<_>) = (operator.tickets(false)?.into_iter())
        .partition(|ticket| ticket.local || ticket.approvers.iter().any(|person| person == user));
    for ticket in &own {
        show_whole(operator, ticket, output)?;
        let decided = loop {
            let answer =
                ask("[a]pprove, [r]eject, [s]kip or [q]uit?", output)?.unwrap_or("q".into());
            match answer.to_lowercase().as_str() {
                "a" | "approve" | "y" | "yes" => {
                    break Some(operator.approve(&ticket.id, user, note));
                }
                "r" | "reject" | "n" | "no" => {
                    let note = ask("Note for the agent:", output)?.unwrap_or_default();
                    match operator.reject(&ticket.id, user, &note) {
                        Err(error @ OperatorError::NoNote) => output.line(error)?,
                        decided => break Some(decided),
                    }
                }
                "s" | "skip" | "" => break None,
                "q" | "quit" => return Ok(()),
                _ => {}
            }
        };
        match decided {
            Some(Ok(ticket)) => output.item(&ticket, show_decided)?,
            Some(Err(error)) => output.line(error)?,
            None => {}
        }
        output.line("")?;
    }
    let waiting = if others.is_empty() {
        String::new()
    } else {
        format!(" {} for others.", count(others.len(), "ticket"))
    };
    Ok(output.line(format!("That is the end of the queue.{waiting}"))?)
}

/// `None` once standard input has ended.
fn ask(question: &str, output: &mut Output) -> io::Result<Option<String>> {
    output.flush()?;
    eprint!("{question} ");
    let mut answer = String::new();
    Ok((io::stdin().read_line(&mut answer)? > 0).then(|| answer.trim().to_owned()))
}

fn show_brief(output: &mut Output, ticket: &Ticket) -> io::Result<()> {
    let Ticket { id, action, rule, reason, loss, .. } = ticket;
    let (status, opened) = (name(&ticket.status), local(ticket.opened_at));
    let rest = format!("  {opened}  {} {}", action.tool, gist(&action.args));
    output.toned(&[
        (Tone::Plain, &format!("{id}  ")),
        (Tone::of(&status), &status),
        (Tone::Plain, &rest),
    ])?;
    let lost =
        if loss.is_empty() { String::new() } else { format!("Would lose {}. ", loss.join(", ")) };
    let copy = ticket.copy.as_ref().map(|own| format!(" {}", own.text)).unwrap_or_default();
    output.line(format!(
        "  {lost}{reason}{copy} [{rule}; run {}; for {}]",
        ticket.run,
        ticket.approvers.join(" or ")
    ))
}

fn show_decided(output: &mut Output, ticket: &Ticket) -> io::Result<()> {
    let Ticket { id, action, status, .. } = ticket;
    let (status, rest) = (name(status), format!(": {} {}", action.tool, gist(&action.args)));
    output.toned(&[
        (Tone::Plain, &format!("Ticket {id} is ")),
        (Tone::of(&status), &status),
        (Tone::Plain, &rest),
    ])
}

fn show_whole(operator: &Operator, ticket: &Ticket, output: &mut Output) -> Outcome<()> {
    let Ticket { id, action, run, step, .. } = ticket;
    output.line(format!("Ticket {id} ({}): {}", name(&ticket.status), action.tool))?;
    for (argument, value) in action.args.as_object().into_iter().flatten() {
        match value {
            Value::String(text) if text.contains('\n') => {
                output.line(format!("  {argument}:"))?;
                output.block("    | ", text)?;
            }
            value => output.line(format!("  {argument}: {value}"))?,
        }
    }
    output.line("")?;
    let decided = ticket.decided_by.as_ref().zip(ticket.decided_at);
    let rows = [
        ("Would lose", (!ticket.loss.is_empty()).then(|| ticket.loss.join(", "))),
        ("Copy", ticket.copy.as_ref().map(|own| own.text.clone())),
        ("Why", Some(ticket.reason.clone())),
        ("Rule", Some(ticket.rule.clone())),
        ("On", ticket.input.clone()),
        ("Actor", action.actor.clone()),
        ("Environment", action.environment.clone()),
        ("Folder", action.cwd.clone()),
        ("Run", Some(format!("{run}, step {step}"))),
        ("Approvers", Some(ticket.approvers.join(", "))),
        ("Expires", Some(local(ticket.expires_at).to_string())),
        ("Decided", decided.map(|(by, at)| format!("by {by}, {}", local(at)))),
        ("Note", ticket.note.clone()),
    ];
    for (label, text) in rows.into_iter().filter_map(|(label, text)| Some((label, text?))) {
        output.line(format!("{label:<12}{text}"))?;
    }
    let (run, through) = (Some(run.clone()), Some(ticket.record - 1));
    let mut earlier = Vec::new();
    operator.records(
        &Filter { run, through, latest: Some(EARLIER_RECORDS), ..Filter::default() },
        |record| {
            earlier.push(record);
            std::ops::ControlFlow::Continue(())
        },
    )?;
    if !earlier.is_empty() {
        output.block("", "\nBefore it")?;
    }
    Ok(earlier.iter().try_for_each(|record| log::show(output, record, "  "))?)
}
