//! Finds the scripts that a policy's command runs, and holds them to the text that was trusted.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, Instant};

use seamgate_effects::{Kind, Place, Run, is_known, path};
use seamgate_policy::{Program, Target};
use seamgate_shell::quote;
use seamgate_world::{NoOwnWork, World};

use crate::base::digest;

/// The programs that run a file which they are given.
pub const INTERPRETERS: [&str; 12] =
    ["python", "node", "deno", "bun", "tsx", "ruby", "perl", "php", "sh", "bash", "zsh", "source"];
const SCRIPT_ENDINGS: &str = "sh bash zsh py js mjs cjs ts mts rb pl php lua rego jq awk jar";
/// Programs here change with every upgrade, and are a package manager's to vouch for.
const SYSTEM_FOLDERS: [&str; 5] = ["/usr", "/bin", "/sbin", "/nix", "/opt/homebrew"];
const PACKAGE_FOLDERS: [&str; 4] = ["node_modules", ".venv", "venv", "site-packages"];
const READING_TIME: Duration = Duration::from_secs(2);
const MAX_SCRIPT_BYTES: u64 = 512 << 20;

/// Fills in the line that is run in `root`, and gives the scripts that it runs. `miss` is told of
/// each file that would change this by coming to exist.
pub(crate) fn resolve(
    program: &mut Program,
    root: &str,
    home: &str,
    mut miss: impl FnMut(&str),
) -> BTreeSet<String> {
    let mut is_first = true;
    // A relative path means the file beside the policy, if there is one.
    let mut anchored = |word: &str| {
        let may_be_script = has_script_ending(word) || is_first && word.contains('/');
        is_first &= word.is_empty();
        let is_relative = !word.starts_with(['/', '~']) && !word.contains(['$', '`']);
        let file = path::join(&program.beside, word);
        let file = Some(file).filter(|_| may_be_script && is_relative)?;
        if !Path::new(&file).exists() {
            miss(&file);
        }
        Path::new(&file).is_file().then(|| quote(&file))
    };
    let words: Vec<String> = match program.written.as_slice() {
        [line] => (line.split(' '))
            .map(|word| anchored(unquoted(word)).unwrap_or_else(|| word.to_owned()))
            .collect(),
        words => words.iter().map(|word| anchored(word).unwrap_or_else(|| quote(word))).collect(),
    };
    (program.line, program.root) = (words.join(" "), root.to_owned());

    let place = Place { cwd: root.to_owned(), root: root.to_owned(), home: home.to_owned() };
    let world = World::new(&place, Instant::now() + READING_TIME, &NoOwnWork);
    let line = format!("export CLAUDE_PROJECT_DIR={}\n{}", quote(root), program.line);
    let effects = seamgate_shell::effects(&line, &place, &world).unwrap_or_default();
    let runs = effects.iter().filter_map(|effect| match &effect.kind {
        Kind::Run(run) => Some(run),
        _ => None,
    });
    // These hold even if the shell reader gives up on what is inside them.
    let plain = program.line.split(' ').map(unquoted).enumerate().filter(|(position, word)| {
        word.starts_with('/') && (*position == 0 || has_script_ending(word))
    });
    let plain = plain.map(|(_, word)| word.to_owned()).filter(|own| Path::new(own).is_file());
    let all = runs.flat_map(|run| run_by(run, &program.line)).chain(plain);
    all.filter(|file| is_known(file) && !is_installed(file, root)).collect()
}

fn unquoted(word: &str) -> &str {
    ['"', '\'']
        .iter()
        .find_map(|mark| word.strip_prefix(*mark)?.strip_suffix(*mark))
        .unwrap_or(word)
}

fn has_script_ending(word: &str) -> bool {
    word.rsplit_once('.').is_some_and(|own| SCRIPT_ENDINGS.split(' ').any(|ending| ending == own.1))
}

/// Its program, the file that it interprets, and the scripts that `line` itself hands to it. Other
/// files that it is given may be logs, which change.
fn run_by(run: &Run, line: &str) -> Vec<String> {
    let file = |word: &String| path::join(&run.cwd, word);
    let existing = || run.words.iter().skip(1).filter(|word| Path::new(&file(word)).is_file());
    let name = run.invocation.program.as_str();
    let is_inline = run.words.iter().any(|word| ["-c", "-m", "--eval"].contains(&word.as_str()));
    let interprets = (name == "." || INTERPRETERS.contains(&name)) && !is_inline;
    let program = run.words.first().filter(|word| word.contains('/'));
    let named = existing().filter(|own| has_script_ending(own) && line.contains(path::name(own)));
    let interpreted = existing().take(usize::from(interprets));
    program.into_iter().chain(interpreted).chain(named).map(file).collect()
}

fn is_installed(file: &str, root: &str) -> bool {
    let in_project = path::within(root, file).filter(|_| root != "/");
    in_project.unwrap_or(file).split('/').any(|part| PACKAGE_FOLDERS.contains(&part))
        || in_project.is_none()
            && SYSTEM_FOLDERS.iter().any(|own| path::within(own, file).is_some())
}

/// The digest of the regular file at `file`; empty if there is none.
pub(crate) fn fingerprint(file: &str) -> String {
    let about = std::fs::metadata(file).ok();
    let fits = about.filter(|about| about.is_file() && about.len() <= MAX_SCRIPT_BYTES);
    fits.and_then(|_| std::fs::read(file).ok()).map(digest::of_bytes).unwrap_or_default()
}

/// Refuses a program of which any script is not as it was trusted.
pub(crate) fn verify(program: &Program) -> Result<(), String> {
    let changed = program.pins.iter().find(|(file, trusted)| !trusted.contains(&fingerprint(file)));
    changed.map_or(Ok(()), |(file, _)| {
        Err(format!(
            "{file} has changed since it was trusted, and does not run until a person reads it \
             and runs `seamgate trust`"
        ))
    })
}

/// Why `target` would not run, as far as can be told without running it.
pub(crate) fn flaw(target: &Target) -> Option<String> {
    let Target::Run(program) = target else { return None };
    let first = program.line.split(' ').next().map(unquoted).filter(|word| word.contains('/'));
    let first = first.filter(|word| !word.contains(['$', '~', '=', '\'', '"', ';']));
    let unfit =
        first.map(|word| path::join(&program.root, word)).and_then(|file| match std::fs::metadata(
            &file,
        ) {
            Err(_) => Some(format!("{file} does not exist")),
            Ok(about) => (about.mode() & 0o111 == 0).then(|| format!("{file} is not executable")),
        });
    unfit.or_else(|| verify(program).err())
}
