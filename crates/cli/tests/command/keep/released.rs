//! A copy that 0.1.0 made still restores. `released` holds it, with the store that knew of it.

use crate::support::{Site, assert_has, feed, repository, text};

const SCRIPT: &str = r#"
mkdir -p state/kept; cp /released/x_* state/kept; sqlite3 state/seamgate.db < /released/store.sql
. /released/project.sh
look() { cat app.py notes/link; git for-each-ref; }
before=$(look)
rm -r notes; git checkout -q app.py; git branch -D topic
git reflog expire --expire=now --all; git gc -q --prune=now
/seamgate undo "$(/seamgate undo | grep -o '^x_[a-z0-9]*')"
test "$(look)" = "$before"
"#;

#[test]
fn a_released_copy_restores_files_and_history() {
    let site = Site::new();
    let mut sandbox = site.program("bwrap", &["--unshare-all", "--dev", "/dev", "--proc", "/proc"]);
    for folder in ["/usr", "/bin", "/lib", "/lib64", "/etc"] {
        sandbox.args(["--ro-bind-try", folder, folder]);
    }
    let released = repository().join("crates/cli/tests/command/keep/released");
    sandbox.arg("--ro-bind").arg(released).arg("/released");
    sandbox.args(["--ro-bind", env!("CARGO_BIN_EXE_seamgate"), "/seamgate"]);
    sandbox.args(["--tmpfs", "/fixture", "--chdir", "/fixture", "sh", "-ec", SCRIPT]);
    sandbox.env("HOME", "/fixture").env("SEAMGATE_HOME", "/fixture/state");
    let output = feed(sandbox, "");
    assert!(output.status.success(), "{}{}", text(&output.stdout), text(&output.stderr));
    assert_has(text(&output.stdout), "is undone");
}
