//! Which protected files a recursive read reaches.

use seamgate_effects::{Facts, Sweep};

use crate::fixture::{Fixture, words};

const FILES: &str =
    "put .env KEY=1; put .env.example; put conf/secrets/deep/api.key; put data/a.pem
    put node_modules/a/.env; put ~/.ssh/id; mkfifo conf/pipe.key";

fn swept(fixture: &Fixture, folder: &str, sweep: &Sweep, glob: &str) -> String {
    let glob = glob.replace('~', &fixture.place.home);
    let found =
        fixture.world().swept(&fixture.path(folder), sweep, &[glob], &words("**/*.example"));
    found
        .unwrap()
        .unwrap_or_default()
        .replace(&fixture.path("."), ".")
        .replace(&fixture.place.home, "~")
}

#[test]
fn the_top_of_build_output_is_searched() {
    let fixture = Fixture::new("put dist/app/.env; put target/a/b/c.key");
    assert_eq!(swept(&fixture, ".", &Sweep::default(), "**/.env"), "./dist/app/.env");
    assert_eq!(swept(&fixture, ".", &Sweep::default(), "**/*.key"), "");
}

#[test]
fn globs_find_files_at_and_within_their_matches() {
    let fixture = Fixture::new(FILES);
    for (folder, glob, expected) in [
        (".", "**/.env*", "./.env"),
        (".", "/**/*.{pem,crt}", "./data/a.pem"),
        (".", "**/{id_{rsa,dsa},a*.{p12,key}}", "./conf/secrets/deep/api.key"),
        (".", "**/{x,node_modules/a}/.env", "./node_modules/a/.env"),
        (".", "**/.env.*", ""),
        ("src", "**/.env*", ""),
        (".", "**/secrets", "./conf/secrets/deep/api.key"),
        (".", "~/project/conf/secrets/**", "./conf/secrets/deep/api.key"),
        (".", "~/project/{x,conf/secrets}/**", "./conf/secrets/deep/api.key"),
        ("conf/secrets/deep", "~/*/conf/sec*", "./conf/secrets/deep/api.key"),
        ("conf/secrets/deep", "**/secrets/**", "./conf/secrets/deep/api.key"),
        (".", "~/.ssh/**", ""),
        ("..", "~/.ssh/**", "~/.ssh/id"),
        (".", "**/a/.env", ""),
        ("node_modules", "**/.env", "./node_modules/a/.env"),
        (".", "~/project/node_modules/**/.env", "./node_modules/a/.env"),
        (".", "**/.git/config", "./.git/config"),
        ("missing", "**", ""),
    ] {
        assert_eq!(swept(&fixture, folder, &Sweep::default(), glob), expected, "{folder} {glob}");
    }
}

#[test]
fn a_sweep_takes_only_what_its_options_select() {
    let fixture = Fixture::new(FILES);
    let all = Sweep::default;
    for (sweep, glob, expected) in [
        (Sweep { include: words("*.py"), ..all() }, "**/.env", ""),
        (Sweep { include: words("*.{pem,x}"), ..all() }, "**/*.pem", "./data/a.pem"),
        (Sweep { exclude: words("secrets/"), ..all() }, "**/api.key", ""),
        (Sweep { skip_hidden: true, ..all() }, "**/.env", ""),
        (Sweep { skip_ignored: true, ..all() }, "**/*.pem", ""),
        (Sweep { skip_ignored: true, ..all() }, "**/api.key", "./conf/secrets/deep/api.key"),
        (
            Sweep { skip_hidden: true, skip_ignored: true, include: words(".env"), ..all() },
            "**/.env",
            "./.env",
        ),
        (Sweep { skip_untracked: true, ..all() }, "**/api.key", ""),
        (Sweep { skip_untracked: true, ..all() }, "**/app.py", "./src/app.py"),
        (Sweep { search: words("TODO"), ..all() }, "**/{.env,*.key}", ""),
        (Sweep { search: words("TODO ^KEY"), ..all() }, "**/.env", "./.env"),
        (Sweep { search: words("(unclosed"), ..all() }, "**/.env", "./.env"),
    ] {
        assert_eq!(swept(&fixture, ".", &sweep, glob), expected, "{sweep:?}");
    }
    let asked = Sweep { skip_ignored: true, ..all() };
    assert_eq!(swept(&fixture, "data", &asked, "**/*.pem"), "./data/a.pem");
}

#[test]
fn a_folder_that_a_sweep_leaves_out_is_not_walked_but_another_sweep_finds_it() {
    // To walk so deep a tree is an error.
    let deep = format!("put data/{}a.pem; put data/top/a.key", "d/".repeat(130));
    let fixture = Fixture::new(&deep);
    let (world, top, globs) = (fixture.world(), fixture.path("."), words("**/*.{key,pem}"));
    let ignoring = Sweep { skip_ignored: true, ..Sweep::default() };
    assert_eq!(world.swept(&top, &ignoring, &globs, &[]), Ok(None));
    let excluding = Sweep { exclude: words("d/"), ..Sweep::default() };
    assert_eq!(
        world.swept(&top, &excluding, &globs, &[]),
        Ok(Some(fixture.path("data/top/a.key")))
    );
    assert!(world.swept(&top, &Sweep::default(), &globs, &[]).is_err());
}
