//! The recipes that `make` runs, as far as a Makefile spells them out.

use std::collections::{BTreeMap, BTreeSet};

use seamgate_effects::{EntryKind, Opacity, Stream, UNKNOWN, is_known};

use crate::call::Launch;

/// A larger Makefile is generated, and is not read.
const MAX_MAKEFILE_BYTES: u64 = 128 << 10;
/// How many recipe lines are followed.
const MAX_LINES: usize = 64;
/// How deep prerequisites are followed, and how many.
const MAX_DEPTH: usize = 16;
const MAX_TARGETS: usize = 256;
/// How many variables are looked up for one line, and how long it may grow.
const MAX_LOOKUPS: usize = 64;
const MAX_LINE_BYTES: usize = 1 << 14;

#[derive(Default)]
struct Rule<'t> {
    prerequisites: Vec<&'t str>,
    recipe: Vec<&'t str>,
}

#[derive(Default)]
struct Makefile<'t> {
    /// `None` for a value that only make can work out.
    variables: BTreeMap<&'t str, Option<&'t str>>,
    rules: BTreeMap<&'t str, Rule<'t>>,
    first: Option<&'t str>,
}

impl<'t> Makefile<'t> {
    /// Whatever stands under a condition is left out.
    fn parse(text: &'t str) -> Self {
        let mut file = Self::default();
        let (mut targets, mut conditions) = (Vec::new(), 0usize);
        for line in text.lines() {
            let mut recipe = line.strip_prefix('\t');
            match line.split([' ', '(']).find(|word| !word.is_empty()) {
                _ if recipe.is_some() => {}
                Some("ifeq" | "ifneq" | "ifdef" | "ifndef" | "define") => conditions += 1,
                Some("endif" | "endef") => conditions = conditions.saturating_sub(1),
                _ => {
                    let (code, rest) = line.split_once(';').unzip();
                    let code = code.unwrap_or(line);
                    let head = code.split('#').next().unwrap_or_default();
                    if let Some((name, _)) = head.split_once('=') {
                        let value = line.split(['#']).next().and_then(|all| all.split_once('='));
                        file.assign(
                            name,
                            value.map(|(_, value)| value).filter(|_| conditions == 0),
                        );
                    } else if let Some((names, needs)) = head.split_once(':') {
                        targets = names
                            .split_whitespace()
                            .take(MAX_LINES)
                            .filter(|_| conditions == 0)
                            .collect();
                        file.declare(&targets, needs);
                        recipe = rest.filter(|_| head == code);
                    }
                }
            }
            for target in targets.iter().filter(|_| conditions == 0) {
                file.rules.entry(target).or_default().recipe.extend(recipe);
            }
        }
        file
    }

    fn assign(&mut self, left: &'t str, value: Option<&'t str>) {
        let name = left.trim_end_matches([':', '?', '+', '!']).split_whitespace().next_back();
        let value = value.filter(|_| !left.ends_with(['+', '!'])).map(str::trim);
        let old = self.variables.entry(name.unwrap_or_default()).or_insert(value);
        if !left.ends_with('?') {
            *old = value;
        }
    }

    fn declare(&mut self, targets: &[&'t str], prerequisites: &'t str) {
        for &target in targets {
            self.rules.entry(target).or_default().prerequisites.push(prerequisites);
            let is_ordinary = !target.starts_with('.') && !target.contains('%');
            self.first = self.first.or(is_ordinary.then_some(target));
        }
    }

    fn expand(&self, mut text: &str, target: &str, lookups: &mut usize) -> String {
        let mut out = String::new();
        while let Some((before, after)) = text.split_once('$') {
            out.push_str(before);
            let (name, rest) = match after.chars().next() {
                Some('(' | '{') => after.get(1..).and_then(|rest| rest.split_once([')', '}'])),
                next => after.split_at_checked(next.map_or(0, char::len_utf8)),
            }
            .unwrap_or_default();
            *lookups += 1;
            let value = match (name, self.variables.get(name)) {
                _ if *lookups > MAX_LOOKUPS || out.len() > MAX_LINE_BYTES => return UNKNOWN.into(),
                (_, Some(Some(value))) => &self.expand(value, target, lookups),
                ("$", _) => "$",
                ("@", _) => target,
                ("RM", None) => "rm -f",

                ("HOME", None) => "${HOME}",
                ("CURDIR" | "PWD", None) => "${PWD}",
                _ => return UNKNOWN.into(),
            };
            out.push_str(value);
            text = rest;
        }
        out + text
    }
}

/// A walk from the goals through their prerequisites.
struct Build<'b> {
    call: &'b Launch<'b>,
    file: &'b Makefile<'b>,
    visited: BTreeSet<String>,
    lines: Vec<String>,
}

