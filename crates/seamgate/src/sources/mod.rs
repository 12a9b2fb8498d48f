//! Finds the layers that are in force for a project, and keeps track of trust.

mod cache;
mod emptied;
mod enclosing;
mod files;
mod memory;
mod programs;
mod starter;

use std::env;

use seamgate_effects::path;
use seamgate_policy::{
    Amendment, BUILD, Layer, Level, Loaded, Policy, Problem, Protected, Standing, Test,
};
use seamgate_world::Project;
use serde::{Deserialize, Serialize};

use self::emptied::is_blank;
use self::files::Seen;
use self::memory::{Memory, Reader, Text};
pub use self::starter::starter_policy;
use crate::base::digest;
use crate::vocabulary::{Fault, FaultKind, Options, Server};

const PROJECT_FILE: &str = "seamgate.yaml";

/// The policy for one project.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct InForce {
    pub policy: Policy,
    /// Of the texts of all its layers.
    pub digest: String,
    /// Why a layer is missing from it. The others still judge.
    pub fault: Option<Fault>,
    /// For the person, at once: a file is not what is in force.
    pub notice: Option<String>,
    /// For the person, when a run starts: some of the project's file waits for trust.
    pub reminder: Option<String>,
    /// The files that it was made of, and those of them that hold nothing.
    pub files: Vec<String>,
    pub blank: Vec<String>,
    seen: Seen,
}

/// What a load is for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// A verdict: what is seen is remembered.
    Enforce,
    /// A question: nothing is written.
    Preview,
    /// The files as they are now, as if trusted.
    Test,
    /// The same, without the rules that depend on where the gate's files are today.
    Replay,
}

/// What a load found besides the policy.
#[derive(Default)]
pub(crate) struct Details {
    pub files: Vec<String>,
    blank: Vec<String>,
    pub tests: Vec<Test>,
    pub warnings: Vec<Problem>,
    pub errors: Vec<Problem>,
}

/// A project's policy as a person accepted it.
#[derive(Debug, Clone, Serialize)]
pub struct Trusted {
    /// The project's root.
    pub root: String,
    /// The file, its includes and their scripts; none, if their absence is what was accepted.
    pub files: Vec<String>,
    /// The digest of the policy now in force.
    pub policy: String,
}

impl InForce {
    pub(crate) fn is_current(&self) -> bool {
        self.seen.is_still_current()
    }

    /// The policy for `project`, from the cache if nothing has changed.
    pub(crate) fn find(
        options: &Options,
        project: &Project,
        purpose: Purpose,
    ) -> Result<Self, Fault> {
        let Options { policy, state, home, user_policies, managed_policy, .. } = options;
        let policy = policy.as_ref().map(|file| options.absolute(file));
        let program = env::current_exe().ok();
        let server = options.server.as_ref().map(Server::is_supervisor);
        let setting =
            (&project.root, policy, state, home, user_policies, managed_policy, program, server);
        let file = state.join("cache").join(digest::short(format!("{setting:?}")));
        if let Some(cached) = cache::read(&file) {
            return Ok(cached);
        }
        let (in_force, _) = Self::load(options, project, purpose)?;
        if purpose == Purpose::Enforce && in_force.fault.is_none() {
            cache::write(&file, &in_force);
        }
        Ok(in_force)
    }

    pub(crate) fn load(
        options: &Options,
        project: &Project,
        purpose: Purpose,
    ) -> Result<(Self, Details), Fault> {
        Self::load_amended(options, project, purpose, &[])
    }

