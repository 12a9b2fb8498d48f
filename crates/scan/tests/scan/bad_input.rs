//! Files that are broken, oddly encoded or extreme.

use seamgate_scan::{Request, Status};

use crate::{Project, failures};

#[test]
fn a_file_that_does_not_parse_fails_the_scan_and_the_rest_is_read() {
    let project = Project::with(&[
        ("a.py", "x = 1\ndef (:\n"),
        ("b.ts", "\n\nconst = ;"),
        ("c.py", "import os\nos.system(c)"),
        ("d.vue", ""),
    ]);
    project.write("e.py", b"x = '\xe9'");
    std::os::unix::fs::symlink("nowhere", project.0.path().join("f.js")).unwrap();
    std::os::unix::fs::symlink(".", project.0.path().join("circle")).unwrap();
    std::fs::File::create(project.0.path().join("g.js")).unwrap().set_len(1 << 30).unwrap();
    let report = project.try_scan(Request { update_baseline: true, ..Request::default() }).unwrap();
    assert_eq!(failures(&report), ["a.py:2", "b.ts:3", "c.py:2", "e.py:1", "f.js:1", "g.js:1"]);
    assert!(report.findings[0].describe().starts_with("error: does not parse: "));
    assert_eq!(report.findings[6].describe(), "error: cannot be read: it is larger than 64 MiB");
    assert_eq!(report.count(Status::Unseen), 1);
    assert!(report.written.is_empty());
}

#[test]
fn a_missing_path_or_policy_is_an_error() {
    for request in [
        Request { paths: vec!["gone".into()], ..Request::default() },
        Request { policy: Some("gone".into()), ..Request::default() },
    ] {
        assert!(Project::with(&[]).try_scan(request).unwrap_err().to_string().contains("/gone: "));
    }
}

#[test]
fn encodings_and_line_ends_keep_their_places() {
    let utf16: Vec<_> =
        "\u{feff}\n'é';require('fs').rm(p)".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let cases: [(&str, &[u8]); 6] = [
        ("a.py", "\u{feff}import os\r\n'é';os.system(c)\r\n".as_bytes()),
        ("a.py", b"import os\r'e';os.system(c)\r"),
        ("a.py", b"# -*- coding: latin-1 -*-\n'\xe9';open(caf\xe9, 'w')"),
        ("a.py", b"# coding=shift_jis\n'\x95\x5c';open(p, 'w')"),
        ("a.js", b"#!/bin/node\r\n'\xe9';require('fs').rm(p)"),
        ("a.js", &utf16),
    ];
    for (name, bytes) in cases {
        let project = Project::with(&[]);
        project.write(name, bytes);
        let found = &project.scan().findings[0];
        assert_eq!((found.status, found.line, found.column), (Status::Ungated, 2, 5), "{bytes:?}");
    }
}

#[test]
fn deep_nesting_is_read_or_refused() {
    let shapes = [
        ("py", "(", ")"),
        ("py", "[", "]"),
        ("py", "f(", ")"),
        ("py", "-", ""),
        ("py", "a+", ""),
        ("py", "", ".a"),
        ("py", "", "()"),
        ("py", "lambda a,b:", ""),
        ("py", "a if b else ", ""),
        ("js", "(", ")"),
        ("js", "[", "]"),
        ("js", "{", "}"),
        ("js", "!", ""),
        ("js", "a+", ""),
        ("js", "", ".a"),
        ("js", "a=>", ""),
        ("js", "a=", ""),
        ("js", "a?b:", ""),
        ("js", "new ", ""),
        ("js", "if(a)b;else ", ""),
        ("js", "`${", "}`"),
        ("jsx", "<a>,", "</a>"),
        ("ts", "f(()=>{", "})"),
    ];
    for (extension, open, close) in shapes {
        for (depth, status) in [(150, Status::Ungated), (1_000_000, Status::Error)] {
            let effect = if extension == "py" { "open(p,'w')" } else { "require('fs').rm(p);" };
            let text = format!("{effect}\n{}x{}", open.repeat(depth), close.repeat(depth));
            let report = Project::with(&[(&format!("a.{extension}"), &text)]).scan();
            assert_eq!(report.findings[0].status, status, "{open}{close} {depth}");
        }
    }
}

#[test]
fn the_deepest_that_is_let_in_fits_the_stack() {
    for (name, open, close, depth) in [
        ("a.js", "(", ")", 1_999),
        ("a.js", "!", "", 100_000),
        ("a.js", "a=", "", 30_000),
        ("a.py", "a+", "", 50_000),
    ] {
        let text = format!("{}x{}", open.repeat(depth), close.repeat(depth));
        assert!(Project::with(&[(name, &text)]).scan().passes(), "{open}");
    }
}

#[test]
fn a_minified_line_with_many_findings_has_each_column() {
    let text = format!("var f=require('fs');{}", "f.rm(p);".repeat(20_000));
    let report = Project::with(&[("a.min.js", &text)]).scan();
    assert_eq!(report.findings.len(), 20_000);
    assert_eq!(report.findings[19_999].column, text.len() - 7);
}

#[test]
fn mangled_source_never_breaks_the_scan() {
    let mut random = fastrand::Rng::with_seed(6);
    let project = Project::with(&[]);
    for (extension, cases) in
        [("py", include_str!("../cases/python.txt")), ("tsx", include_str!("../cases/script.txt"))]
    {
        let lines: Vec<_> =
            cases.lines().filter(|line| !line.starts_with([' ', '-', '='])).collect();
        for index in 0..500 {
            let picked: Vec<_> = (0..4).map(|_| lines[random.usize(..lines.len())]).collect();
            let mut bytes = picked.join("\n").into_bytes();
            let at = random.usize(..bytes.len());
            bytes[at] = *random.choice(b"\\'\"`/({[.,$\0\xff a").unwrap();
            bytes.truncate(if random.bool() { at + 1 } else { bytes.len() });
            project.write(&format!("f{index}.{extension}"), bytes);
        }
    }
    let report = project.scan();
    assert!(report.count(Status::Ungated) > 0 && report.count(Status::Error) > 0);
    assert!(!report.findings.iter().any(|own| own.describe().contains("the parser failed")));
}
