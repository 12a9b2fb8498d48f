//! Database clients: finds the statements, for `seamgate-inline` to read.

use seamgate_effects::{Step, WriteMode, path};
use seamgate_inline::{Dialect, query};

use crate::call::Launch;

/// Reads the statements in `given` and in the flags, or else those on standard input.
fn run(call: &mut Launch, dialect: Dialect, given: &[&str]) {
    let args = call.args;
    let mut texts: Vec<String> =
        args.values("--command").chain(given.iter().copied()).map(str::to_owned).collect();
    texts.extend(args.values("--file").map(|file| call.content(file).text));
    if given.is_empty() && (texts.is_empty() || args.program == "sqlite3") {
        texts.push(call.content("-").text);
    }
    let lines = texts.iter().flat_map(|text| text.lines());
    let includes = lines
        .filter_map(|line| [".read ", "\\i ", "source "].iter().find_map(|c| line.strip_prefix(c)));
    let included: Vec<String> =
        includes.map(|file| call.content(file.trim_matches([' ', ';', '\''])).text).collect();
    for text in texts.iter().chain(&included) {
        call.steps.extend(query(dialect, text));
    }
}

pub fn sql(call: &mut Launch) {
    run(call, Dialect::Sql, &[]);
}

/// A project or a home inside a temporary folder is still somebody's work.
fn is_temporary(call: &Launch, file: &str) -> bool {
    let place = call.context.place();
    let holds =
        |folder: &str, own: &str| path::within(folder, own).is_some_and(|rest| !rest.is_empty());
    path::TEMPORARY.into_iter().any(|folder| {
        let is_kept = |own: &String| holds(folder, own) && holds(own, file);
        holds(folder, file) && !is_kept(&place.root) && !is_kept(&place.home)
    })
}

/// sqlite3 and duckdb, whose database is a file.
pub fn embedded(call: &mut Launch) {
    let args = call.args;
    let file = args.first().unwrap_or(":memory:");
    let file = file.strip_prefix("file:").and_then(|uri| uri.split('?').next()).unwrap_or(file);
    run(call, Dialect::Sql, args.after(1));
    let mentions = |word: &str| args.words.iter().any(|text| text.to_lowercase().contains(word));
    let is_scratch = file == ":memory:" || is_temporary(call, &call.absolute(file));
    let is_hazard = |step: &Step| matches!(step, Step::Hazard { .. });
    if (is_scratch || args.has("-readonly")) && !mentions("attach") && !mentions(".open") {
        call.steps.retain(|step| !is_hazard(step));
    }
    if mentions(".restore") {
        call.write(file, WriteMode::Replace);
    } else if call.steps.iter().any(is_hazard) {
        call.write(file, WriteMode::Edit);
    }
    if file != ":memory:" {
        call.read(file, true);
    }
}

pub fn redis(call: &mut Launch) {
    let command = call.args.operands.join(" ");
    run(call, Dialect::Redis, Some(&*command).filter(|text| !text.is_empty()).as_slice());
}

pub fn mongo(call: &mut Launch) {
    let scripts = call.args.operands.iter().filter(|word| word.ends_with(".js"));
    let texts: Vec<String> = scripts.map(|file| call.content(file).text).collect();
    run(call, Dialect::Mongo, &texts.iter().map(String::as_str).collect::<Vec<_>>());
}
