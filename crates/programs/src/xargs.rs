//! xargs and GNU parallel, which build commands from their input.

use seamgate_effects::{Stream, UNKNOWN};

use crate::call::Launch;
use crate::find::run_on;
use crate::text::{owned, quote, split_words, unescape};

/// Past this many commands, the input counts as unknown.
const MAX_COMMANDS: usize = 200;

fn items(call: &Launch, source: &str, by_line: bool) -> Vec<String> {
    let args = call.args;
    let text = call.content(source).text;
    let delimiter = args.value("--delimiter").map(unescape);
    match if args.has("--null") { Some("\0".to_owned()) } else { delimiter } {
        Some(delimiter) => text.split_terminator(&delimiter).map(str::to_owned).collect(),
        None if by_line => {
            let lines = text.lines().map(|line| split_words(line).join(" "));
            lines.filter(|line| !line.is_empty()).collect()
        }
        None => split_words(&text),
    }
}

pub fn xargs(call: &mut Launch) {
    let args = call.args;
    let command = if args.operands.is_empty() { owned(&["echo"]) } else { owned(&args.operands) };
    let marker = args.given("--replace -I -J").next_back().map(|flag| flag.value.unwrap_or("{}"));
    let items = items(call, args.value("--arg-file").unwrap_or("-"), marker.is_some());
    if let Some(marker) = marker.filter(|marker| !marker.is_empty()) {
        let words: Vec<_> = command.iter().map(|word| word.replace(marker, "{}")).collect();
        return run_on(call, &words, &items, false);
    }
    let size = args.value("--max-args").and_then(|count| count.parse::<usize>().ok());
    let size = size.filter(|&size| size > 0 && items.len() / size <= MAX_COMMANDS);
    for chunk in items.chunks(size.unwrap_or(usize::MAX)) {
        call.exec([&command, chunk].concat(), false);
    }
    if items.is_empty() && !args.has("--no-run-if-empty") {
        call.exec(command, false);
    }
}

pub fn parallel(call: &mut Launch) {
    let args = call.args;
    let mut groups = args.operands.split(|word| word.starts_with(":::"));
    let command = groups.next().unwrap_or_default();
    let separators = args.operands.iter().filter(|word| word.starts_with(":::"));
    let mut sources: Vec<Vec<String>> = (groups.zip(separators))
        .map(|(group, separator)| match separator.starts_with("::::") {
            true => group.iter().flat_map(|file| items(call, file, true)).collect(),
            false => owned(group),
        })
        .collect();
    if sources.is_empty() {
        sources.push(items(call, args.value("--arg-file").unwrap_or("-"), true));
    }
    let count = sources.iter().fold(1usize, |count, source| count.saturating_mul(source.len()));
    if count > MAX_COMMANDS || count == 0 {
        sources = vec![if count == 0 { Vec::new() } else { vec![UNKNOWN.into()] }];
    }
    let rows = sources.iter().fold(vec![Vec::new()], |rows, source| {
        let longer =
            rows.iter().flat_map(|row| source.iter().map(|item| [&row[..], &[item]].concat()));
        longer.collect()
    });
    // A shell's code is judged as it was meant, although parallel would split it.
    let quotes = args.has("--quote") || command.contains(&"-c");
    let marked =
        |word: &&str| args.value("-I").map_or((*word).to_owned(), |own| word.replace(own, "{}"));
    let command: Vec<String> = command.iter().map(marked).collect();
    let taint = call.context.stdin().unwrap_or_default().taint;
    let is_code = quotes && command.last().is_some_and(|word| word == "{}");
    let words = command.iter().map(|word| if quotes { quote(word) } else { word.clone() });
    // An item that is a whole word is quoted as it is put in.
    let template = words.take(command.len() - usize::from(is_code)).collect::<Vec<_>>().join(" ");
    for row in rows {
        call.shell(Stream { text: fill(&template, &row), taint }, false);
    }
}

fn fill(template: &str, row: &[&String]) -> String {
    let is_plain = |item: &str| item.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c));
    let word = |item: &&String| {
        if is_plain(item) || template.is_empty() { (*item).clone() } else { quote(item) }
    };
    let words: Vec<String> = row.iter().map(word).collect();
    let all = words.join(" ");
    let numbered = (1..).zip(&words).take(9);
    let filled = numbered.fold(template.replace("{}", &all), |text, (n, word)| {
        text.replace(&format!("{{{n}}}"), word)
    });
    let derived = ["{.}", "{/}", "{//}", "{/.}"];
    let filled =
        derived.iter().fold(filled, |text, marker| text.replace(marker, &UNKNOWN.to_string()));
    if filled == template { format!("{template} {all}") } else { filled }
}
