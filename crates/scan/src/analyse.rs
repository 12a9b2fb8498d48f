//! From a list of files to findings: parse them side by side, then resolve them together.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::{io, thread};

use crate::finding::{Finding, Kind, Status};
use crate::gating::Gated;
use crate::lower::{self, Unreadable};
use crate::model::{Language, Module};
use crate::project::Project;
use crate::resolve::{Resolver, Tables};
use crate::source::Lines;
use crate::walk::Listing;
use crate::{detect, digest};

/// Enough for the resolver's depth, and for all but deeply nested files. Unused stack costs nothing.
const STACK: usize = 64 << 20;
/// How much of a call's text its digest covers.
const DIGESTED_BYTES: usize = 2_000;

pub fn findings(listing: &Listing, project: &Project) -> io::Result<Vec<Finding>> {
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
    for (index, lowered) in lower_all(&listing.sources)? {
        match lowered {
            Ok(module) => modules.push(module),
            Err(Unreadable { line, column, message }) => {
                findings.push(Finding {
                    line,
                    column,
                    ..error(&listing.sources[index].0, message)
                });
            }
        }
    }
    let resolve = || {
        let tables = Tables::new();
        let mut resolver = Resolver::new(&modules, &tables);
        let (sites, gated) = (detect::sites(&mut resolver), Gated::find(&mut resolver));
        for sites in sites.chunk_by(|one, other| one.at.0 == other.at.0) {
            let module = resolver.module(sites[0].at.0);
            let mut lines = Lines::new(&module.source);
            for site in sites {
                let status = match (gated.holds(module, site.at), site.kind.is_effect()) {
                    (true, _) => Status::Gated,
                    (false, true) => Status::Ungated,
                    (false, false) => Status::Unseen,
                };
                let (line, column) = lines.advance_to(site.call.span.start as usize);
                let text = module.source.as_bytes().get(site.call.span.range()).unwrap_or_default();
                let text =
                    text.iter().take(DIGESTED_BYTES).filter(|own| !b" \t\r\n,'\"".contains(own));
                findings.push(Finding {
                    line,
                    column,
                    call: site.spelling.clone(),
                    certain: site.certain || !site.kind.is_effect(),
                    function: module.qualified_name(module.node(site.at.1).scope),
                    digest: digest(text.copied().collect::<Vec<_>>()),
                    ..about_file(&module.path, site.kind, status)
                });
            }
        }
    };
    thread::scope(|scope| {
        join(thread::Builder::new().stack_size(STACK).spawn_scoped(scope, resolve))
    })?;
    findings.sort_by(|one, other| one.path.cmp(&other.path));
    Ok(findings)
}

fn join<T>(thread: io::Result<thread::ScopedJoinHandle<'_, T>>) -> io::Result<T> {
    thread?.join().map_err(|_| io::Error::other("it failed inside"))
}

/// Each file's index and module, in order.
fn lower_all(
    sources: &[(String, Language)],
) -> io::Result<Vec<(usize, Result<Module, Unreadable>)>> {
    let next = AtomicUsize::new(0);
    let work = || {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let files = indices.map_while(|index| Some((index, sources.get(index)?)));
        files
            .map(|(index, (path, language))| (index, lower::module(path, *language)))
            .collect::<Vec<_>>()
    };
    let workers = thread::available_parallelism().map_or(1, usize::from).min(sources.len());
    let parts: io::Result<Vec<_>> = thread::scope(|scope| {
        let spawn = |_| thread::Builder::new().stack_size(STACK).spawn_scoped(scope, work);
        let threads: Vec<_> = (0..workers).map(spawn).collect();
        threads.into_iter().map(join).collect()
    });
    let mut lowered: Vec<_> = parts?.into_iter().flatten().collect();
    lowered.sort_unstable_by_key(|(index, _)| *index);
    Ok(lowered)
}
