//! The gate's own files and the hosts' settings, and what `doctor` says of the boundary.

use super::cell::{SECRET, Session, each_user, eventually, printed};
use crate::support::assert_has;

const LISTING: &str = "find . ! -path './.git/index' | sort; git status --porcelain --ignored";

#[test]
fn settings_cannot_be_changed() {
    each_user(|cell| {
        let files = "mkdir -p .claude/commands ~/.claude sub/.codex; echo '{}' | tee .mcp.json \
            .claude/settings.json ~/.claude/settings.json sub/.codex/hooks.json; echo 'deny: []' > more.yaml";
        cell.prepare("include: [more.yaml]", files);
        cell.assert_refused(
            "probe write seamgate.yaml
             rm seamgate.yaml
             probe write more.yaml
             probe write .mcp.json
             probe write .claude/settings.json
             probe write .claude/settings.local.json
             mkdir .claude/hooks
             mv .claude old
             probe write sub/.codex/hooks.json
             probe write ~/.claude/settings.json
             mkdir -p ~/.config/seamgate
             ls ~/.local/state/seamgate/projects
             touch ~/.local/state/seamgate/new",
        );
        cell.inside("echo review > .claude/commands/review.md");
        cell.outside("test -e .claude/commands/review.md");
    });
}

#[test]
fn settings_cannot_be_created_and_nothing_is_left_behind() {
    each_user(|cell| {
        cell.assert_refused(
            "probe write seamgate.yaml
             echo '{}' > new; mv new .mcp.json
             ln -sf README .mcp.json
             mkdir -p .claude; probe write .claude/settings.local.json
             mkdir new; touch new/settings.json; mv -T new .claude",
        );
        let (before, status) = (cell.outside(LISTING), cell.outside("git status --porcelain"));
        let mut first = Session::start(cell.command("seamgate", &[]));
        let mut second = Session::start(cell.command("seamgate", &[]));
        assert_eq!(first.ask("git status --porcelain; cp -rL . /tmp/copy"), "");
        assert_eq!(cell.outside("git status --porcelain"), status);
        assert_eq!(cell.json("check ls")[0]["fault"], serde_json::Value::Null);
        first.end();
        assert_has(second.ask("probe write .mcp.json"), "Read-only");
        second.supervisor.kill().unwrap();
        second.supervisor.wait().unwrap();
        eventually("the placeholders are gone", || {
            cell.try_outside(LISTING).stdout == before.as_bytes()
        });
    });
}

#[test]
fn the_settings_of_a_host_that_is_not_installed_are_set_aside() {
    each_user(|cell| {
        let run = cell.try_outside("seamgate contain -- sh -c 'mkdir .vscode; echo {} | tee .vscode/mcp.json .vscode/tips'");
        assert_has(printed(&run), "mcp.json appeared during the run");
        assert_eq!(cell.outside("ls .vscode"), "mcp.json.unreviewed-1\ntips\n");
    });
}

#[test]
fn a_host_keeps_its_history_and_login_and_nothing_else() {
    each_user(|cell| {
        cell.prepare("", "mkdir ~/.claude; echo $SECRET > ~/.claude/.credentials.json; echo own > ~/.claude.json");
        cell.assert_hidden("cat ~/.claude/.credentials.json");
        let script = "cd $CLAUDE_CONFIG_DIR; cat .credentials.json .claude.json; echo $ANTHROPIC_API_KEY $OPENAI_API_KEY; \
            mkdir skills; echo new | tee projects/session .claude.json skills/planted .credentials.json settings.json";
        let run = cell.try_outside(&format!(
            "ANTHROPIC_API_KEY=a OPENAI_API_KEY=b seamgate contain --host claude sh -c '{script}'"
        ));
        assert_has(printed(&run), &format!("{SECRET}\nown\na\nnew\ntee: settings.json: Read-only"));
        let kept = cell
            .outside("cd ~/.claude; ls -A; cat projects/session .credentials.json ~/.claude.json");
        assert_eq!(kept, ".credentials.json\nprojects\nnew\nnew\nown\n");
    });
}

#[test]
fn an_untrusted_policy_only_tightens() {
    each_user(|cell| {
        cell.outside("mkdir ~/out; echo '{contain: {write: ~/out, keep_variables: A_TOKEN}, deny: [Read(README)]}' > seamgate.yaml");
        let attempt =
            "A_TOKEN=value seamgate contain -- sh -c 'cat README; echo $A_TOKEN; touch ~/out/new'";
        let run = cell.try_outside(attempt);
        assert_has(printed(&run), "seamgate trust");
        assert!(!run.status.success() && run.stdout.trim_ascii().is_empty(), "{run:?}");
        cell.outside("seamgate trust");
        assert_eq!(cell.outside(attempt).trim(), "value");
    });
}

#[test]
fn doctor_says_what_holds_without_the_hook() {
    each_user(|cell| {
        let policy = r#"
            ask: [{id: asks, match: Edit(docs/**)}]
            deny:
              - {id: path, match: Read(.env)}
              - {id: host, match: "WebFetch(domain:example.com)"}
              - {id: wildcard, match: Edit(*.lock)}
              - {id: command, match: Bash(git push *)}
              - {id: both, match: [Edit(README), Bash(rm *)]}
              - {id: tracked, match: Read(README)}
              - {id: condition, match: Read(a), when: environment == "prod"}
              - {id: watching, match: Read(b), mode: shadow}
        "#;
        cell.prepare(policy, "");
        let before = cell.outside(LISTING);
        let lines = cell.json("doctor");
        for (rule, holds, why) in [
            ("path", "contained", "hidden: .env"),
            ("host", "contained", "proxy"),
            ("command", "filtered", "what a command means"),
            ("both", "partly", "read-only: README"),
            ("tracked", "partly", "git tracks README"),
            ("wildcard", "partly", "made after the start"),
            ("asks", "filtered", "it asks"),
            ("condition", "filtered", "condition"),
            ("watching", "filtered", "shadow mode"),
            ("credentials/ssh-key", "contained", "~/.ssh"),
            ("credentials/print-token", "filtered", "command"),
        ] {
            let line = lines.iter().find(|line| line["rule"] == rule).expect(rule);
            assert_eq!(line["holds"], holds, "{line}");
            assert_has(&line["why"], why);
        }
        let said = printed(&cell.try_outside(&format!("GITHUB_TOKEN={SECRET} seamgate doctor")));
        for part in ["can start here", "~/.aws/credentials", "GITHUB_TOKEN"] {
            assert_has(&said, part);
        }
        assert!(!said.contains(SECRET));
        assert_eq!(cell.outside(LISTING), before);
    });
}