    /// The policy as it would be with `amendments` pasted into its files.
    pub(crate) fn load_amended(
        options: &Options,
        project: &Project,
        purpose: Purpose,
        amendments: &[Amendment<'_>],
    ) -> Result<(Self, Details), Fault> {
        let mut load = Load { amendments, ..Load::new(options, project) };
        // A server's policy stands in the project's place, and a supervisor holds every layer.
        let server = options.server.as_ref().filter(|_| purpose != Purpose::Test);
        if server.is_some_and(Server::is_supervisor) {
            return load.finish(purpose);
        }
        load.guarded(&options.absolute(&options.managed_policy), Level::Managed, purpose);
        for file in &options.user_policies {
            load.guarded(&options.absolute(file), Level::User, purpose);
        }
        match options.policy.as_ref().map(|file| options.absolute(file)) {
            _ if server.is_some() => {}
            Some(file) if !load.guarded(&file, Level::Project, purpose) => {
                load.fault = Some(Fault::new(
                    FaultKind::Policy,
                    format!("the policy {file} does not exist"),
                ));
            }
            Some(_) => {}
            None if purpose == Purpose::Test => {
                load.as_if_trusted();
                load.enclosing(Purpose::Preview);
            }
            None if purpose == Purpose::Replay => {
                load.plain(&load.project_file(), Level::Project);
                load.enclosing(Purpose::Preview);
            }
            None => {
                load.project(purpose);
                load.enclosing(purpose);
            }
        }
        load.finish(purpose)
    }
}

/// Accepts the project's policy as it is now, or its absence.
pub(crate) fn trust(options: &Options, project: &Project) -> Result<Trusted, Fault> {
    let mut load = Load::new(options, project);
    let (mut text, loaded) = load.present(&load.project_file(), Level::Project);
    let loaded = loaded.map_err(|problem| Fault::new(FaultKind::Policy, problem))?;
    loaded.into_iter().for_each(|mut own| load.pin_scripts(&mut own.layer, &mut text));
    let files = text
        .files
        .keys()
        .chain(text.scripts.keys())
        .map(|file| path::join(&project.root, file))
        .collect();
    let file = load.memory_file();
    let mut memory = Memory::read(&file, &mut load.seen).unwrap_or_default();
    memory.trust(text);
    memory
        .write(&file)
        .map_err(|error| Fault::new(FaultKind::Store, format!("{file}: {error}")))?;
    let policy = InForce::find(options, project, Purpose::Enforce)?.digest;
    Ok(Trusted { root: project.root.clone(), files, policy })
}

struct Load<'a> {
    options: &'a Options,
    project: &'a Project,
    amendments: &'a [Amendment<'a>],
    home: String,
    seen: Seen,
    /// The files that were looked at, and are no part of the policy.
    unused: Vec<String>,
    layers: Vec<Layer>,
    /// What the policy's digest is taken over.
    texts: Vec<String>,
    /// The scripts that the layers run.
    scripts: Vec<String>,
    details: Details,
    fault: Option<Fault>,
    notice: Option<String>,
    /// A notice for each file that has lost its text.
    emptied: Vec<String>,
    reminder: Option<String>,
}

impl<'a> Load<'a> {
    fn new(options: &'a Options, project: &'a Project) -> Self {
        Self {
            options,
            project,
            amendments: &[],
            home: options.real(&options.home),
            seen: Seen::default(),
            unused: Vec::new(),
            layers: Vec::new(),
            texts: vec![BUILD.to_owned()],
            scripts: Vec::new(),
            details: Details::default(),
            fault: None,
            notice: None,
            emptied: Vec::new(),
            reminder: None,
        }
    }

    fn project_file(&self) -> String {
        path::join(&self.project.root, PROJECT_FILE)
    }

    fn memory_file(&self) -> String {
        let name = format!("projects/{}.json", digest::short(&self.project.identity));
        self.options.absolute(self.options.state.join(name))
    }

    /// The file as it is on the disk.
    fn present(&mut self, file: &str, level: Level) -> (Text, Result<Option<Loaded>, Problem>) {
        let text = Text { root: self.project.root.clone(), ..Text::default() };
        let mut reader = Reader { text, disk: Some(&mut self.seen), home: &self.home };
        let loaded = Layer::load_amended(file, level, &mut reader, self.amendments);
        (reader.text, loaded)
    }

    /// Adds a file that needs no trust, and says whether it exists.
    fn plain(&mut self, file: &str, level: Level) -> bool {
        match self.present(file, level) {
            (_, Ok(None)) => return false,
            (text, Ok(Some(loaded))) => self.add(&text, loaded, Standing::Trusted, None),
            (_, Err(problem)) => self.fail(problem),
        }
        true
    }

    /// `memory` says which scripts may run, for a file that needs trust.
    fn add(&mut self, text: &Text, loaded: Loaded, standing: Standing, memory: Option<&Memory>) {
        let Loaded { mut layer, tests, warnings, .. } = loaded;
        layer.standing = standing;
        self.prepare_programs(&mut layer, text, memory);
        self.texts.push(format!("{:?} {standing:?}", layer.level));
        self.texts.extend(text.files.values().map(digest::short));
        self.layers.push(layer);
        self.details
            .files
            .extend(text.files.keys().map(|file| path::join(&self.project.root, file)));
        let blank = text.files.iter().filter(|(_, text)| is_blank(text));
        self.details.blank.extend(blank.map(|(file, _)| path::join(&self.project.root, file)));
        self.details.tests.extend(tests);
        self.details.warnings.extend(warnings);
    }

    fn fail(&mut self, problem: Problem) {
        self.fault.get_or_insert(Fault::new(FaultKind::Policy, &problem));
        self.details.errors.push(problem);
    }

