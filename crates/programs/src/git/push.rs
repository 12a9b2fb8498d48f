//! `git push`: what its refspecs imply, and where a bare push goes.

use seamgate_effects::{Flag, GitQuestion, Operand};

use super::{ask, ask_one, config};
use crate::call::Launch;

pub fn push(call: &mut Launch) {
    let args = call.args;
    let branch = ask_one(call, GitQuestion::Branch);
    let setting = |name: &str| config::value(call, &format!("branch.{}.{name}", branch.as_ref()?));
    let remote = (args.first().or(args.value("--repo")).map(str::to_owned))
        .or_else(|| setting("pushRemote"))
        .or_else(|| config::value(call, "remote.pushDefault"))
        .or_else(|| setting("remote"))
        .unwrap_or_else(|| "origin".to_owned());
    let mut added = Vec::new();
    let mut mirrors = false;
    if args.operands.len() < 2 {
        mirrors =
            config::value(call, &format!("remote.{remote}.mirror")).is_some_and(|v| v == "true");
        if args.has("--all --mirror") || mirrors {
            added = ask(call, GitQuestion::Refs("refs/heads/".to_owned())).unwrap_or_default();
        } else if let Some(refspec) = config::value(call, &format!("remote.{remote}.push")) {
            added.push(refspec);
        } else if !args.has("--tags") {
            let follows = config::value(call, "push.default").is_some_and(|v| v == "upstream");
            added.extend(follows.then(|| setting("merge")).flatten().or(branch.clone()));
        }
    }
    let invocation = &mut call.invocation;
    let missing = args.operands.is_empty().then_some(remote).into_iter().chain(added);
    invocation.operands.extend(missing.map(|text| Operand { text, ..Operand::default() }));
    let (mut forces, mut deletes) = (mirrors, false);
    for operand in invocation.operands.iter_mut().skip(1) {
        let refspec = operand.text.trim_start_matches('+');
        forces |= operand.text.starts_with('+');
        deletes |= refspec.len() > 1 && refspec.starts_with(':');
        let target = refspec.rsplit(':').next().unwrap_or(refspec);
        let short = match target.trim_start_matches("refs/").trim_start_matches("heads/") {
            "HEAD" | "@" => branch.as_deref().unwrap_or(target),
            short => short,
        };
        operand.also = vec![short.to_owned(), refspec.to_owned()];
        operand.also.dedup();
        operand.also.retain(|name| *name != operand.text);
    }
    for (implied, name) in [(forces, "--force"), (deletes, "--delete")] {
        if implied {
            invocation.flags.push(Flag { name: name.to_owned(), value: None });
        }
    }
}
