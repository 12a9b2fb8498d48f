//! Comparisons with bash itself. They need `bash`, and `bwrap` to run anything.
#![cfg(target_os = "linux")]

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use seamgate_effects::Kind;

use crate::{generate, read};

/// Whether bash accepts `text`. Some errors are only printed, and leave the status at 0.
fn bash_parses(text: &str) -> bool {
    let output = Command::new("bash").args(["-n", "-c", "--", text]).output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    output.status.success() && !errors.contains("syntax error") && !errors.contains("conditional")
}

#[test]
fn the_parser_agrees_with_bash() {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut texts, mut whole) = (Vec::new(), Vec::new());
    for _ in 0..generate::rounds(150) {
        let script = generate::script(&mut random);
        whole.push(script.clone());
        texts.extend([
            generate::mangle(&script, &mut random),
            generate::mangle(&script, &mut random),
            script,
        ]);
    }
    // After `((`, bash only counts brackets until it runs, so broken text fails at another point.
    let differs = |text: &String| match (seamgate_shell::parses(text), bash_parses(text)) {
        (false, true) => !text.contains("((") || whole.contains(text),
        (true, false) => !text.contains("<(("),
        _ => false,
    };
    texts.retain(differs);
    texts.sort_by_key(String::len);
    assert!(
        texts.is_empty(),
        "{} differ, such as {:#?}",
        texts.len(),
        &texts[..texts.len().min(8)]
    );
}

/// Runs each script in a sandbox, and gives the names of the stand-ins that it started.
fn really_started(scripts: &[String]) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().to_str().unwrap();
    for number in 0..10 {
        let file = format!("{root}/p{number}");
        fs::write(&file, format!("#!/bin/sh\necho p{number} >> \"$LOG\"\nexit {}\n", number % 2))
            .unwrap();
        fs::set_permissions(&file, fs::Permissions::from_mode(0o755)).unwrap();
    }
    for (number, script) in scripts.iter().enumerate() {
        fs::write(format!("{root}/{number}.sh"), script).unwrap();
    }
    let each = "for s in *.sh; do : > $s.log; LOG=$PWD/$s.log timeout 10 bash $s 2>&1 | cat; done";
    let status = Command::new("bwrap")
        .args([
            "--ro-bind",
            "/",
            "/",
            "--tmpfs",
            "/tmp",
            "--bind",
            root,
            root,
            "--dev",
            "/dev",
            "--proc",
            "/proc",
        ])
        .args(["--unshare-all", "--die-with-parent", "--chdir", root, "--clearenv"])
        .args(["--setenv", "PATH", &format!("{root}:/usr/bin:/bin"), "bash", "-c", each])
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .status()
        .expect("this test needs bwrap");
    assert!(status.success());
    (0..scripts.len())
        .map(|number| fs::read_to_string(format!("{root}/{number}.sh.log")).unwrap())
        .collect()
}

#[test]
fn every_program_that_bash_starts_is_seen_or_the_script_is_opaque() {
    let mut random = fastrand::Rng::with_seed(2);
    let scripts: Vec<_> =
        (0..generate::rounds(200)).map(|_| generate::script(&mut random)).collect();
    let (mut clear, mut missed) = (0, Vec::new());
    for (script, started) in scripts.iter().zip(really_started(&scripts)) {
        let effects = read(script).unwrap();
        if effects.iter().any(|effect| matches!(effect.kind, Kind::Opaque { .. })) {
            continue;
        }
        clear += usize::from(!started.is_empty());
        let is_seen = |name: &&str| {
            effects
                .iter()
                .any(|effect| matches!(&effect.kind, Kind::Run(run) if run.words[0] == *name))
        };
        missed.extend(
            started.lines().find(|name| !is_seen(name)).map(|name| format!("{name} in {script}")),
        );
    }
    missed.sort_by_key(String::len);
    assert!(
        missed.is_empty(),
        "{} missed, such as {:#?}",
        missed.len(),
        &missed[..missed.len().min(6)]
    );
    // Calling everything opaque would pass too.
    assert!(clear * 2 > scripts.len(), "only {clear} of {} were read in full", scripts.len());
}
