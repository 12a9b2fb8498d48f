//! Whether the running host has started the gateway. It may have read its settings before they
//! named one. Only Linux can tell.

use std::fs;

use crate::Agent;

/// What may stand between a host and its hook.
const GO_BETWEENS: [&str; 6] = ["sh", "bash", "dash", "zsh", "timeout", "env"];

fn words(process: u32) -> Vec<String> {
    let line = fs::read(format!("/proc/{process}/cmdline")).unwrap_or_default();
    String::from_utf8_lossy(&line).split('\0').map(String::from).collect()
}

fn parent(process: u32) -> Option<u32> {
    let stat = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    stat.rsplit_once(") ")?.1.split(' ').nth(1)?.parse().ok()
}

fn file_name(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or_default()
}

/// Whether this hook's host can be found, and has no child that is the gateway for `name`.
pub(super) fn lacks_gateway(agent: Agent, name: &str) -> bool {
    let mut ancestors = std::iter::successors(parent(std::process::id()), |own| parent(*own));
    let is_between =
        |own: &u32| words(*own).first().is_some_and(|own| GO_BETWEENS.contains(&file_name(own)));
    let is_host = |own: &u32| {
        words(*own).iter().take(2).any(|word| file_name(word).starts_with(agent.name()))
    };
    // Cursor starts servers and hooks from different processes.
    let host =
        ancestors.find(|own| !is_between(own)).filter(|own| agent != Agent::Cursor && is_host(own));
    let Some(host) = host else { return false };
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let processes = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    !processes.filter(|own| parent(*own) == Some(host)).any(|child| {
        let words = words(child);
        super::start_gateway(&words.iter().skip(1).map(String::as_str).collect::<Vec<_>>(), name)
    })
}
