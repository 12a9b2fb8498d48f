//! Notes the lines that a run has read or written, which it may then write over.

use std::io::Read;

use seamgate_effects::text::line_keys;
use seamgate_effects::{EntryKind, Kind};
use seamgate_policy::is_shell_tool;
use serde_json::Value;

use crate::judge::{Judged, Mode, Situation, vouch};
use crate::vocabulary::{Seam, Verdict};

/// No model is shown more of a file or an output than this.
const MAX_SHOWN_BYTES: usize = 1 << 20;
/// Commands that show files whole. What any other shows is taken from its output.
const SHOWING: [&str; 3] = ["cat", "nl", "cd"];

pub(super) fn note(situation: &Situation<'_>, judged: &Judged<'_>, verdict: &Verdict) {
    let event = situation.event;
    let is_seen = situation.mode == Mode::Enforce && event.client.is_none() && verdict.passes();
    let Some(memory) = situation.recall.filter(|_| is_seen) else { return };
    let mut lines = Vec::new();
    let mut take = |value: &Value| {
        for text in vouch::leaves(value) {
            lines.extend(line_keys(&text.as_bytes()[..text.len().min(MAX_SHOWN_BYTES)]));
        }
    };
    let kinds = || judged.effects.iter().map(|own| &own.kind);
    if event.event == Seam::AfterAction {
        event.result.iter().filter(|_| is_shell_tool(event.tool())).for_each(take);
    } else if kinds().any(|own| matches!(own, Kind::Write { .. })) {
        take(&event.args);
    } else if kinds()
        .all(|own| !matches!(own, Kind::Run(run) if !SHOWING.contains(&&*run.invocation.program)))
    {
        for kind in kinds() {
            if let Kind::Read(read) = kind
                && read.exposes
                && read.sweep.is_none()
            {
                lines.extend(
                    read.target
                        .paths()
                        .last()
                        .into_iter()
                        .flat_map(|file| shown_lines(file, &event.args)),
                );
            }
        }
    }
    memory.see(&lines);
}

/// The keys of those lines of `file` that a reading tool's `args` select.
fn shown_lines(file: &str, args: &Value) -> Vec<u32> {
    let mut text = Vec::new();
    if seamgate_world::stat(file).is_some_and(|own| own.kind == EntryKind::File) {
        drop(
            std::fs::File::open(file)
                .and_then(|own| own.take(MAX_SHOWN_BYTES as u64).read_to_end(&mut text)),
        );
    }
    let lines: Vec<&[u8]> = text.split_inclusive(|byte| *byte == b'\n').collect();
    let number =
        |values: &[&Value]| values.iter().find_map(|own| own.as_u64()).map(|own| own as usize);
    let first = number(&[&args["offset"], &args["start_line"], &args["view_range"][0]])
        .unwrap_or(1)
        .saturating_sub(1);
    let first = number(&[&args["tail"]]).map_or(first, |count| lines.len().saturating_sub(count));
    let last = number(&[&args["end_line"], &args["view_range"][1]]);
    let count =
        number(&[&args["limit"], &args["head"]]).or(last.map(|last| last.saturating_sub(first)));
    lines.into_iter().skip(first).take(count.unwrap_or(usize::MAX)).flat_map(line_keys).collect()
}
