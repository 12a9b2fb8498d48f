//! Which commits some tips reach and others do not.

use std::collections::{BinaryHeap, HashMap, HashSet};

use gix_hash::ObjectId;

use super::Repo;
use super::objects::Objects;
use crate::limits::{MAX_COMMITS, Result, unavailable};

/// Counting may stop at this many commits.
pub const MAX_COUNTED: usize = 1000;

struct Node {
    parents: Vec<ObjectId>,
    kept: bool,
    expanded: bool,
}

/// A walk from the newest commit back, as `git rev-list TIPS --not KEPT` makes it.
struct Walk<'a> {
    objects: &'a Objects,
    nodes: HashMap<ObjectId, Node>,
    queue: BinaryHeap<(i64, bool, ObjectId)>,
    /// How many commits in the queue are not known to be kept.
    open: usize,
}

impl Repo {
    /// How many commits `tips` reach and `kept` do not. Wrong clocks can only raise the count.
    pub fn count_only_on(&self, tips: &[ObjectId], kept: &[ObjectId]) -> Result<usize> {
        Ok(self.only_on(tips, kept)?.len())
    }

    /// Those commits, of which there may be more once there are [`MAX_COUNTED`].
    pub fn only_on(&self, tips: &[ObjectId], kept: &[ObjectId]) -> Result<Vec<ObjectId>> {
        let kept: HashSet<_> = kept.iter().copied().collect();
        if tips.iter().all(|tip| kept.contains(tip)) {
            return Ok(Vec::new());
        }
        let objects = self.objects()?;
        let mut walk = Walk { objects, nodes: HashMap::new(), queue: BinaryHeap::new(), open: 0 };
        for (&id, is_kept) in
            kept.iter().map(|id| (id, true)).chain(tips.iter().map(|id| (id, false)))
        {
            self.deadline.check()?;
            if let Some(commit) = objects.peel(id)? {
                walk.reach(commit, is_kept)?;
            }
        }
        let (mut oldest_unkept, mut unkept) = (i64::MAX, 0);
        while let Some((time, _, id)) = walk.queue.pop() {
            // A kept commit as old as one already counted may still lead to it.
            let is_settled = walk.open == 0 && time < oldest_unkept;
            if is_settled || (unkept >= MAX_COUNTED && walk.open > walk.queue.len()) {
                break;
            }
            self.deadline.check()?;
            if walk.nodes.len() > MAX_COMMITS {
                return Err(unavailable(format!("more than {MAX_COMMITS} commits lie between")));
            }
            let Some(node) = walk.nodes.get_mut(&id) else { continue };
            node.expanded = true;
            let (is_kept, parents) = (node.kept, node.parents.clone());
            if !is_kept {
                walk.open -= 1;
                unkept += 1;
                oldest_unkept = oldest_unkept.min(time);
            }
            for parent in parents {
                walk.reach(parent, is_kept)?;
            }
        }
        Ok(walk.nodes.into_iter().filter(|(_, node)| !node.kept).map(|(id, _)| id).collect())
    }
}

impl Walk<'_> {
    fn reach(&mut self, id: ObjectId, kept: bool) -> Result<()> {
        if !self.nodes.contains_key(&id) {
            let commit = self.objects.commit(id)?;
            self.nodes.insert(id, Node { parents: commit.parents, kept, expanded: false });
            self.queue.push((commit.time, kept, id));
            self.open += usize::from(!kept);
        } else if kept {
            self.keep(id);
        }
        Ok(())
    }

    fn keep(&mut self, id: ObjectId) {
        let mut pending = vec![id];
        while let Some(id) = pending.pop() {
            let Some(node) = self.nodes.get_mut(&id).filter(|node| !node.kept) else { continue };
            node.kept = true;
            if node.expanded {
                pending.extend(&node.parents);
            } else {
                self.open -= 1;
            }
        }
    }
}
