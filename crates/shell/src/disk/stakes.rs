//! What a change destroys of the disk as it is now.

use std::rc::Rc;

use seamgate_effects::{Stake, path};

use super::overlay::{Found, Node, Overlay};
use super::paths::inside;
use crate::shell::Shell;
use crate::state::State;

impl Overlay {
    /// The origins whose content is at or beneath `real`.
    pub fn held(&self, real: &str) -> Vec<String> {
        let mut held = match self.find(real) {
            Found::Disk(origin) => vec![origin],
            Found::Made(node) => node.origins().to_vec(),
            Found::Missing => Vec::new(),
        };
        held.extend(self.beneath(real).flat_map(|(_, node)| node.origins()).cloned());
        held.sort();
        held.dedup();
        held
    }

    /// The places that surely have `origin`'s content, its own first.
    pub fn keepers(&self, origin: &str) -> impl Iterator<Item = String> {
        let shows = move |at: &String| {
            self.is_sure(at) && matches!(self.find(at), Found::Disk(found) if found == origin)
        };
        let copies = self.carriers().filter_map(move |(at, node)| {
            let rest = node.origins().iter().find_map(|held| path::within(held, origin))?;
            match node {
                Node::File(_) => Some(at.to_owned()),
                _ => Some(inside(at, rest)).filter(shows),
            }
        });
        Some(origin.to_owned()).filter(shows).into_iter().chain(copies)
    }
}

impl Shell<'_> {
    /// Puts `node` at `real`, and says what is lost by that.
    pub fn displace(
        &mut self,
        real: &str,
        node: Node,
        named: bool,
        state: &mut State,
    ) -> Vec<Stake> {
        let held = state.disk.held(real);
        self.disk_mut(state).put(real, node);
        self.stakes(held, named, state)
    }

    pub fn disk_mut<'s>(&self, state: &'s mut State) -> &'s mut Overlay {
        if Rc::strong_count(&state.disk) > 1 {
            self.budget.spend(state.disk.len() * 32);
        }
        Rc::make_mut(&mut state.disk)
    }

    /// What of these origins is no longer anywhere.
    pub fn stakes(&self, mut origins: Vec<String>, named: bool, state: &State) -> Vec<Stake> {
        let disk = &state.disk;
        let is_kept = |origin: &str| {
            self.budget.spend(disk.carriers().len() * 8) && disk.keepers(origin).next().is_some()
        };
        let mut stakes = Vec::new();
        while let Some(origin) = origins.pop()
            && self.budget.spend(256 + disk.carriers().len() * 16)
        {
            if let Some(keeper) = disk.keepers(&origin).next() {
                // The copy may have holes.
                let holes = disk.beneath(&keeper).filter(|(rest, _)| {
                    keeper != origin && self.on_disk(&inside(&origin, rest)).is_some()
                });
                origins.extend(holes.map(|(rest, _)| inside(&origin, rest)));
            } else if self.on_disk(&origin).is_some() {
                let mut spared = self.saved_beneath(&origin, state);
                let carried = disk.carriers().flat_map(|(_, node)| node.origins());
                spared.extend(
                    carried
                        .filter(|part| path::within(&origin, part).is_some() && is_kept(part))
                        .cloned(),
                );
                spared.sort();
                spared.dedup();
                if !spared.contains(&origin) {
                    stakes.push(Stake::Files { path: origin, spared, named });
                }
            }
        }
        stakes
    }
}
