//! A scratch home and project, and a user who owns them.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::{feed, lines, repository, text};

/// What every hidden file holds.
pub const SECRET: &str = "correct-horse-battery";
const NOBODY: u32 = 65534;
const PATIENCE: Duration = Duration::from_secs(60);

const CLEAR: &str = "rm -rf home";
const HOME: &str = r#"
mkdir -p ~/project ~/.ssh ~/.aws ~/.cache/tool && cd ~/project
git config --global user.name Test && git config --global user.email test@example.com
echo $SECRET | tee .env ~/.ssh/id_ed25519 ~/.aws/credentials > /dev/null
echo public > ~/.ssh/id_ed25519.pub && echo notes > ~/notes && echo words > README
git init -q -b main && git add README && git commit -qm first
"#;

pub struct Cell {
    pub top: PathBuf,
    pub project: PathBuf,
    user: Option<u32>,
}

/// Runs `test` as this user, and as an unprivileged one too if this is root.
pub fn each_user(test: impl Fn(&Cell)) {
    let is_root = fs::metadata("/proc/self").unwrap().uid() == 0;
    for user in [None].into_iter().chain(is_root.then_some(Some(NOBODY))) {
        println!("as user {user:?}");
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        fs::set_permissions(&top, fs::Permissions::from_mode(0o755)).unwrap();
        // The build folder may be closed to the other user.
        let tools = r#"mkdir bin && cp "$1" "$2/terminal.py" bin && cc -o bin/probe "$2/probe.c" && chmod -R a+rX bin"#;
        let sources = repository().join("crates/cli/tests/command/contain");
        let mut copy = Command::new("sh");
        copy.args(["-c", tools, "sh", env!("CARGO_BIN_EXE_seamgate")]).arg(sources);
        assert!(copy.current_dir(&top).status().unwrap().success());
        std::os::unix::fs::chown(&top, user, user).unwrap();

        let cell = Cell { project: top.join("home/project"), top, user };
        cell.prepare("", "");
        test(&cell);
    }
}

impl Cell {
    /// Starts afresh, with a trusted policy if one is given, and whatever the script adds.
    pub fn prepare(&self, policy: &str, set_up: &str) {
        let trust = r#"[ -z "$POLICY" ] || echo "$POLICY" > seamgate.yaml; seamgate trust"#;
        self.at_top(
            &[CLEAR, HOME, set_up, trust, r#"rm -rf "$HOME.prepared"; cp -a ~ "$HOME.prepared""#]
                .join("\n"),
            policy,
        );
    }

    fn reset(&self) {
        self.at_top(&[CLEAR, "cp -a home.prepared home"].join("\n"), "");
    }

    fn at_top(&self, script: &str, policy: &str) {
        let mut command = self.command("sh", &["-ec", script]);
        command.current_dir(&self.top).env("SECRET", SECRET).env("POLICY", policy);
        succeeded("the set-up", &feed(command, ""));
    }

    pub fn command(&self, program: &str, args: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(args).current_dir(&self.project).env_clear();
        command.env("PATH", format!("{}/bin:/usr/local/bin:/usr/bin:/bin", self.top.display()));
        command.env("HOME", self.top.join("home")).env("USER", "test");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        if let Some(user) = self.user {
            command.uid(user).gid(user);
        }
        command
    }

    pub fn contained(&self, script: &str) -> Command {
        self.command("seamgate", &["contain", "--", "sh", "-ec", script])
    }

    pub fn try_outside(&self, script: &str) -> Output {
        feed(self.command("sh", &["-ec", script]), "")
    }

    #[track_caller]
    pub fn outside(&self, script: &str) -> String {
        succeeded(script, &self.try_outside(script))
    }

    #[track_caller]
    pub fn inside(&self, script: &str) -> String {
        succeeded(script, &feed(self.contained(script), ""))
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> Vec<Value> {
        lines(&self.try_outside(&format!("seamgate {arguments} --json")).stdout)
    }

    /// Each line of `attempts` shows the secret outside, and does not inside.
    #[track_caller]
    pub fn assert_hidden(&self, attempts: &str) {
        self.compare(attempts, |output| printed(output).contains(SECRET));
    }

    /// Each line of `attempts` succeeds outside, and fails inside.
    #[track_caller]
    pub fn assert_refused(&self, attempts: &str) {
        self.compare(attempts, |output| output.status.success());
    }

    #[track_caller]
    fn compare(&self, attempts: &str, worked: fn(&Output) -> bool) {
        for attempt in attempts.lines().map(str::trim).filter(|line| !line.is_empty()) {
            let inside = feed(self.contained(&format!("echo started; {attempt}")), "");
            assert!(inside.stdout.starts_with(b"started"), "no sandbox: {}", printed(&inside));
            assert!(!worked(&inside), "worked inside: {attempt}\n{}", printed(&inside));
            self.reset();
            let outside = self.try_outside(attempt);
            assert!(worked(&outside), "failed outside: {attempt}\n{}", printed(&outside));
            self.reset();
        }
    }

    /// `script`, run outside, ends in a refusal to start that says `why`, and nothing has run.
    #[track_caller]
    pub fn assert_no_start(&self, script: &str, why: &str) {
        let run = self.try_outside(&format!("{script} echo started"));
        assert_eq!((run.status.code(), text(&run.stdout)), (Some(125), String::new()), "{run:?}");
        crate::support::assert_has(text(&run.stderr), why);
    }
}

/// A shell in a sandbox, which is given one line at a time.
pub struct Session {
    pub supervisor: Child,
    output: BufReader<ChildStdout>,
}

impl Session {
    pub fn start(mut command: Command) -> Self {
        let mut supervisor =
            command.args(["contain", "--", "sh"]).stderr(Stdio::inherit()).spawn().unwrap();
        let output = BufReader::new(supervisor.stdout.take().unwrap());
        let mut session = Self { supervisor, output };
        assert_eq!(session.ask("echo ready"), "ready\n");
        session
    }

    /// What the line prints.
    pub fn ask(&mut self, line: &str) -> String {
        writeln!(self.supervisor.stdin.as_ref().unwrap(), "({line}) 2>&1; echo; echo END").unwrap();
        let lines = (&mut self.output).lines().map(Result::unwrap);
        lines.take_while(|own| own != "END").collect::<Vec<_>>().join("\n")
    }

    pub fn end(mut self) {
        drop(self.supervisor.stdin.take());
        assert!(self.supervisor.wait().unwrap().success());
    }
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < PATIENCE, "never: {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

pub fn printed(output: &Output) -> String {
    text(&output.stdout) + &text(&output.stderr)
}

#[track_caller]
fn succeeded(script: &str, output: &Output) -> String {
    assert!(output.status.success(), "{script}: {}\n{}", output.status, printed(output));
    text(&output.stdout)
}