impl Build<'_> {
    fn visit(&mut self, target: &str, depth: usize) {
        let file = self.file;
        let Some(rule) = file.rules.get(target) else { return };
        if depth > MAX_DEPTH
            || self.visited.len() == MAX_TARGETS
            || !self.visited.insert(target.to_owned())
        {
            return;
        }
        for names in &rule.prerequisites {
            for name in file.expand(names, target, &mut 0).split_whitespace() {
                self.visit(name, depth + 1);
            }
        }
        let mut phony = file.rules.get(".PHONY").into_iter().flat_map(|rule| &rule.prerequisites);
        // A file that is there may be up to date.
        if self.call.kind(target).is_none()
            || self.call.args.has("--always-make")
            || phony.any(|names| names.split_whitespace().any(|name| name == target))
        {
            let room = MAX_LINES.saturating_sub(self.lines.len());
            self.lines.extend(
                rule.recipe.iter().take(room).map(|line| file.expand(line, target, &mut 0)),
            );
        }
    }
}

pub fn make(call: &mut Launch) {
    let args = call.args;
    let usual = || {
        ["GNUmakefile", "makefile", "Makefile"].into_iter().find(|name| call.kind(name).is_some())
    };
    let is_small = |name: &&str| {
        call.facts().stat(&call.absolute(name)).is_none_or(|stat| stat.size <= MAX_MAKEFILE_BYTES)
    };
    let name = args.value("--file").or_else(usual).filter(is_small);
    let is_on_disk = !args.has("--eval")
        && name
            .is_some_and(|name| call.kind(name) == Some(EntryKind::File) && !call.is_fresh(name));
    let texts =
        args.values("--eval").map(str::to_owned).chain(name.map(|name| call.content(name).text));
    let text = texts.collect::<Vec<_>>().join("\n").replace("\\\n", " ");
    if text.len() as u64 > MAX_MAKEFILE_BYTES {
        return call.opaque(Opacity::Code, "is given more rules than are read");
    }
    let mut file = Makefile::parse(&text);
    let (settings, mut goals): (Vec<&str>, Vec<&str>) =
        args.operands.iter().partition(|word| word.contains('='));
    for (name, value) in settings.iter().filter_map(|setting| setting.split_once('=')) {
        file.assign(name, Some(value));
    }
    // The count in `-j 4` is no goal.
    goals.retain(|goal| goal.parse::<usize>().is_err());
    if goals.is_empty() {
        goals.extend(file.variables.get(".DEFAULT_GOAL").copied().unwrap_or(file.first));
    }
    let mut build = Build { call, file: &file, visited: BTreeSet::new(), lines: Vec::new() };
    goals.iter().for_each(|goal| build.visit(goal, 0));
    // A make inside a recipe may be stopped only by conditions that are not read here.
    let is_plain = |line: &&str| {
        is_known(line) && !line.split([' ', ';', '(', '&', '\t']).any(|word| word.ends_with("make"))
    };
    let mut lines = build.lines;
    let called = text.split("$(shell ").skip(1).filter_map(|rest| rest.split_once(')'));
    lines.extend(
        called
            .filter(|_| !is_on_disk)
            .take(MAX_LINES)
            .map(|(code, _)| file.expand(code, "", &mut 0)),
    );
    let lines = lines.iter().map(|line| line.trim_start_matches(['@', '-', '+', ' ', '\t']));
    for line in lines.filter(is_plain) {
        call.shell(Stream::literal(line), is_on_disk);
    }
}
