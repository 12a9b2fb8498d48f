//! What applying a patch does to the files that it names.

use seamgate_effects::{Hazard, Stake, WriteMode, is_known};

use crate::call::Launch;

pub fn patch(call: &mut Launch) {
    let args = call.args;
    let source = args.value("--input").or(args.after(1).first().copied()).unwrap_or("-");
    if args.has("--output") {
        return call.read(args.first().unwrap_or_default(), true);
    }
    if let Some(file) = args.first() {
        call.write(file, WriteMode::Edit);
    }
    apply(call, source, args.value("--strip").and_then(|count| count.parse().ok()));
}

/// Applies the patch in `source`, dropping `strip` components from each name, or all but the last.
pub fn apply(call: &mut Launch, source: &str, strip: Option<usize>) {
    let reverse = call.args.has("--reverse");
    let patch = call.content(source).text;
    call.read(source, false);
    if reverse && !is_known(&patch) && (source == "-" || source.starts_with("/dev/")) {
        // As in `git diff | git apply -R`: the only copy of the edits is in the pipe.
        let stake = Stake::Edits { dir: call.cwd.clone(), pathspecs: Vec::new(), staged: false };
        call.hazard(Hazard::DiscardEdits, vec![stake]);
    }
    for (first, second) in patch.lines().zip(patch.lines().skip(1)) {
        let (Some(old), Some(new)) = (first.strip_prefix("--- "), second.strip_prefix("+++ "))
        else {
            continue;
        };
        let (old, new) = if reverse { (new, old) } else { (old, new) };
        match (stripped(old, strip), stripped(new, strip)) {
            (_, Some(file)) => call.write(file, WriteMode::Edit),
            (Some(file), None) => call.delete(file, false),
            (None, None) => {}
        }
    }
}

fn stripped(header: &str, strip: Option<usize>) -> Option<&str> {
    let name = header.split('\t').next().filter(|&name| name != "/dev/null")?.trim_matches('"');
    name.splitn(strip.unwrap_or(usize::MAX).saturating_add(1), '/').last()
}
