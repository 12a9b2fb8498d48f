//! What a layer runs or sends out, which waits for trust.

use std::collections::BTreeSet;

use seamgate_effects::path;
use seamgate_policy::{Layer, Level, Program, Standing, Target};

use super::Load;
use super::memory::{Memory, Text};
use crate::outside::scripts;

impl Load<'_> {
    /// Readies the layer's commands, and keeps all of them from running unless it is trusted.
    pub(super) fn prepare_programs(
        &mut self,
        layer: &mut Layer,
        text: &Text,
        memory: Option<&Memory>,
    ) {
        let root = &self.project.root;
        for program in programs(layer) {
            let scripts = self.resolve(program);
            if let Some(memory) = memory {
                let pin = |file: &String| (file.clone(), memory.digests(root, text, file));
                program.pins = scripts.iter().map(pin).collect();
            }
            // Python takes any module from its script's folder first, even `json`.
            let folders = scripts
                .iter()
                .filter(|own| own.ends_with(".py"))
                .filter_map(|own| path::parent(own));
            let is_narrow = |folder: &&str| {
                [root, &self.home].iter().all(|wide| path::within(folder, wide).is_none())
            };
            let folders: Vec<String> = folders.filter(is_narrow).map(str::to_owned).collect();
            self.scripts.extend(scripts.into_iter().chain(folders));
        }
        if layer.standing != Standing::Trusted {
            layer.stay_inside();
        }
    }

    /// Notes in `text`, which is being trusted, how the layer's scripts are now.
    pub(super) fn pin_scripts(&mut self, layer: &mut Layer, text: &mut Text) {
        for program in programs(layer) {
            for file in self.resolve(program) {
                let name = path::within(&text.root, &file).unwrap_or(&file).to_owned();
                text.scripts.insert(name, scripts::fingerprint(&file));
            }
        }
    }

    /// Adds the project's file as if it were trusted, short of running what a stranger wrote.
    pub(super) fn as_if_trusted(&mut self) {
        let (text, mut loaded) = match self.present(&self.project_file(), Level::Project) {
            (text, Ok(Some(loaded))) => (text, loaded),
            (_, Ok(None)) => return,
            (_, Err(problem)) => return self.fail(problem),
        };
        let memory = Memory::read(&self.memory_file(), &mut self.seen).unwrap_or_default();
        if !memory.trusted(&self.project.root, Some(&text)).is_some_and(|own| own.is_same(&text)) {
            loaded.layer.stay_inside();
        }
        self.add(&text, loaded, Standing::Trusted, Some(&memory));
    }

    fn resolve(&mut self, program: &mut Program) -> BTreeSet<String> {
        scripts::resolve(program, &self.project.root, &self.home, |file| drop(self.seen.read(file)))
    }
}

fn programs(layer: &mut Layer) -> impl Iterator<Item = &mut Program> {
    layer.targets_mut().filter_map(|target| match target {
        Target::Run(program) => Some(program),
        Target::Url { .. } => None,
    })
}
