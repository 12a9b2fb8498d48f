//! Shell patterns, extended ones included. Matching tracks sets of positions, so it never
//! backtracks.

use crate::budget::Budget;

/// How deep `@(…)` groups may nest; deeper brackets are ordinary characters.
const MAX_GROUP_DEPTH: usize = 8;
/// The longest `[…]` or group that is looked for.
const MAX_BRACKET_CHARS: usize = 1024;

pub struct Pattern(Vec<Token>);

enum Token {
    Char(char),
    One,
    Many,
    Class { negated: bool, ranges: Vec<(char, char)> },
    Group(char, Vec<Pattern>),
}

/// Adds `text` to a pattern so that it matches only itself.
pub fn push_literal(pattern: &mut String, text: &str) {
    for next in text.chars() {
        if "\\*?[]()|!^-".contains(next) {
            pattern.push('\\');
        }
        pattern.push(next);
    }
}

fn named_class(name: &str) -> &'static [(char, char)] {
    match name {
        "alpha" => &[('a', 'z'), ('A', 'Z')],
        "alnum" | "word" => &[('a', 'z'), ('A', 'Z'), ('0', '9')],
        "digit" => &[('0', '9')],
        "xdigit" => &[('0', '9'), ('a', 'f'), ('A', 'F')],
        "lower" => &[('a', 'z')],
        "upper" => &[('A', 'Z')],
        "space" | "blank" => &[(' ', ' '), ('\t', '\r')],
        "punct" => &[('!', '/'), (':', '@'), ('[', '`'), ('{', '~')],
        "cntrl" => &[('\0', '\x1f')],
        _ => &[(' ', char::MAX)],
    }
}

/// The class after a `[`, and how many characters it takes.
fn class(chars: &[char]) -> Option<(Token, usize)> {
    let negated = matches!(chars.first(), Some('!' | '^'));
    let mut at = usize::from(negated);
    let mut ranges = Vec::new();
    loop {
        match chars.get(at..)? {
            [']', ..] if !ranges.is_empty() => {
                return Some((Token::Class { negated, ranges }, at + 1));
            }
            ['[', ':', rest @ ..]
                if let Some(end) = rest.iter().take(8).position(|c| *c == ':') =>
            {
                ranges.extend(named_class(&rest[..end].iter().collect::<String>()));
                at += end + 4;
            }
            ['\\', only, ..] => {
                ranges.push((*only, *only));
                at += 2;
            }
            [low, '-', high, ..] if *high != ']' => {
                ranges.push((*low, *high));
                at += 3;
            }
            [only, ..] => {
                ranges.push((*only, *only));
                at += 1;
            }
            [] => return None,
        }
    }
}

/// The group after a `(`, and how many characters it takes.
fn group(kind: char, chars: &[char], depth: usize) -> Option<(Token, usize)> {
    let (mut open, mut at, mut start) = (0, 0, 0);
    let mut choices = Vec::new();
    loop {
        match chars.get(at)? {
            '\\' => at += 1,
            '(' => open += 1,
            ')' if open > 0 => open -= 1,
            end @ ('|' | ')') if open == 0 => {
                choices.push(&chars[start..at]);
                start = at + 1;
                if *end == ')' {
                    let parsed = choices.iter().map(|choice| Pattern::parse(choice, depth + 1));
                    return Some((Token::Group(kind, parsed.collect()), start));
                }
            }
            _ => {}
        }
        at += 1;
    }
}

impl Pattern {
    pub fn new(text: &str, budget: &Budget) -> Self {
        let searches = text.matches(['[', '(']).count();
        if !budget.spend(text.len() + searches * text.len().min(MAX_BRACKET_CHARS)) {
            return Self(Vec::new());
        }
        Self::parse(&text.chars().collect::<Vec<_>>(), 0)
    }

    fn parse(mut chars: &[char], depth: usize) -> Self {
        let mut tokens = Vec::new();
        while let [first, rest @ ..] = chars {
            let near = &rest[..rest.len().min(MAX_BRACKET_CHARS)];
            let (token, used) = match (first, near) {
                ('?' | '*' | '+' | '@' | '!', ['(', inner @ ..])
                    if depth < MAX_GROUP_DEPTH
                        && let Some((token, used)) = group(*first, inner, depth) =>
                {
                    (token, used + 1)
                }
                ('\\', [next, ..]) => (Token::Char(*next), 1),
                ('?', _) => (Token::One, 0),
                ('*', _) => (Token::Many, 0),
                ('[', _) if let Some(found) = class(near) => found,
                _ => (Token::Char(*first), 0),
            };
            tokens.push(token);
            chars = &rest[used..];
        }
        Self(tokens)
    }

    /// The characters before the first wildcard.
    pub fn stem(&self) -> String {
        let letter = |token: &Token| if let Token::Char(c) = token { Some(*c) } else { None };
        self.0.iter().map_while(letter).collect()
    }

    pub fn is_literal(&self) -> bool {
        self.0.iter().all(|token| matches!(token, Token::Char(_)))
    }

    /// Whether it can match a leading dot without `dotglob`.
    pub fn names_hidden(&self) -> bool {
        match self.0.first() {
            Some(Token::Group(kind, choices)) => {
                *kind != '!' && choices.iter().any(Self::names_hidden)
            }
            first => matches!(first, Some(Token::Char('.'))),
        }
    }

    pub fn matches(&self, text: &str, budget: &Budget) -> bool {
        let chars: Vec<char> = text.chars().collect();
        self.ends(&chars, vec![0], budget).last() == Some(&chars.len())
    }

    /// Where a match that begins at one of `starts` can end. Both are in ascending order.
    pub fn ends(&self, text: &[char], starts: Vec<usize>, budget: &Budget) -> Vec<usize> {
        let mut reached = starts;
        for token in &self.0 {
            let Some(&first) = reached.first() else { break };
            if !budget.spend(reached.len() * 4) {
                return Vec::new();
            }
            match token {
                Token::Many => reached = (first..=text.len()).collect(),
                Token::Group(kind, choices) => {
                    reached = repeat(*kind, choices, text, reached, budget)
                }
                single => reached.retain_mut(|at| {
                    *at += 1;
                    text.get(*at - 1).is_some_and(|next| single.takes(*next))
                }),
            }
        }
        budget.spend(reached.len());
        reached
    }
}

impl Token {
    fn takes(&self, next: char) -> bool {
        match self {
            Self::Char(wanted) => *wanted == next,
            Self::Class { negated, ranges } => {
                ranges.iter().any(|(low, high)| (*low..=*high).contains(&next)) != *negated
            }
            _ => true,
        }
    }
}

fn repeat(
    kind: char,
    choices: &[Pattern],
    text: &[char],
    mut starts: Vec<usize>,
    budget: &Budget,
) -> Vec<usize> {
    let mut reached = std::collections::BTreeSet::new();
    if matches!(kind, '?' | '*') {
        reached.extend(&starts);
    }
    while let Some(start) = starts.pop()
        && budget.spend(text.len() * 8)
    {
        let ends = choices.iter().flat_map(|choice| choice.ends(text, vec![start], budget));
        let ends: std::collections::BTreeSet<usize> = ends.collect();
        if kind == '!' {
            reached.extend((start..=text.len()).filter(|end| !ends.contains(end)));
            continue;
        }
        for end in ends {
            if reached.insert(end) && matches!(kind, '*' | '+') {
                starts.push(end);
            }
        }
    }
    reached.into_iter().collect()
}
