//! What earlier parts of the command have created, moved, copied, linked or deleted.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::rc::Rc;

use seamgate_effects::path;

use super::git::Repositories;
use super::paths::inside;
use crate::flow::Flow;

/// Changes by real path. An *origin* is a path on the disk as it is before the command.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Overlay {
    nodes: BTreeMap<Rc<str>, Rc<Node>>,
    /// The nodes that carry some origin's content.
    carriers: BTreeSet<Rc<str>>,
    /// Links may lead elsewhere than the disk says.
    pub relinked: bool,
    pub repositories: Repositories,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Node {
    Gone,
    /// A new folder, with nothing from the disk beneath it.
    Folder,
    File(File),
    Link(String),
    /// What is at an origin, copied or moved here. It is not `sure` if that may not have happened.
    Mirror {
        origin: String,
        sure: bool,
    },
}

#[derive(Clone, Default, PartialEq, Eq)]
pub struct File {
    pub content: Flow,
    /// The origins that live on in it, edited or archived.
    pub holds: Vec<String>,
    /// The origins that were read to make it.
    pub sources: Vec<String>,
    /// It holds what a command printed, and not what a tool such as a compiler built.
    pub printed: bool,
}

pub enum Found<'a> {
    /// Whatever the disk has at this origin.
    Disk(String),
    Made(&'a Node),
    Missing,
}

impl Node {
    /// The origins whose content it carries.
    pub fn origins(&self) -> &[String] {
        match self {
            Self::File(file) => &file.holds,
            Self::Mirror { origin, .. } => std::slice::from_ref(origin),
            _ => &[],
        }
    }
}

impl Overlay {
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// The nearest node at or above `real`, and the rest of the path.
    fn nearest<'p>(&self, real: &'p str) -> Option<(&Node, &'p str)> {
        let mut above = std::iter::successors(Some(real), |at| path::parent(at));
        above.find_map(|at| Some((&**self.nodes.get(at)?, path::within(at, real)?)))
    }

    pub fn find(&self, real: &str) -> Found<'_> {
        match self.nearest(real) {
            None => Found::Disk(real.into()),
            Some((Node::Mirror { origin, .. }, rest)) => Found::Disk(inside(origin, rest)),
            Some((Node::Gone, _)) => Found::Missing,
            Some((node, "")) => Found::Made(node),
            Some(_) => Found::Missing,
        }
    }

    /// Whether what is at `real` is surely there.
    pub fn is_sure(&self, real: &str) -> bool {
        !matches!(self.nearest(real), Some((Node::Mirror { sure: false, .. }, _)))
    }

    /// The nodes strictly beneath `folder`, each with its path from there.
    pub fn beneath(&self, folder: &str) -> impl Iterator<Item = (&str, &Rc<Node>)> {
        let start = format!("{}/", folder.trim_end_matches('/'));
        let range = self.nodes.range::<str, _>((Bound::Excluded(start.as_str()), Bound::Unbounded));
        range.map_while(move |(at, node)| Some((at.strip_prefix(&start)?, node)))
    }

    pub fn carriers(&self) -> impl ExactSizeIterator<Item = (&str, &Node)> {
        self.carriers.iter().map(|at| (&**at, &*self.nodes[at]))
    }

    /// Replaces whatever is at and beneath `real`.
    pub fn put(&mut self, real: &str, node: impl Into<Rc<Node>>) {
        let below: Vec<String> = self.beneath(real).map(|(rest, _)| inside(real, rest)).collect();
        for at in below {
            self.nodes.remove(at.as_str());
            self.carriers.remove(at.as_str());
        }
        self.insert(real.into(), node.into());
    }

    fn insert(&mut self, at: Rc<str>, node: Rc<Node>) {
        self.relinked |= matches!(*node, Node::Link(_) | Node::Mirror { .. });
        if node.origins().is_empty() {
            self.carriers.remove(&at);
        } else {
            self.carriers.insert(Rc::clone(&at));
        }
        self.nodes.insert(at, node);
    }

    /// Widens this so that it stands for `other` too: content may be wherever either has it,
    /// and is safe only where both have it.
    pub fn absorb(&mut self, other: &Self) {
        let paths: BTreeSet<_> = self.nodes.keys().chain(other.nodes.keys()).cloned().collect();
        for at in paths {
            let (ours, theirs) = (self.nodes.get(&at), other.nodes.get(&at));
            if ours == theirs {
                continue;
            }
            let untouched = Node::Mirror { origin: at.to_string(), sure: false };
            let sides = [ours, theirs].map(|side| side.map_or(&untouched, |node| node));
            let node = either(&at, sides);
            self.insert(at, Rc::new(node));
        }
        self.relinked |= other.relinked;
        self.repositories.absorb(&other.repositories);
    }
}

fn either(at: &str, sides: [&Node; 2]) -> Node {
    match sides {
        [Node::File(ours), Node::File(theirs)] => {
            let mut file = ours.clone();
            file.content.absorb(&theirs.content);
            file.holds.retain(|origin| theirs.holds.contains(origin));
            Node::File(file)
        }
        [Node::File(file), other] | [other, Node::File(file)] => {
            Node::File(File { holds: other.origins().to_vec(), ..file.clone() })
        }
        [link @ Node::Link(_), _] | [_, link @ Node::Link(_)] => link.clone(),
        _ => {
            let origins = sides.into_iter().flat_map(Node::origins);
            match origins.max_by_key(|origin| *origin != at) {
                Some(origin) => Node::Mirror { origin: origin.clone(), sure: false },
                None => Node::Folder,
            }
        }
    }
}
