//! From a list of files to findings: parse them side by side, then resolve them together.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::{io, thread};

use crate::detect::{self, CallSite};
use crate::digest;
use crate::finding::{Finding, Kind, Status};
use crate::gating::{Gated, Part};
use crate::lower::{self, Unreadable};
use crate::model::Module;
use crate::project::Project;
use crate::resolve::{Program, Resolver};
use crate::source::{self, Lines};
use crate::walk::Listing;

/// Enough for the resolver's depth, and for all but deeply nested files. Unused stack costs nothing.
const STACK: usize = 64 << 20;
/// Modules are resolved in shares. These do not depend on the cores, so neither do the findings.
const MAX_SHARES: usize = 16;
const MIN_SHARE: usize = 200;
/// How much of a call's text its digest covers.
const DIGESTED_BYTES: usize = 2_000;

pub fn findings(
    listing: &Listing,
    project: &Project,
    parsed: &(dyn Fn(usize) + Sync),
) -> io::Result<Vec<Finding>> {
    let about_file = |file: &str, kind, status| Finding {
        path: project.shown(file),
        project_path: project.relative(file),
        line: 1,
        column: 1,
        kind,
        status,
        certain: true,
        reason: None,
        call: String::new(),
        function: String::new(),
        digest: String::new(),
    };
    let error = |file: &str, message| Finding {
        reason: Some(message),
        ..about_file(file, Kind::Error, Status::Error)
    };
    let mut findings: Vec<_> =
        listing.errors.iter().map(|(file, message)| error(file, message.clone())).collect();
    findings
        .extend(listing.unread.iter().map(|file| about_file(file, Kind::Unread, Status::Unseen)));
    let mut modules = Vec::new();
    let lowered = side_by_side(&listing.sources, |(path, language)| {
        let module = lower::module(path, *language);
        parsed(listing.sources.len());
        module
    })?;
    for ((file, _), lowered) in listing.sources.iter().zip(lowered) {
        match lowered {
            Ok(module) => modules.push(module),
            Err(Unreadable { line, column, message }) => {
                findings.push(Finding { line, column, ..error(file, message) });
            }
        }
    }
    let (sites, gated) = resolve(&modules)?;
    let by_module: Vec<_> = sites.chunk_by(|one, other| one.at.0 == other.at.0).collect();
    let placed = side_by_side(&by_module, |sites| {
        let module = &modules[sites[0].at.0 as usize];
        // Few files have findings, so reading those again costs less than keeping all.
        let source = source::text(&module.path, module.language).unwrap_or_default();
        let mut lines = Lines::new(&source);
        let each = sites.iter().map(|site| {
            let status = match (gated.holds(module, site.at), site.kind.is_effect()) {
                (true, _) => Status::Gated,
                (false, true) => Status::Ungated,
                (false, false) => Status::Unseen,
            };
            let (line, column) = lines.advance_to(site.call.span.start as usize);
            let text = source.as_bytes().get(site.call.span.range()).unwrap_or_default();
            let text = text.iter().take(DIGESTED_BYTES).filter(|own| !b" \t\r\n,'\"".contains(own));
            Finding {
                line,
                column,
                call: site.spelling.clone(),
                certain: site.certain || !site.kind.is_effect(),
                function: module.qualified_name(module.node(site.at.1).scope),
                digest: digest(text.copied().collect::<Vec<_>>()),
                ..about_file(&module.path, site.kind, status)
            }
        });
        each.collect::<Vec<_>>()
    })?;
    findings.extend(placed.into_iter().flatten());
    findings.sort_by(|one, other| one.path.cmp(&other.path));
    // Freeing a large project takes a while, and no one need wait for it.
    drop(thread::Builder::new().spawn(move || drop(modules)));
    Ok(findings)
}

fn resolve(modules: &[Module]) -> io::Result<(Vec<CallSite>, Gated)> {
    let count = modules.len();
    let size = count.div_ceil(MAX_SHARES).max(MIN_SHARE);
    let shares: Vec<_> = (0..count)
        .step_by(size)
        .map(|start| start as u32..count.min(start + size) as u32)
        .collect();
    // Who calls what must be known before a parameter's values can be.
    let mut program = Program::new(modules);
    let arguments =
        side_by_side(&shares, |share| Resolver::new(&program, share.clone()).find_arguments())?;
    program.pass(arguments.into_iter().flatten());
    let found = side_by_side(&shares, |share| {
        let mut resolver = Resolver::new(&program, share.clone());
        (detect::sites(&mut resolver), Part::find(&mut resolver))
    })?;
    let (sites, parts): (Vec<_>, Vec<_>) = found.into_iter().unzip();
    Ok((sites.into_iter().flatten().collect(), Gated::new(&parts)))
}

/// `work` done for each of `items`, on all cores, in order.
fn side_by_side<T: Sync, R: Send>(
    items: &[T],
    work: impl Fn(&T) -> R + Sync,
) -> io::Result<Vec<R>> {
    let next = AtomicUsize::new(0);
    let worker = || {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        indices.map_while(|index| Some((index, work(items.get(index)?)))).collect::<Vec<_>>()
    };
    let workers = thread::available_parallelism().map_or(1, usize::from).min(items.len());
    let parts: io::Result<Vec<_>> = thread::scope(|scope| {
        let spawn = |_| thread::Builder::new().stack_size(STACK).spawn_scoped(scope, worker);
        let threads: Vec<_> = (0..workers).map(spawn).collect();
        let joined: Vec<_> = threads
            .into_iter()
            .map(|own| own?.join().map_err(|_| io::Error::other("it failed inside")))
            .collect();
        joined.into_iter().collect()
    });
    let mut done: Vec<_> = parts?.into_iter().flatten().collect();
    done.sort_unstable_by_key(|(index, _)| *index);
    Ok(done.into_iter().map(|(_, result)| result).collect())
}
