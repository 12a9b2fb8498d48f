//! Loading and deciding, without a store.
#![cfg(test)]

mod conditions;
mod loading;
mod properties;
mod typed;

use std::time::{Duration, Instant};

use seamgate_effects::Place;
use seamgate_policy::{
    Action, Judgement, Layer, Level, Loaded, Policy, Problem, Protected, Sources,
};
use seamgate_world::{NoOwnWork, World};
use serde_json::Value;

struct OneFile<'a>(&'a str);

impl Sources for OneFile<'_> {
    fn read(&mut self, path: &str) -> Result<Option<String>, String> {
        Ok((path == "/p.yaml").then(|| self.0.to_owned()))
    }

    fn home(&self) -> &str {
        "/nowhere"
    }
}

fn load(text: &str) -> Result<Loaded, Problem> {
    Layer::load("/p.yaml", Level::Project, &mut OneFile(text)).map(Option::unwrap)
}

fn policy(text: &str) -> Policy {
    let layer = load(text).unwrap_or_else(|problem| panic!("{problem:#}")).layer;
    Policy::new(vec![layer], &Protected::default()).unwrap()
}

/// Judges a call in a project where no file exists.
fn decide<'p>(policy: &'p Policy, tool: &str, args: &Value) -> Judgement<'p> {
    let root = "/nowhere/project".to_owned();
    let place = Place { cwd: root.clone(), root, home: "/nowhere".into() };
    let world = World::new(&place, Instant::now() + Duration::from_secs(60), &NoOwnWork);
    let command = args["command"].as_str();
    let effects = command.map(|text| seamgate_shell::effects(text, &place, &world).unwrap());
    let action = Action {
        effects: effects.as_deref().unwrap_or_default(),
        ..Action::new(tool, args, &place)
    };
    policy.decide(&action, &world)
}
