//! Whether what a command reads gets to be seen.

use seamgate_effects::{Invocation, Kind, Read};

use crate::names::listed;
use crate::shell::Shell;
use crate::state::Descriptor;

/// Programs that print a measure of their input, and none of it.
const DIGESTERS: &str = "wc cksum sum md5sum sha1sum sha256sum sha512sum shasum b2sum";
/// Programs that print what they are given, in some form, and never quote it in a complaint.
const RELAYS: &str = "cat tee base64 base32 basenc rev xxd od hexdump tr head tail sed awk grep egrep \
    sort fold cut tac uniq nl strings paste column gzip diff tar";
/// Programs that print what they are given, if only in a complaint.
const ECHOERS: &str = "jq ls stat basename dirname expr less more rg";

/// How much of its input a program prints.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Showing {
    Nothing,
    /// It comes out on standard output alone.
    Output,
    Anywhere,
    Unknown,
}

impl Showing {
    pub fn of(invocation: &Invocation) -> Self {
        let has = |names| invocation.flags.iter().any(|flag| listed(names, &flag.name));
        match invocation.program.as_str() {
            _ if has("--files0-from --files-from --check") => Self::Anywhere,
            "grep" | "egrep" | "rg" if has("--quiet --count") => Self::Nothing,
            "tar" if has("--list") => Self::Nothing,
            "sed" if has("--in-place") => Self::Unknown,
            "xargs" if invocation.operands.is_empty() => Self::Output,
            name if listed(DIGESTERS, name) => Self::Nothing,
            name if listed(RELAYS, name) => Self::Output,
            name if listed(ECHOERS, name) => Self::Anywhere,
            _ => Self::Unknown,
        }
    }
}

/// Whether it prints only the names from lines of `NAME=value`.
pub fn keeps_only_names(invocation: &Invocation) -> bool {
    let has = |name: &str, value: &str| {
        invocation
            .flags
            .iter()
            .any(|flag| flag.name == name && flag.value.as_deref() == Some(value))
    };
    has("--delimiter", "=") && has("--fields", "1") && invocation.flags.len() == 2
}

impl Shell<'_> {
    /// Notes that content may have gone to a descriptor, or else anywhere at all.
    pub fn note_output(&mut self, to: Option<&Descriptor>) {
        self.oldest_outlet = self.oldest_outlet.min(match to {
            Some(Descriptor::Null) => usize::MAX,
            Some(Descriptor::Pipe(id)) => *id,
            _ => 0,
        });
    }

    /// Runs `work`. If nothing leaves the pipes that it makes, its reads that `fit` expose nothing.
    pub fn contained<T>(
        &mut self,
        fits: impl Fn(&Read) -> bool,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = std::mem::replace(&mut self.oldest_outlet, usize::MAX);
        let (pipes_before, first) = (self.pipes_made, self.effects.len());
        let result = work(self);
        if self.oldest_outlet > pipes_before {
            for effect in self.effects.iter_mut().skip(first) {
                if let Kind::Read(read) = &mut effect.kind {
                    read.exposes &= !fits(read);
                }
            }
        }
        self.oldest_outlet = self.oldest_outlet.min(outer);
        result
    }
}
