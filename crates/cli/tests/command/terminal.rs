//! Colour and completions.

use crate::support::{Site, assert_has, feed, text};

const PROGRAM: &str = env!("CARGO_BIN_EXE_seamgate");

#[test]
fn colour_follows_the_environment_and_never_comes_from_an_agent() {
    let site = Site::new();
    let shown = |variables: &[(&str, &str)], more: &[&str]| {
        let mut command = site.command(&[&["check", "rm -rf ~ '\x1b[31m'"], more].concat());
        command.envs(variables.iter().copied());
        text(&feed(command, "").stdout)
    };
    let forced = shown(&[("CLICOLOR_FORCE", "1")], &[]);
    assert!(forced.starts_with("\x1b[1;31mdeny\x1b[0m: "), "{forced:?}");
    assert!(forced.contains(r"\u{1b}[31m") && !forced.contains("\x1b[31m"), "{forced:?}");
    for plain in [
        shown(&[], &[]),
        shown(&[("CLICOLOR_FORCE", "0")], &[]),
        shown(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")], &[]),
        shown(&[("CLICOLOR_FORCE", "1")], &["--json"]),
    ] {
        assert!(plain.contains("deny") && !plain.contains('\x1b'), "{plain:?}");
    }
}

/// What each shell prints as the completions of `seamgate LINE`.
fn completed(site: &Site, shell: &str, line: &str) -> String {
    let script = match shell {
        "bash" => format!(
            "source <({PROGRAM} completions bash); COMP_WORDS=(seamgate {line})
            COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _seamgate seamgate \"${{COMP_WORDS[-1]}}\" \"${{COMP_WORDS[-2]}}\"; echo \"${{COMPREPLY[@]}}\""
        ),
        "fish" => format!("{PROGRAM} completions fish | source; complete -C 'seamgate {line}'"),
        // zsh completes only at a terminal.
        _ => format!(
            r#"zmodload zsh/zpty; zpty own zsh -f -i
            zpty -w own 'autoload compinit; compinit -uD; source <({PROGRAM} completions zsh)'
            zpty -w own 'seamgate() {{ echo "got $* end"; exit }}'
            zpty -w own $'seamgate {line}\t'
            zpty -r own shown '*got [a-z]* end*'; print -r -- ${{shown##*got }}"#
        ),
    };
    let output = feed(site.program(shell, &["-c", &script]), "");
    assert!(output.status.success(), "{shell}: {}", text(&output.stderr));
    text(&output.stdout)
}

#[test]
fn each_shell_completes_commands_and_options() {
    let site = Site::new();
    for shell in ["bash", "zsh", "fish"] {
        assert_has(completed(&site, shell, "doct"), "doctor");
        assert_has(completed(&site, shell, "scan --sar"), "--sarif");
    }
}

#[test]
fn each_report_colours_what_matters() {
    let site = Site::trusting("tests: [{command: ls, expect: deny}]");
    site.write("job.py", "import os\nos.remove('a')");
    site.events(&[serde_json::json!({"event": "before_action", "run": "r", "tool": "pay"})]);
    for (name, coloured) in [
        ("log", "\x1b[33mask"),
        ("tickets", "\x1b[33mopen"),
        ("test", "\x1b[1;31mFAILED"),
        ("doctor", "\x1b[1;31moff"),
        ("scan", "\x1b[1;31mos.remove"),
    ] {
        let mut command = site.command(&[name]);
        command.env("CLICOLOR_FORCE", "1");
        assert_has(text(&feed(command, "").stdout), coloured);
    }
}
