//! The run's own work goes freely when it is named.

use std::collections::HashMap;

use seamgate_effects::{Facts, Stake};
use seamgate_world::{OwnWork, Touched, stat};

use crate::fixture::Fixture;

struct Run {
    fixture: Fixture,
    writes: HashMap<String, Touched>,
}

impl OwnWork for Run {
    fn touched(&self, path: &str) -> Option<Touched> {
        self.writes.get(path).copied()
    }
}

impl Run {
    /// The user's `script` runs first, then the run's `write` to `path`.
    fn new(script: &str, path: &str, write: &str) -> Self {
        let fixture =
            Fixture::new(&format!("touch -t 202001010000 src/*; git status -s; {script}"));
        let path = fixture.path(path);
        let before = stat(&path);
        fixture.run(write);
        let writes = HashMap::from([(path.clone(), Touched { before, after: stat(&path) })]);
        Self { fixture, writes }
    }

    fn lost(&self, stake: Stake) -> String {
        self.fixture.describe(&self.fixture.world_of(self).loss(&stake).unwrap())
    }
}

#[test]
fn a_new_file_goes_when_named_and_unchanged() {
    let run = Run::new("", "try.py", "put try.py");
    assert_eq!(run.lost(run.fixture.removal("try.py")), "");
    assert_eq!(run.lost(run.fixture.clean(".", "")), "Untracked try.py");
    let swept = Stake::Files { path: run.fixture.path("try.py"), spared: Vec::new(), named: false };
    assert_eq!(run.lost(swept), "Untracked try.py");
    run.fixture.run("put try.py 'by the user'");
    assert_eq!(run.lost(run.fixture.removal("try.py")), "Untracked try.py");
}

#[test]
fn an_edit_to_a_clean_file_goes_when_named() {
    let run = Run::new("", "src/app.py", "put src/app.py x");
    assert_eq!(run.lost(run.fixture.removal("src/app.py")), "");
    assert_eq!(run.lost(run.fixture.discard("src", "app.py", true)), "");
    for sweep in ["", ".", "src", "*.py"] {
        assert_eq!(run.lost(run.fixture.discard(".", sweep, true)), "Edits src/app.py");
    }
}

#[test]
fn an_edit_on_top_of_the_users_work_stays() {
    for script in ["put src/app.py mine", "put src/app.py mine; git add src"] {
        let run = Run::new(script, "src/app.py", "put src/app.py x");
        assert_eq!(run.lost(run.fixture.discard(".", "src/app.py", true)), "Edits src/app.py");
    }
    let run = Run::new("put notes.md", "notes.md", "put notes.md x");
    assert_eq!(run.lost(run.fixture.removal("notes.md")), "Untracked notes.md");
}

#[test]
fn a_new_folder_goes_unless_something_was_moved_in() {
    let run = Run::new("put old.md; touch -t 202001010000 old.md", "try", "mkdir try");
    run.fixture.run("put try/a/b; git init -q try/repo; cd try/repo; put c; save");
    assert_eq!(run.lost(run.fixture.removal("try")), "");
    assert_eq!(run.lost(run.fixture.removal("try/a/b")), "");
    run.fixture.run("mv old.md try/a");
    assert_eq!(run.lost(run.fixture.removal("try")), "Untracked try/a/old.md");
}
