//! Answers that need no repository.

use seamgate_effects::{Facts, Walk};
use seamgate_world::project;

use crate::fixture::{Fixture, words};

#[test]
fn real_paths_resolve_as_the_kernel_does() {
    let fixture =
        Fixture::empty("mkdir -p a/b; ln -s a/b down; ln -s gone/x broken; ln -s loop loop");
    for (path, expected) in [
        ("down/../c", "a/c"),
        ("down/new/file", "a/b/new/file"),
        ("broken", "gone/x"),
        ("gone/../down", "a/b"),
        ("loop/x", "loop/x"),
    ] {
        let real = fixture.world().real_path(&format!("{}/{path}", fixture.place.root));
        assert_eq!(real, fixture.path(expected));
    }
}

#[test]
fn walks_select_by_name_and_depth() {
    let fixture = Fixture::empty("put a/b/c.py; put a/d.txt; put a.py; ln -s a link");
    let walk = |names, max_depth| {
        let walk = Walk { folder: fixture.path("."), names: words(names), max_depth };
        Vec::from_iter(fixture.world().walk(&walk).unwrap().into_iter().map(|entry| entry.path))
    };
    assert_eq!(walk("*.py", None), ["a/b/c.py", "a.py"]);
    assert_eq!(walk("", Some(1)), ["", "a", "a.py", "link"]);
    assert_eq!(fixture.world().list(&fixture.path("link")).unwrap().len(), 2);
    assert_eq!(fixture.world().list(&fixture.path("a.py")).unwrap(), []);
}

#[test]
fn text_is_only_for_regular_files_of_modest_size() {
    let fixture = Fixture::empty(
        "put a hi; mkfifo pipe; head -c 2000000 /dev/zero >binary; tr '\\0' x <binary >long",
    );
    let text = |name| fixture.world().text(&fixture.path(name));
    assert_eq!(text("a"), Ok(Some("hi\n".into())));
    for name in ["pipe", "binary", "missing", "."] {
        assert_eq!(text(name), Ok(None), "{name}");
    }
    assert!(text("long").unwrap_err().to_string().ends_with("larger than 1048576 bytes"));
}

#[test]
fn the_root_is_the_outermost_policy_in_the_work_tree() {
    let fixture =
        Fixture::new("git worktree add -q ../w; put ~/plain/seamgate.yaml; mkdir ~/plain/in");
    let of = |cwd| project(&fixture.path(cwd));
    assert_eq!(of("src").root, fixture.path("."));
    assert_eq!(of("src").identity, of("../w/tools").identity);
    assert_eq!(of("../plain/in").root, fixture.path("../plain"));
    fixture.run("put tools/seamgate.yaml");
    assert_eq!(of("tools/build").root, fixture.path("tools"));
    assert_ne!(of("tools").identity, of("src").identity);
    fixture.run("put seamgate.yaml");
    assert_eq!(of("tools/build").root, fixture.path("."));
}
