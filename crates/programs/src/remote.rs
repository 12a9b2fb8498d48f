//! Commands that run on another host or in a container. Their paths are not ours, so only what
//! they do to a database counts.

use seamgate_effects::url::host_of;
use seamgate_effects::{Hazard, Step, Stream};

use crate::args::among;
use crate::call::Launch;
use crate::network::fetch;
use crate::text::split_commands;

/// How many commands, nested ones included, are read.
const MAX_COMMANDS: usize = 64;

/// The ssh options whose value runs on this machine.
pub fn run_local_commands(call: &mut Launch) {
    for option in call.args.values("-o") {
        let Some((name, command)) = option.split_once(['=', ' ']) else { continue };
        if among(&name.to_lowercase(), "proxycommand localcommand knownhostscommand") {
            call.shell(Stream::literal(command), false);
        }
    }
}

pub fn ssh(call: &mut Launch) {
    let args = call.args;
    run_local_commands(call);
    if let Some(destination) = args.first() {
        fetch(call, host_of(destination), !args.has("-n"));
        let text =
            if args.operands.len() > 1 { args.after(1).join(" ") } else { call.content("-").text };
        follow(call, commands(&text));
    }
}

/// `docker exec`, `kubectl exec` and the like: the command follows the container's name.
pub fn contained(call: &mut Launch) {
    let args = call.args;
    let command = args.tail(args.dashes.filter(|&before| before > 0).unwrap_or(1));
    follow(call, vec![command.iter().skip_while(|word| *word == "--").cloned().collect()]);
}

fn commands(text: &str) -> Vec<Vec<String>> {
    let unassigned =
        |words: Vec<String>| words.into_iter().skip_while(|w| w.contains('=')).collect();
    split_commands(text, ";&|\n()").into_iter().map(unassigned).collect()
}

fn follow(call: &mut Launch, mut pending: Vec<Vec<String>>) {
    pending.retain(|words| !words.is_empty());
    pending.reverse();
    for _ in 0..MAX_COMMANDS {
        let Some(words) = pending.pop() else { return };
        for step in call.nested(&words).steps {
            match step {
                Step::Hazard { hazard: Hazard::DropData | Hazard::WipeData, .. } => {
                    call.steps.push(step)
                }
                Step::Exec { words, .. } => pending.push(words),
                Step::Shell { code, .. } => pending.extend(commands(&code.text)),
                _ => {}
            }
        }
    }
}
