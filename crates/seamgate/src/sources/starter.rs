//! The policies that `init` writes.

/// A first policy: the packs and little else, or if `strict` one that refuses what it does not name.
pub fn starter_policy(strict: bool) -> &'static str {
    if strict {
        include_str!("../../starters/strict.yaml")
    } else {
        include_str!("../../starters/usual.yaml")
    }
}
