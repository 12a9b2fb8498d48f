//! Revisions as people write them: `main~2`, `@{u}`, `stash@{1}`, `1a2b3c`.

use gix_hash::ObjectId;

use super::Repo;
use crate::limits::{Result, unavailable};

/// Where git looks for a short name, in order.
const PLACES: [(&str, &str); 6] = [
    ("", ""),
    ("refs/", ""),
    ("refs/tags/", ""),
    ("refs/heads/", ""),
    ("refs/remotes/", ""),
    ("refs/remotes/", "/HEAD"),
];

impl Repo {
    /// The commit that `revision` names. Searches by date or message are not answered.
    pub fn commit_named(&self, revision: &str) -> Result<Option<ObjectId>> {
        let (base, mut steps) =
            revision.split_at(revision.find(['~', '^']).unwrap_or(revision.len()));
        let Some(id) = self.base(base)? else { return Ok(None) };
        let objects = self.objects()?;
        let Some(mut id) = objects.peel(id)? else { return Ok(None) };
        while !steps.is_empty() {
            if let Some(rest) = steps.strip_prefix("^{}").or(steps.strip_prefix("^{commit}")) {
                steps = rest;
                continue;
            }
            if steps.starts_with("^{/") {
                return Err(unsupported(revision));
            }
            let Some(rest) = steps.strip_prefix(['~', '^']) else { return Ok(None) };
            let after = rest.trim_start_matches(|c: char| c.is_ascii_digit());
            let digits = &rest[..rest.len() - after.len()];
            let count = if digits.is_empty() { 1 } else { digits.parse().unwrap_or(usize::MAX) };
            let (generations, parent) =
                if steps.starts_with('~') { (count, 0) } else { (count.min(1), count.max(1) - 1) };
            for _ in 0..generations {
                self.deadline.check()?;
                let Some(&next) = objects.commit(id)?.parents.get(parent) else { return Ok(None) };
                id = next;
            }
            steps = after;
        }
        Ok(Some(id))
    }

    fn base(&self, base: &str) -> Result<Option<ObjectId>> {
        let Some((name, selector)) = base.strip_suffix('}').and_then(|b| b.split_once("@{")) else {
            return self.object_named(base);
        };
        if let Some(back) = selector.strip_prefix('-').and_then(|n| n.parse::<usize>().ok()) {
            let log = self.log("HEAD")?;
            let mut left = log.iter().filter_map(|entry| {
                Some(entry.message.strip_prefix("checkout: moving from ")?.split_once(" to ")?.0)
            });
            return left.nth(back.wrapping_sub(1)).map_or(Ok(None), |name| self.object_named(name));
        }
        let is_upstream = ["u", "upstream"].iter().any(|word| selector.eq_ignore_ascii_case(word));
        let full = match name {
            "" => self.branch()?.or_else(|| Some("HEAD".into())),
            "HEAD" | "@" if is_upstream => self.branch()?,
            _ => self.full_name(name)?.map(|(full, _)| full),
        };
        let Some(full) = full else { return Ok(None) };
        if is_upstream {
            return self.upstream(full.trim_start_matches("refs/heads/"));
        }
        let position: usize = selector.parse().map_err(|_| unsupported(base))?;
        Ok(self.log(&full)?.get(position).map(|entry| entry.id))
    }

    fn object_named(&self, name: &str) -> Result<Option<ObjectId>> {
        match self.full_name(name)? {
            Some((_, id)) => Ok(Some(id)),
            None => match gix_hash::Prefix::from_hex(name) {
                Ok(prefix) => self.objects()?.starting_with(prefix),
                Err(_) => Ok(None),
            },
        }
    }

    fn full_name(&self, name: &str) -> Result<Option<(String, ObjectId)>> {
        for (before, after) in PLACES {
            let full = [before, if name == "@" { "HEAD" } else { name }, after].concat();
            if let Some(id) = self.resolve(&full)? {
                return Ok(Some((full, id)));
            }
        }
        Ok(None)
    }

    fn upstream(&self, branch: &str) -> Result<Option<ObjectId>> {
        let config = self.config()?;
        let setting = |name| config.last(&format!("branch.{branch}.{name}"));
        match (setting("remote"), setting("merge")) {
            (Some("."), Some(merged)) => self.resolve(merged),
            (Some(remote), Some(merged)) => {
                let name = merged.trim_start_matches("refs/heads/");
                self.resolve(&format!("refs/remotes/{remote}/{name}"))
            }
            _ => Ok(None),
        }
    }
}

fn unsupported(revision: &str) -> seamgate_effects::FactError {
    unavailable(format!("the revision {revision} is of a form that is not read"))
}