    /// Adds the trusted text of the project's file, and whatever its other texts tighten.
    fn project(&mut self, purpose: Purpose) {
        let (file, memory_file, root) =
            (self.project_file(), self.memory_file(), &self.project.root);
        let (text, loaded) = self.present(&file, Level::Project);
        let mut memory = Memory::read(&memory_file, &mut self.seen).unwrap_or_else(|cause| {
            self.fault = Some(Fault::new(FaultKind::Store, cause));
            Memory::default()
        });
        let present = loaded.as_ref().is_ok_and(Option::is_some).then_some(&text);
        let trusted = memory.trusted(root, present).filter(|own| !own.files.is_empty()).cloned();
        let is_trusted = trusted.as_ref().zip(present).is_some_and(|(own, now)| own.is_same(now));
        if purpose == Purpose::Enforce
            && self.fault.is_none()
            && present.is_some_and(|present| !is_trusted && memory.see(present))
        {
            let written =
                memory.write(&memory_file).map_err(|error| format!("{memory_file}: {error}"));
            let noted = written.and_then(|()| self.seen.read(&memory_file));
            self.fault = noted.err().map(|cause| Fault::new(FaultKind::Store, cause));
        }
        let trusted_before =
            trusted.iter().filter(|_| !is_trusted).map(|own| (own, Standing::Trusted));
        let others =
            memory.untrusted(root).filter(|own| present.is_none_or(|now| !own.is_same(now)));
        let earlier: Vec<_> =
            trusted_before.chain(others.map(|own| (own, Standing::Untrusted))).collect();
        let change = match loaded {
            Ok(Some(loaded)) => {
                if trusted.is_none() && loaded.layer.loosens() {
                    self.reminder = Some(format!(
                        "{file} is not trusted, so only what it tightens holds. Read it, then run `seamgate trust`."
                    ));
                }
                let standing = match (is_trusted, &trusted) {
                    (true, _) => Standing::Trusted,
                    (false, Some(_)) => Standing::Edited,
                    (false, None) => Standing::Untrusted,
                };
                self.add(&text, loaded, standing, Some(&memory));
                let is_empty = self.details.blank.contains(&file);
                format!("{file} {}", if is_empty { "is empty" } else { "has changed" })
            }
            Ok(None) => {
                if self.seen.read(&path::join(root, "seamgate.yml")).is_ok_and(|own| own.is_some())
                {
                    self.notice = Some(format!("seamgate.yml is not read; rename it to {file}."));
                }
                format!("{file} is missing")
            }
            Err(problem) if earlier.is_empty() => return self.fail(problem),
            Err(problem) => format!("The policy does not load ({problem})"),
        };
        if !earlier.is_empty() {
            self.notice = Some(format!(
                "{change}. Its last good text stays in force until a person runs `seamgate trust`."
            ));
        }
        for (text, standing) in earlier {
            let text = Text { root: root.clone(), ..text.clone() };
            let mut reader = Reader { text, disk: None, home: &self.home };
            match Layer::load(&file, Level::Project, &mut reader) {
                Ok(Some(loaded)) => self.add(&reader.text, loaded, standing, Some(&memory)),
                Ok(None) => {}
                Err(problem) => self.fail(problem),
            }
        }
    }

    fn finish(mut self, purpose: Purpose) -> Result<(InForce, Details), Fault> {
        self.unused.push(self.memory_file());
        self.emptied.extend(self.notice.take());
        self.notice = self.emptied.drain(..).reduce(|all, own| format!("{all} {own}"));
        let Self {
            options,
            seen,
            unused,
            layers,
            texts,
            scripts,
            details,
            fault,
            notice,
            reminder,
            ..
        } = self;
        let with_real = |paths: Vec<String>| {
            let real = paths.iter().filter_map(|own| std::fs::canonicalize(own).ok());
            let real: Vec<String> = real.map(|own| options.absolute(own)).collect();
            let all: std::collections::BTreeSet<_> = paths.into_iter().chain(real).collect();
            all.into_iter().collect()
        };
        // An embedding program, such as a Python interpreter, is not the gate's to protect.
        let program = env::current_exe().ok().filter(|own| own.ends_with("seamgate"));
        let protected = Protected {
            policies: with_real(
                seen.paths().filter(|own| !unused.contains(own)).cloned().collect(),
            ),
            scripts: with_real(scripts),
            state: with_real(vec![options.absolute(&options.state)]),
            programs: program.map(|own| options.absolute(own)).into_iter().collect(),
        };
        let protected = if purpose == Purpose::Replay { Protected::default() } else { protected };
        let policy = Policy::new(layers, &protected)?;
        let digest = format!("sha256:{}", digest::of_bytes(texts.join("\n")));
        let (files, blank) = (details.files.clone(), details.blank.clone());
        Ok((InForce { policy, digest, fault, notice, reminder, files, blank, seen }, details))
    }
}
