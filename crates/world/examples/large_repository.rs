//! Times loss checks beside `git status` in a repository of 100,000 files with a `node_modules`.
//!
//! `cargo run --release -p seamgate-world --example large_repository`

use std::error::Error;
use std::process::Command;
use std::time::{Duration, Instant};

use seamgate_effects::{Facts, GitQuestion, Ignored, Place, Stake, Sweep};
use seamgate_world::{NoOwnWork, World};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const RUNS: usize = 15;
const FILES_PER_FOLDER: usize = 20;
const CASES: [&str; 9] = [
    "rm FILE",
    "rm -rf node_modules",
    "rm -rf src/m50",
    "git clean -fd",
    "git clean -fdx",
    "git reset --hard",
    "branch",
    "alias",
    "grep -r, 20 rules",
];

fn main() -> Result<()> {
    if let [_, home, case] = std::env::args().collect::<Vec<_>>().as_slice() {
        let start = Instant::now();
        let found = answer(&place(home), case)?;
        println!("{} {found}", start.elapsed().as_secs_f64());
        return Ok(());
    }
    let folder = tempfile::tempdir()?;
    let place = place(&folder.path().canonicalize()?.display().to_string());
    build(&place)?;
    report("git status", || {
        let start = Instant::now();
        let found = git(&place, "status --porcelain")?;
        Ok((start.elapsed().as_secs_f64(), found))
    })?;
    // A hook is a fresh process, so each run is one too.
    let fresh = |case: &str| {
        let output = Command::new(std::env::current_exe()?).args([&place.home, case]).output()?;
        let output = String::from_utf8(output.stdout)?;
        let (seconds, found) = output.trim().split_once(' ').ok_or("the run failed")?;
        Ok((seconds.parse()?, found.parse()?))
    };
    CASES.into_iter().try_for_each(|case| report(case, || fresh(case)))?;
    std::fs::write(format!("{}/src/m50/d0/f0.js", place.root), "edited")?;
    report("git reset --hard, one edit", || fresh("git reset --hard"))
}

fn place(home: &str) -> Place {
    let root = format!("{home}/project");
    Place { cwd: root.clone(), root, home: home.into() }
}

/// How many things the answer to `case` holds.
fn answer(place: &Place, case: &str) -> Result<usize> {
    let world = World::new(place, Instant::now() + Duration::from_secs(60), &NoOwnWork);
    let dir = place.root.clone();
    let rm = |path| Stake::Files { path: format!("{dir}/{path}"), spared: vec![], named: true };
    let clean = |ignored| Stake::Untracked {
        dir: dir.clone(),
        pathspecs: vec![],
        folders: true,
        ignored,
        exclude: vec![],
        repositories: false,
    };
    let stake = match case {
        "rm FILE" => rm("src/m50/d0/f0.js"),
        "rm -rf node_modules" => rm("node_modules"),
        "rm -rf src/m50" => rm("src/m50"),
        "git clean -fd" => clean(Ignored::Kept),
        "git clean -fdx" => clean(Ignored::Also),
        "git reset --hard" => Stake::Edits { dir, pathspecs: vec![], staged: true },
        "branch" => return Ok(world.git(&dir, &GitQuestion::Branch)?.len()),
        "alias" => return Ok(world.git(&dir, &GitQuestion::Config("alias.co".into()))?.len()),
        _ => {
            let rule = |n| world.swept(&dir, &Sweep::default(), &[format!("**/*.key{n}")], &[]);
            return (0..20).map(|n| Ok(usize::from(rule(n)?.is_some()))).sum();
        }
    };
    Ok(world.loss(&stake)?.items.len())
}

fn build(place: &Place) -> Result<()> {
    for (top, files) in [("src", 100_000), ("node_modules", 30_000)] {
        for n in 0..files / FILES_PER_FOLDER {
            let folder = format!("{}/{top}/m{}/d{}", place.root, n / 50, n % 50);
            std::fs::create_dir_all(&folder)?;
            for file in 0..FILES_PER_FOLDER {
                std::fs::write(format!("{folder}/f{file}.js"), format!("// {file}\n"))?;
            }
        }
    }
    std::fs::write(format!("{}/.gitignore", place.root), "node_modules/\n")?;
    // Files as new as the index are compared by content, by git too.
    std::thread::sleep(Duration::from_secs(1));
    let commit = "-c user.name=Test -c user.email=t@example.com -c gc.auto=0 commit -qm all";
    ["init -q", "add -A", commit].into_iter().try_for_each(|words| git(place, words).map(drop))
}

/// How many lines git prints.
fn git(place: &Place, words: &str) -> Result<usize> {
    let mut git = Command::new("git");
    let output =
        git.args(words.split(' ')).current_dir(&place.root).env("HOME", &place.home).output()?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    Ok(String::from_utf8_lossy(&output.stdout).lines().count())
}

fn report(name: &str, run: impl Fn() -> Result<(f64, usize)>) -> Result<()> {
    let mut runs = (0..RUNS).map(|_| run()).collect::<Result<Vec<_>>>()?;
    runs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let ((best, found), (median, _)) = (runs[0], runs[RUNS / 2]);
    println!(
        "{name:28} median {:8.3} ms   best {:8.3} ms   found {found}",
        median * 1e3,
        best * 1e3
    );
    Ok(())
}
