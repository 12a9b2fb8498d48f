//! What programs print that names files.

use std::cmp::Reverse;

use seamgate_effects::{Stat, Stream, Taint, UNKNOWN, is_known, path};

use crate::call::Launch;
use crate::text::{base_name, beneath, terminated};

fn printed(lines: Vec<String>) -> Option<Stream> {
    Some(Stream::literal(terminated(lines, '\n')))
}

pub fn ls(call: &Launch) -> Option<Stream> {
    let args = call.args;
    if !args.only("-1 --all --almost-all --directory -t -S --reverse")
        || !args.operands.iter().all(|f| is_known(f))
    {
        return None;
    }
    let operands = if args.operands.is_empty() { &["."] } else { &args.operands[..] };
    let sorted = |folder: &str, mut names: Vec<String>| {
        if args.has("-t -S") {
            let stat = |name: &str| call.facts().stat(&call.absolute(&beneath(folder, name)));
            let key = |stat: Stat| {
                if args.has("-S") { i128::from(stat.size) } else { stat.modified.into() }
            };
            names.sort_by_cached_key(|name| Reverse(stat(name).map(key)));
        }
        if args.has("--reverse") {
            names.reverse();
        }
        printed(names)
    };
    match operands {
        _ if args.has("--directory") || !operands.iter().any(|file| call.is_folder(file)) => {
            let present = operands.iter().filter(|file| call.kind(file).is_some());
            sorted("", present.map(|&file| file.to_owned()).collect())
        }
        [folder] => {
            let entries = call.facts().list(&call.absolute(folder)).ok()?;
            let shown = |name: &String| !name.starts_with('.') || args.has("--all --almost-all");
            sorted(folder, entries.into_iter().map(|entry| entry.path).filter(shown).collect())
        }
        _ => None,
    }
}

/// The programs that print one name for each operand.
pub fn each(call: &Launch) -> Option<Stream> {
    let args = call.args;
    let name = |&file: &&str| match args.program {
        "dirname" => match file.trim_end_matches('/').rsplit_once('/') {
            None if !is_known(file) => Some(UNKNOWN.to_string()),
            None if !file.starts_with('/') => Some(".".to_owned()),
            None | Some(("", _)) => Some("/".to_owned()),
            Some((folder, _)) => Some(folder.to_owned()),
        },
        "which" => {
            Some(if file.contains('/') { file.to_owned() } else { beneath("/usr/bin", file) })
        }
        "readlink" if !args.has("--canonicalize") => None,
        _ if args.has("--relative-to") || !is_known(&call.absolute(file)) => None,
        _ if args.has("--no-symlinks") => Some(call.absolute(file)),
        _ => Some(call.facts().real_path(&call.absolute(file))),
    };
    printed(args.operands.iter().map(name).collect::<Option<_>>()?)
}

pub fn basename(call: &Launch) -> Option<Stream> {
    let args = call.args;
    let name = base_name(args.first().filter(|_| args.flags.is_empty())?);
    let stem = args.after(1).first().and_then(|suffix| name.strip_suffix(suffix));
    printed(vec![stem.filter(|stem| !stem.is_empty()).unwrap_or(name).to_owned()])
}

pub fn pwd(call: &Launch) -> Option<Stream> {
    printed(vec![call.cwd.clone()])
}

pub fn user(call: &Launch) -> Option<Stream> {
    printed(vec![path::name(&call.context.place().home).to_owned()])
}

/// A word that differs from run to run, such as a date.
pub fn fresh(_: &Launch) -> Option<Stream> {
    Some(Stream::unknown(Taint::default()))
}

/// One line stands for the endless many.
pub fn yes(call: &Launch) -> Option<Stream> {
    printed(vec![call.args.first().unwrap_or("y").to_owned()])
}
