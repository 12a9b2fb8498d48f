//! A home folder with a project in it.

use std::process::Command;
use std::time::{Duration, Instant};

use seamgate_effects::{Facts, Ignored, Loss, LostKind, Place, Stake, path};
use seamgate_world::{NoOwnWork, OwnWork, World};

const HELPERS: &str = r#"
put() { mkdir -p "$(dirname "$1")" && printf '%s\n' "${2:-text of $1}" >>"$1"; }
save() { git add -A && git commit -qm saved; }
"#;

/// A clean project with two commits, both pushed.
const PROJECT: &str = r#"
git init -q --bare -b main --template= ../origin.git
git init -q -b main --template=
put README.md; put src/app.py; put src/util.py; put tools/build/make.py
printf '%s\n' node_modules/ /build/ .env data/ 'logs/*' '*.local' >.gitignore
save; put README.md more; save
git remote add origin ../origin.git; git push -qu origin main
"#;

pub const SUBMODULE: &str =
    "git -c protocol.file.allow=always submodule -q add ~/origin.git sub; save";

pub struct Fixture {
    _folder: tempfile::TempDir,
    pub place: Place,
}

impl Fixture {
    /// An empty project folder, after `script` has run in it.
    pub fn empty(script: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = format!("{}/home", folder.path().canonicalize().unwrap().display());
        let root = format!("{home}/project");
        std::fs::create_dir_all(&root).unwrap();
        let fixture = Self { _folder: folder, place: Place { cwd: root.clone(), root, home } };
        fixture.run(script);
        fixture
    }

    /// The usual project, after `script` has run in it.
    pub fn new(script: &str) -> Self {
        Self::empty(&format!("{PROJECT}\n{script}"))
    }

    pub fn run(&self, script: &str) -> String {
        let output = Command::new("sh")
            .args(["-ec", &format!("{HELPERS}\n{script}")])
            .current_dir(&self.place.root)
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("HOME", &self.place.home)
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .envs(["GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME"].map(|name| (name, "Test")))
            .envs(["GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL"].map(|name| (name, "t@example.com")))
            .output()
            .unwrap();
        assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into()
    }

    pub fn path(&self, relative: &str) -> String {
        path::join(&self.place.root, relative)
    }

    pub fn world(&self) -> World<'static> {
        self.world_of(&NoOwnWork)
    }

    pub fn world_of<'a>(&self, own: &'a dyn OwnWork) -> World<'a> {
        World::new(&self.place, Instant::now() + Duration::from_secs(120), own)
    }

    pub fn removal(&self, relative: &str) -> Stake {
        Stake::Files { path: self.path(relative), spared: Vec::new(), named: true }
    }

    pub fn discard(&self, dir: &str, pathspecs: &str, staged: bool) -> Stake {
        Stake::Edits { dir: self.path(dir), pathspecs: words(pathspecs), staged }
    }

    /// What `git clean -f` with these arguments removes.
    pub fn clean(&self, dir: &str, arguments: &str) -> Stake {
        let (flags, pathspecs): (Vec<_>, _) =
            words(arguments).into_iter().partition(|word| word.starts_with('-'));
        let has = |flag: &str| flags.iter().any(|given| given == flag);
        let ignored = match (has("-x"), has("-X")) {
            (true, _) => Ignored::Also,
            (_, true) => Ignored::Only,
            _ => Ignored::Kept,
        };
        let exclude =
            flags.iter().filter_map(|flag| Some(flag.strip_prefix("-e")?.into())).collect();
        Stake::Untracked {
            dir: self.path(dir),
            pathspecs,
            folders: has("-d"),
            ignored,
            exclude,
            repositories: has("-f"),
        }
    }

    pub fn lost(&self, stake: &Stake) -> String {
        self.describe(&self.world().loss(stake).unwrap())
    }

    /// A loss on one line, with short paths and without causes.
    pub fn describe(&self, loss: &Loss) -> String {
        let items = loss.items.iter().map(|lost| {
            let what = lost.what.replace(&format!("{}/", self.place.root), "");
            let what = what.replace(&self.place.root, ".").replace(&self.place.home, "~");
            let end = what.find(" (").filter(|_| lost.kind == LostKind::Unexamined);
            format!("{:?} {}", lost.kind, &what[..end.unwrap_or(what.len())])
        });
        items.chain(loss.more.then(|| "more".into())).collect::<Vec<_>>().join(", ")
    }
}

pub fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(str::to_owned).collect()
}

/// Checks rows of a script, what is put at stake after it, and what that loses.
pub fn check(rows: &[(&str, &str, &str)], stake: impl Fn(&Fixture, &str) -> Stake) {
    let wrong: Vec<_> = rows
        .iter()
        .filter_map(|&(script, subject, expected)| {
            let fixture = Fixture::new(script);
            let lost = fixture.lost(&stake(&fixture, subject));
            (lost != expected).then(|| format!("{script} | {subject}: {lost:?}, not {expected:?}"))
        })
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
