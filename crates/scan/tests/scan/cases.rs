//! Runs `cases/*.txt`. `===` starts a project and `---` a file. A line that should be reported
//! ends in a comment `! STATUS CALL`; no other line may be.

use std::collections::BTreeSet;

use seamgate_scan::Status;

use crate::Project;

fn check(cases: &str) {
    let mut wrong = Vec::new();
    for case in cases.split("=== ").skip(1) {
        let (title, files) = case.split_once('\n').unwrap();
        let files: Vec<_> =
            files.split("--- ").skip(1).map(|own| own.split_once('\n').unwrap()).collect();
        let mut expected = BTreeSet::new();
        for (name, text) in &files {
            for (line, number) in text.lines().zip(1..) {
                let mark = line.split_once("#! ").or(line.split_once("//! "));
                expected.extend(mark.map(|(_, mark)| format!("{name}:{number} {mark}")));
            }
        }
        let report = Project::with(&files).scan();
        let found = report.findings.iter().map(|own| {
            let status = match own.status {
                Status::Ungated if !own.certain => "possible".to_owned(),
                status => format!("{status:?}").to_lowercase(),
            };
            format!("{}:{} {status} {}", own.path, own.line, own.call)
        });
        let found: BTreeSet<_> = found.collect();
        assert_eq!(found.len(), report.findings.len(), "{title}: a line is reported twice");
        wrong.extend(expected.difference(&found).map(|own| format!("{title}: missed {own}")));
        wrong.extend(found.difference(&expected).map(|own| format!("{title}: extra {own}")));
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

#[test]
fn python() {
    check(include_str!("../cases/python.txt"));
}

#[test]
fn javascript_and_typescript() {
    check(include_str!("../cases/script.txt"));
}
