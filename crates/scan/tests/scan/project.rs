//! Which files are read, and what the policy, the baseline and the list of crossings do.

use seamgate_scan::{Request, Status};

use crate::{Project, failures};

const REMOVES: &str = "import os\nos.remove(p)\n";

fn of(path: &str) -> Request {
    Request { paths: vec![path.into()], ..Request::default() }
}

#[test]
fn ignored_and_installed_files_are_skipped_unless_named() {
    let files = [
        "a.py",
        "out/a.py",
        "src/x.gen.py",
        "src/keep.gen.py",
        "src/deep/b.py",
        "node_modules/m/a.py",
        "env/lib/a.py",
    ];
    let project = Project::with(&files.map(|name| (name, REMOVES)));
    project.write(".gitignore", "/out/\n*.gen.py\n");
    project.write("src/.gitignore", "!keep.gen.py\n/deep\n");
    project.write("env/pyvenv.cfg", "");
    assert_eq!(failures(&project.scan()), ["a.py:2", "src/keep.gen.py:2"]);
    for (named, found) in [
        ("src", "src/keep.gen.py:2"),
        ("out", "out/a.py:2"),
        ("src/x.gen.py", "src/x.gen.py:2"),
        ("node_modules", "node_modules/m/a.py:2"),
        ("env", "env/lib/a.py:2"),
    ] {
        assert_eq!(failures(&project.try_scan(of(named)).unwrap()), [found]);
    }
}

#[test]
fn exceptions_cover_modules_calls_or_both() {
    let policy = "scan:\n  allow:\n\
        \x20   - {module: [scripts, app.store, '**/test_*.py'], reason: Not the agent's.}\n\
        \x20   - {module: app/cache.py, call: os.rem*, reason: Its own files.}\n\
        \x20   - {call: os.mkdir, reason: Harmless.}\n\
        \x20   - {call: stripe.*, reason: Gone.}\n";
    let project = Project::with(&[
        ("seamgate.yaml", policy),
        ("scripts/old/a.py", "print 'two'"),
        ("scripts2/a.py", REMOVES),
        ("app/store.py", REMOVES),
        ("app/test_a.py", REMOVES),
        ("app/cache.py", "import os\nos.remove(p)\nos.system(c)\nos.mkdir(p)\n"),
    ]);
    let report = project.scan();
    assert_eq!(failures(&report), ["app/cache.py:3", "scripts2/a.py:2"]);
    assert_eq!(report.findings[0].reason.as_deref(), Some("Its own files."));
    assert_eq!(report.notes(), ["seamgate.yaml:6: this exception matches nothing"]);
    assert!(project.try_scan(of("app")).unwrap().notes().is_empty());
}

#[test]
fn a_bad_exception_fails_the_load() {
    for (scan, message) in [
        ("{allow: [{module: a}]}", "reason"),
        ("{allow: [{module: a, reason: ' '}]}", "an exception needs a `reason`"),
        ("{allow: [{reason: x}]}", "names a `module`, a `call` or both"),
        ("{allow: [{modul: a, reason: x}]}", "unknown key `modul`; did you mean `module`?"),
        ("{allow: [{module: 'a[', reason: x}]}", "bad module `a[`"),
        ("{alow: []}", "unknown key `alow`"),
    ] {
        let project = Project::with(&[("seamgate.yaml", &format!("scan: {scan}"))]);
        let error = project.try_scan(Request::default()).unwrap_err().to_string();
        assert!(error.contains("seamgate.yaml:1:") && error.contains(message), "{error}");
    }
}

#[test]
fn the_baseline_survives_moved_lines_and_finds_the_new_call() {
    let project =
        Project::with(&[("a.py", "import os\ndef f():\n os.remove(a)\n"), ("b.py", REMOVES)]);
    let update = |request| project.try_scan(Request { update_baseline: true, ..request }).unwrap();
    assert!(update(Request::default()).passes());
    project.write("a.py", "import os\n\n\ndef f():\n os.remove(\n  renamed)\n");
    assert_eq!(project.scan().count(Status::Baseline), 2);
    project.write("a.py", "import os\ndef f():\n os.remove(new)\n os.remove(a)\n");
    assert_eq!(failures(&project.scan()), ["a.py:3"]);
    project.write("a.py", "");
    assert_eq!(
        project.scan().notes(),
        ["a.py: os.remove in f is in the baseline and no longer found"]
    );
    update(of("a.py"));
    assert!(project.scan().passes() && project.scan().notes().is_empty());

    project.write("seamgate-baseline.jsonl", "<<<<<<< HEAD\n");
    let error = project.try_scan(Request::default()).unwrap_err().to_string();
    assert!(error.contains("seamgate-baseline.jsonl:1: this is not an entry"), "{error}");
}

#[test]
fn the_list_of_crossings_changes_only_with_substance() {
    let gated = "import os\n@gate.tool\ndef f():\n os.remove(a)\n";
    let project =
        Project::with(&[("a.py", gated), ("seamgate.yaml", "scan: {crossings: list.jsonl}")]);
    assert!(!project.scan().passes());
    project.try_scan(Request { update_crossings: true, ..Request::default() }).unwrap();
    let entry =
        r#"{"path":"a.py","function":"f","call":"os.remove","kind":"delete","status":"gated"}"#;
    assert_eq!(project.read("list.jsonl"), format!("{entry}\n"));
    project.write("a.py", format!("\n\n{gated}"));
    assert!(project.scan().passes());
    project.write("a.py", format!("{gated} os.system(c)\n"));
    let report = project.scan();
    assert!(!report.passes() && failures(&report).is_empty());
    assert_eq!(report.unlisted[0].call, "os.system");
}

#[test]
fn sarif_places_each_result_and_suppresses_the_allowed() {
    let policy = "scan: {allow: [{module: b.py, reason: Fine.}]}";
    let project =
        Project::with(&[("a b.py", REMOVES), ("b.py", REMOVES), ("seamgate.yaml", policy)]);
    let log = project.scan().sarif(false);
    let results = &log["runs"][0]["results"];
    let place = &results[0]["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], "a%20b.py");
    assert_eq!(place["region"]["startLine"], 2);
    assert_eq!(results[0]["level"], "error");
    assert_eq!(results[0]["ruleId"], log["runs"][0]["tool"]["driver"]["rules"][0]["id"]);
    assert_eq!(results[1]["suppressions"][0]["justification"], "Fine.");
}

#[test]
fn clients_and_callers_are_followed_across_a_large_project() {
    let helpers = "def send(client): client.post(u)\ndef leak(client): client.put(u)\n";
    let tool = "import a, httpx\n@gate.tool\ndef f(c: httpx.Client): a.send(c); a.leak(c)\n";
    let project =
        Project::with(&[("a.py", helpers), ("m.py", tool), ("z.py", "import a\na.leak(x)")]);
    (0..500).for_each(|index| project.write(&format!("{}{index}.py", ["b", "n"][index % 2]), ""));
    let report = project.scan();
    assert_eq!((report.count(Status::Gated), failures(&report)), (1, vec!["a.py:2".to_owned()]));
}
