//! What a sandbox loses comes back, with no hook inside and with one.

use super::cell::{SECRET, each_user, printed};
use crate::support::{assert_has, feed};

const PATIENT: &str = "{timeout: 20s, default: allow}";

#[test]
fn a_loss_inside_is_told_of_at_the_end_and_undone() {
    each_user(|cell| {
        cell.prepare(PATIENT, "echo an only draft > draft.md");
        let said = printed(&feed(cell.contained("rm draft.md; echo new > made"), ""));
        assert_has(&said, "draft.md");
        assert_has(&said, "seamgate undo x_");
        let after = cell.outside("seamgate undo --last >&2; test ! -e made; cat draft.md .env");
        assert_eq!(after, format!("an only draft\n{SECRET}\n"));
    });
}

#[test]
fn an_agent_inside_undoes_its_own_action_and_sees_no_hidden_file() {
    each_user(|cell| {
        cell.prepare(PATIENT, "echo an only draft > draft.md");
        let script = r#"
            act() { printf '{"event": "%s_action", "run": "r", "tool": "Bash", "args": {"command": "%s"}}\n' \
                "$1" "$2" | seamgate hook json; }
            act before make; rm draft.md; act after make
            ! seamgate undo --last
            seamgate changes --diff
            act before 'seamgate undo --last'; seamgate undo --last; act after 'seamgate undo --last'
            cat draft.md .env"#;
        let said = cell.inside(script);
        assert_has(&said, "existed nowhere else: draft.md");
        assert!(said.ends_with("an only draft\n") && !said.contains(SECRET), "{said}");
    });
}

#[test]
fn a_folder_that_cannot_be_listed_is_never_said_to_be_back() {
    each_user(|cell| {
        cell.prepare(PATIENT, "mkdir open closed; echo only > closed/file");
        cell.inside("chmod 000 open");
        cell.outside("seamgate undo --last; test $(stat -c %a open) != 0");
        cell.outside("echo more >> closed/file; mv closed shut; chmod 000 shut");
        let event = r#"printf '{"event": "%s_action", "run": "r", "tool": "Bash", "args": {"command": "make"}}'"#;
        cell.outside(&format!(
            "{event} before | seamgate hook json; chmod 700 shut; rm -r shut; {event} after | seamgate hook json"
        ));
        let is_whole = cell.try_outside("seamgate undo --last").status.success();
        assert_eq!(is_whole, cell.try_outside("test -e shut/file").status.success());
    });
}
