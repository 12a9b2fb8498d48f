//! Works out, without starting one, what a sandbox would hold.

use std::collections::BTreeSet;
use std::env;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use seamgate::{Gate, Options};
use seamgate_policy::{Fenced, Guard, Level, shown};

use crate::sandbox::{bubblewrap, restrict};
use crate::site::{Layout, real};
use crate::survey::{Survey, roams};
use crate::{Error, Holds, Job, Report, RuleReport, plan, variables};

const OLD_SOCKETS: &str = "this kernel's Landlock cannot refuse Unix sockets, so each is covered \
    when it is noticed: one that is bound later can be reached for half a second";
const OLD_SIGNALS: &str = "this kernel's Landlock cannot confine signals, so a program inside can \
    signal the other processes of the shell's job";
/// How many paths a rule's report names.
const PATHS_NAMED: usize = 3;

/// What a sandbox in the working folder would hold.
pub fn report(options: Options) -> Result<Report, Error> {
    let (state, is_local) = (options.state.clone(), options.server.is_none());
    let (boundary, _) = Gate::new(Options { server: None, ..options }).boundary(false)?;
    let site = Layout::new(&boundary, &state, &Job::default())?;
    let survey = Survey::take(&site, &boundary, &[])?;
    let nothing = BTreeSet::new();
    let closed = |at| survey.by_rule.get(&at).unwrap_or(&nothing);
    let rules = boundary.rules.iter().enumerate();
    let credentials = rules.clone().filter(|(_, rule)| rule.id.starts_with("credentials/"));
    let files: BTreeSet<&PathBuf> = credentials.flat_map(|(at, _)| closed(at)).collect();
    let is_readable =
        |path: &&PathBuf| rustix::fs::access(*path, rustix::fs::Access::READ_OK).is_ok();
    let secrets = env::vars_os().filter(|(name, value)| variables::is_secret(name, value));
    let secrets: BTreeSet<String> =
        secrets.map(|(name, _)| name.to_string_lossy().into_owned()).collect();
    let gaps = [
        (restrict::can_refuse_sockets(), OLD_SOCKETS),
        (restrict::can_confine_signals(), OLD_SIGNALS),
        (is_local, crate::services::LOCAL_ONLY),
    ];
    let obstacle = bubblewrap::probe(&site).and_then(|()| plan::Plan::new(&survey)).err();
    let mut rules: Vec<_> = rules.map(|(at, rule)| on_rule(rule, closed(at), &survey)).collect();
    // The trusted and the present text of a changed policy share most rules.
    let mut seen = BTreeSet::new();
    rules.retain(|own| seen.insert((own.rule.clone(), own.why.clone())));
    Ok(Report {
        obstacle: obstacle.map(|error| error.to_string()),
        weaknesses: gaps.into_iter().filter(|gap| !gap.0).map(|gap| gap.1.to_owned()).collect(),
        credential_files: files
            .into_iter()
            .filter(is_readable)
            .map(|path| name(path, &site))
            .collect(),
        credential_variables: secrets.into_iter().collect(),
        rules,
    })
}

fn on_rule(rule: &Fenced, closed: &BTreeSet<PathBuf>, survey: &Survey) -> RuleReport {
    let hides = rule.fences.iter().any(|fence| fence.guard == Guard::Hide);
    let mut said = Vec::new();
    if !rule.fences.is_empty() {
        let done = if hides { "hidden" } else { "read-only" };
        said.push(match closed.is_empty() {
            true => "no such path exists now".to_owned(),
            false => format!("{done}: {}", listed(closed.iter(), survey.site)),
        });
    }
    said.extend(rule.names_hosts.then(|| "the proxy judges each connection".to_owned()));
    let mut globs = rule.fences.iter().flat_map(|fence| &fence.globs);
    if hides && globs.clone().any(roams) {
        said.push("not searched for in other projects".into());
    }
    let is_open_ended = |part: &String| part.contains(['*', '?', '[']);
    if rule.level != Level::Pack
        && (hides || globs.any(|glob| glob.parts.iter().any(is_open_ended)))
    {
        said.push("a match that is made after the start is only filtered".into());
    }
    let tracked: Vec<_> = closed.iter().filter(|path| hides && is_tracked(path, survey)).collect();
    if !tracked.is_empty() {
        said.push(format!(
            "git tracks {}, so its content can be read from the repository",
            listed(tracked.iter().copied(), survey.site)
        ));
    }
    let frozen = rule
        .fences
        .iter()
        .filter(|fence| fence.guard == Guard::Freeze && rule.level != Level::Pack);
    let mut names = frozen.flat_map(|fence| &fence.globs).flat_map(|glob| &glob.parts);
    let can_be_added_to = names.any(|part| part != "**" && is_open_ended(part));
    let holds =
        match (said.is_empty(), rule.filtered.is_empty() && tracked.is_empty() && !can_be_added_to)
        {
            (true, _) => Holds::Filtered,
            (false, true) => Holds::Contained,
            (false, false) => Holds::Partly,
        };
    let lead = if holds == Holds::Filtered { "" } else { "the rest is filtered: " };
    said.extend(
        (!rule.filtered.is_empty()).then(|| format!("{lead}{}", rule.filtered.join(", and "))),
    );
    RuleReport { rule: rule.id.clone(), level: rule.level, holds, why: said.join("; ") }
}

fn is_tracked(path: &Path, survey: &Survey) -> bool {
    let path = real(path);
    survey.checkouts.iter().any(|checkout| {
        let tracked = |inner: &Path| checkout.tracked(inner.as_os_str().as_bytes()).ok();
        path.strip_prefix(&checkout.top).ok().and_then(tracked).is_some_and(|own| !own.is_empty())
    })
}

fn listed<'a>(paths: impl ExactSizeIterator<Item = &'a PathBuf>, site: &Layout) -> String {
    let more = paths.len().saturating_sub(PATHS_NAMED);
    let names: Vec<_> = paths.take(PATHS_NAMED).map(|path| name(path, site)).collect();
    names.join(", ") + &if more > 0 { format!(" and {more} more") } else { String::new() }
}

fn name(path: &Path, site: &Layout) -> String {
    shown(&path.to_string_lossy(), &site.place)
}
