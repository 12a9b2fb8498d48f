//! Interpreters: finds the code, for `seamgate-inline` to read.

use seamgate_effects::{Opacity, Stream, UNKNOWN, is_known};
use seamgate_inline::Language;

use crate::call::Call;
use crate::text::owned;

pub fn interpret(call: &mut Call) {
    let args = call.args;
    if let Some(module) = args.value("-m") {
        return call.exec(owned(&[&[module], &args.operands[..]].concat()), true);
    }
    let given: Vec<_> = args.given("--eval").collect();
    if let Some(last) = given.last() {
        let text = args.values("--eval").collect::<Vec<_>>().join("\n");
        loop_over_files(call, &text, &args.operands);
        run(call, call.word_stream(&text, last.at), &args.operands);
    } else if let Some((code, &at)) = args
        .first()
        .zip(args.positions.first())
        .filter(|_| args.entry.is("evaluates") || args.has("--print"))
    {
        run(call, call.word_stream(code, at), args.after(1));
    } else if let Some(script) = args.first().filter(|&script| script != "-") {
        run_file(call, script);
    } else if let Some(code) = call.context.stdin() {
        run(call, code, args.after(1));
    }
}

/// A script file is an ordinary program, unless it was fetched, is really a pipe, or was written
/// by the same command.
fn run_file(call: &mut Call, script: &str) {
    let args = call.args;
    call.read(script, false);
    loop_over_files(call, "print", args.after(1));
    let content = call.content(script);
    if script.starts_with("/dev/") || (is_known(&content.text) && call.is_fresh(script)) {
        run(call, content, args.after(1));
    } else if content.taint.fetched || script.contains("://") {
        call.opaque(Opacity::Fetched, "runs a script from the network");
    }
}

fn run(call: &mut Call, code: Stream, arguments: &[&str]) {
    let language = match call.args.program {
        "python" => Language::Python,
        "perl" => Language::Perl,
        "ruby" => Language::Ruby,
        "php" => Language::Php,
        _ => Language::JavaScript,
    };
    let is_unseen =
        code.text.contains(UNKNOWN) && code.text.chars().all(|c| c == UNKNOWN || c.is_whitespace());
    if is_unseen && code.taint.fetched {
        call.opaque(Opacity::Fetched, "runs code from the network");
    } else if is_unseen {
        call.opaque(Opacity::Code, "runs code that is known only at run time");
    } else {
        let home = &call.context.place().home;
        call.steps.extend(seamgate_inline::steps(language, &code.text, &owned(arguments), home));
    }
}

/// Perl's and Ruby's `-n`, `-p` and `-i`.
fn loop_over_files(call: &mut Call, code: &str, files: &[&str]) {
    let args = call.args;
    let loops = args.has("--loop --print-loop") || code.contains("<>") || code.contains("ARGF");
    let in_place = args.has("--in-place");
    let bare = code.replace([' ', ';'], "");
    let erases = match args.has("--print-loop") {
        true => crate::args::among(&bare, "$_='' $_=\"\" undef$_ s/.*// s/.*//s s/.*//g s/.*//gs"),
        false => !["print", "say", "puts"].iter().any(|word| code.contains(word)),
    };
    for &file in files.iter().filter(|_| loops) {
        if in_place {
            call.back_up(file, args.value("--in-place"));
            call.rewrite(file, false, erases);
        } else {
            call.read(file, true);
        }
    }
}
