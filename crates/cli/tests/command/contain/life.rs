//! Starting, refusing to start, signals and ending.

use std::io::Read;
use std::os::unix::process::ExitStatusExt;

use super::cell::{each_user, printed};
use crate::support::{assert_has, feed, text};

#[test]
fn streams_arguments_and_exit_codes_pass_through() {
    each_user(|cell| {
        let script = r#"cat; printf '[%s]' "$@" "$PWD" >&2; exit 42"#;
        let mut command =
            cell.command("seamgate", &["contain", "sh", "-c", script, "sh", "", "--json", "a b"]);
        cell.outside("mkdir sub");
        command.current_dir(cell.project.join("sub"));
        let run = feed(command, b"in\0\xff");
        assert_eq!((run.status.code(), &run.stdout[..]), (Some(42), &b"in\0\xff"[..]));
        assert_eq!(text(&run.stderr), format!("[][--json][a b][{}/sub]", cell.project.display()));
        for (signal, number) in [("TERM", 15), ("KILL", 9), ("SEGV", 11), ("PIPE", 13)] {
            let run = feed(cell.contained(&format!("kill -{signal} $$")), "");
            assert_eq!(run.status.signal(), Some(number), "{run:?}");
        }
        for (program, code) in [("no-such-program", 127), ("./README", 126)] {
            let run = cell.try_outside(&format!("seamgate contain -- {program}"));
            assert_eq!(run.status.code(), Some(code));
            assert_has(printed(&run), program);
        }
        // The C library keeps signals 32 and 33 for itself.
        let masks = r"sed -En 's/^Sig(Blk|Ign):.*(.{7})$/\2/p' /proc/self/status";
        assert_eq!(
            cell.outside(&format!("nohup seamgate contain -- {masks}")),
            cell.outside(&format!("nohup {masks}"))
        );
    });
}

#[test]
fn terminals_and_jobs_behave_as_without_it() {
    each_user(|cell| {
        cell.outside("python3 ~/../bin/terminal.py");
        cell.outside("python3 ~/../bin/terminal.py seamgate contain --");
    });
}

#[test]
fn everything_inside_ends_with_the_command_or_the_supervisor() {
    each_user(|cell| {
        // Each of these returns only when no process holds the pipe.
        assert_eq!(cell.inside("setsid sleep 9999 & echo done"), "done\n");
        let mut supervisor = cell
            .contained("setsid sleep 9999 & trap '' TERM HUP; echo; sleep 9999")
            .spawn()
            .unwrap();
        let mut output = supervisor.stdout.take().unwrap();
        output.read_exact(&mut [0]).unwrap();
        supervisor.kill().unwrap();
        assert_eq!(output.read(&mut [0]).unwrap(), 0);
        supervisor.wait().unwrap();
    });
}

#[test]
fn it_never_starts_with_less_than_it_claims() {
    each_user(|cell| {
        let contain = "seamgate contain --";
        cell.assert_no_start(&format!("cd; {contain}"), "project's own folder");
        cell.assert_no_start(&format!("cd /; {contain}"), "project's own folder");
        cell.assert_no_start(&format!("PATH=~/../bin {contain}"), "apt install bubblewrap");
        cell.assert_no_start(&format!("probe without-mount-setattr {contain}"), "Linux 5.12");
        cell.assert_no_start(&format!("probe without-move-mount {contain}"), "no sandbox");
        cell.outside("test ! -e .mcp.json -a ! -e .claude");
        // No user namespace can be made in a sandbox.
        cell.assert_no_start(&format!("{contain} {contain}"), "user namespaces");
        for (policy, why) in [
            ("deny: [Read(", "named.yaml"),
            ("contain: {write: [~/*]}", "wildcards"),
            ("contain: {write: [~/.]}", "cannot open"),
            ("contain: {write: [link]}", "an agent can change"),
            ("deny: [Read(~/project)]", "hides the working folder"),
            ("deny: [Read(**)]", "hides the working folder"),
            ("deny: [Read(//**)]", "hides the working folder"),
        ] {
            cell.outside(&format!("ln -sfn ~/.ssh link; echo '{policy}' > ~/named.yaml"));
            cell.assert_no_start(&format!("SEAMGATE_POLICY=~/named.yaml {contain}"), why);
        }
        cell.assert_no_start(&format!("ln .env ~/copy; {contain}"), "hard link");
    });
}

#[test]
fn a_bwrap_in_the_project_is_never_run() {
    each_user(|cell| {
        cell.outside("printf '#!/bin/sh\\ntouch ~/ran' > bwrap; chmod +x bwrap; PATH=$PWD:$PATH seamgate contain -- true; test ! -e ~/ran");
    });
}
