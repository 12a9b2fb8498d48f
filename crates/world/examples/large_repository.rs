//! Times loss checks beside `git status` in a repository of 100,000 files with a `node_modules`.
//!
//! `cargo run --release -p seamgate-world --example large_repository`

use std::error::Error;
use std::process::Command;
use std::time::{Duration, Instant};

use seamgate_effects::{Facts, GitQuestion, Ignored, Place, Stake, Sweep};
use seamgate_world::{NoOwnWork, World, project};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const RUNS: usize = 15;
const FILES_PER_FOLDER: usize = 20;

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let home = folder.path().canonicalize()?.display().to_string();
    let root = format!("{home}/project");
    let place = Place { cwd: root.clone(), root: root.clone(), home };
    build(&place)?;

    let world = || World::new(&place, Instant::now() + Duration::from_secs(60), &NoOwnWork);
    let loss = |name, stake: Stake| time(name, || Ok(world().loss(&stake)?.items.len()));
    let ask = |name, question| time(name, || Ok(world().git(&root, &question)?.len()));
    let rm = |path| Stake::Files { path: format!("{root}/{path}"), spared: vec![], named: true };
    let reset = || Stake::Edits { dir: root.clone(), pathspecs: vec![], staged: true };
    let clean = |ignored| Stake::Untracked {
        dir: root.clone(),
        pathspecs: vec![],
        folders: true,
        ignored,
        exclude: vec![],
        repositories: false,
    };

    time("git status", || git(&place, "status --porcelain"))?;
    loss("rm FILE", rm("src/m50/d0/f0.js"))?;
    loss("rm -rf node_modules", rm("node_modules"))?;
    loss("rm -rf src/m50", rm("src/m50"))?;
    loss("git clean -fd", clean(Ignored::Kept))?;
    loss("git clean -fdx", clean(Ignored::Also))?;
    loss("git reset --hard, clean", reset())?;
    std::fs::write(format!("{root}/src/m50/d0/f0.js"), "edited")?;
    loss("git reset --hard, one edit", reset())?;
    ask("branch", GitQuestion::Branch)?;
    ask("alias", GitQuestion::Config("alias.co".into()))?;
    time("project", || Ok(usize::from(project(&root).root == root)))?;
    time("grep -r, 20 rules", || {
        let world = world();
        let rule = |n| world.swept(&root, &Sweep::default(), &[format!("**/*.key{n}")], &[]);
        (0..20).map(|n| Ok(usize::from(rule(n)?.is_some()))).sum()
    })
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

fn time(name: &str, work: impl Fn() -> Result<usize>) -> Result<()> {
    let (mut times, mut found) = (Vec::new(), 0);
    for _ in 0..RUNS {
        let start = Instant::now();
        found = work()?;
        times.push(start.elapsed().as_secs_f64() * 1000.0);
    }
    times.sort_by(f64::total_cmp);
    println!(
        "{name:28} median {:8.3} ms   best {:8.3} ms   found {found}",
        times[RUNS / 2],
        times[0]
    );
    Ok(())
}
