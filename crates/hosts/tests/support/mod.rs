//! A scratch machine.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use seamgate_hosts::{Agent, Machine, Plan, Scope};

pub struct Scratch {
    pub machine: Machine,
    _root: tempfile::TempDir,
}

impl Scratch {
    /// Its gate is in a folder whose name a shell would trip over, and does nothing yet.
    pub fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let at = |name| root.path().canonicalize().unwrap().join(name);
        let machine = Machine {
            home: at("home"),
            project: at("project"),
            etc: at("etc"),
            program: at("it's $GEMINI_CWD \"bin\"/seamgate"),
            vars: [("PATH".into(), at("path").display().to_string())].into(),
        };
        fs::create_dir(&machine.project).unwrap();
        script(&machine.program, "");
        script(&at("path/timeout"), "shift; exec \"$@\"");
        Self { machine, _root: root }
    }

    pub fn install(&self, agent: Agent, scope: Scope) -> PathBuf {
        let mut plan = Plan::default();
        plan.install(&self.machine, agent, scope).unwrap();
        plan.apply().unwrap();
        self.machine.hook_file(agent, scope)
    }
}

pub fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

pub fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap()
}

pub fn script(path: &Path, body: &str) {
    write(path, &format!("#!/bin/sh\n{body}\n"));
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}
