//! Brace expansion.

use crate::budget::Budget;
use crate::syntax::tree::{Part, Value, Word};

/// How many words one word may become.
const MAX_WORDS: usize = 20_000;
/// A longer run of numbers is cut to its ends and one unknown number.
const MAX_SEQUENCE: u64 = 1_000;

#[derive(Clone, Copy)]
enum Atom<'a> {
    Char(char),
    Part(&'a Part),
}

/// The words that `word` stands for; `None` if it has no braces.
pub fn expand(word: &[Part], budget: &Budget) -> Option<Vec<Word>> {
    // An argument of `export` and its kin is an ordinary word once it has braces.
    if let [Part::Assignment(assignment)] = word
        && let (None, Value::Scalar(value)) = (&assignment.index, &assignment.value)
    {
        let start =
            Part::Bare(format!("{}{}=", assignment.name, if assignment.append { "+" } else { "" }));
        let values = expand(value, budget).filter(|values| values.len() > 1)?;
        return Some(
            values.into_iter().map(|value| [vec![start.clone()], value].concat()).collect(),
        );
    }
    let has =
        |wanted| word.iter().any(|part| matches!(part, Part::Bare(text) if text.contains(wanted)));
    if !has("{") || !(has(",") || has("..")) {
        return None;
    }
    let mut atoms = Vec::new();
    for part in word {
        match part {
            Part::Bare(text) => atoms.extend(text.chars().map(Atom::Char)),
            other => atoms.push(Atom::Part(other)),
        }
    }
    let (mut waiting, mut words) = (vec![atoms], Vec::new());
    while let Some(atoms) = waiting.pop() {
        let Some((open, close, choices)) = first_group(&atoms, budget) else {
            words.push(rebuild(&atoms, budget));
            continue;
        };
        if words.len() + waiting.len() + choices.len() > MAX_WORDS {
            budget.exceed(format!("a brace expansion makes over {MAX_WORDS} words"));
        }
        if !budget.spend(choices.len() * atoms.len() * size_of::<Atom>()) {
            break;
        }
        let whole = |choice: &Vec<_>| [&atoms[..open], choice, &atoms[close + 1..]].concat();
        waiting.extend(choices.iter().rev().map(whole));
    }
    Some(words)
}

/// Where the first brace group opens and closes, and what it stands for.
fn first_group<'a>(
    atoms: &[Atom<'a>],
    budget: &Budget,
) -> Option<(usize, usize, Vec<Vec<Atom<'a>>>)> {
    for open in (0..atoms.len()).filter(|at| matches!(atoms[*at], Atom::Char('{'))) {
        let (mut depth, mut start, mut choices) = (0, open + 1, Vec::new());
        for (at, atom) in atoms.iter().enumerate().skip(open + 1) {
            if !budget.spend(2) {
                return None;
            }
            match atom {
                Atom::Char('{') => depth += 1,
                Atom::Char('}') if depth > 0 => depth -= 1,
                Atom::Char(',') if depth == 0 => {
                    choices.push(atoms[start..at].to_vec());
                    start = at + 1;
                }
                Atom::Char('}') if choices.is_empty() => match sequence(&atoms[start..at]) {
                    Some(items) => {
                        let atoms = |item: &String| item.chars().map(Atom::Char).collect();
                        return Some((open, at, items.iter().map(atoms).collect()));
                    }
                    None => break,
                },
                Atom::Char('}') => {
                    choices.push(atoms[start..at].to_vec());
                    return Some((open, at, choices));
                }
                _ => {}
            }
        }
    }
    None
}

fn sequence(atoms: &[Atom]) -> Option<Vec<String>> {
    let letter = |atom: &Atom| if let Atom::Char(c) = atom { Some(*c) } else { None };
    let text: String = atoms.iter().map(letter).collect::<Option<_>>()?;
    let mut fields = text.splitn(3, "..");
    let (from, to) = (fields.next()?, fields.next()?);
    let stride = fields.next().map_or(Ok(1), str::parse::<i64>).ok()?.unsigned_abs().max(1);
    let (first, last, letters) = match (from.as_bytes(), to.as_bytes()) {
        ([a], [b]) if a.is_ascii_alphabetic() && b.is_ascii_alphabetic() => {
            (i64::from(*a), i64::from(*b), true)
        }
        _ => (from.parse().ok()?, to.parse().ok()?, false),
    };
    let steps = first.abs_diff(last) / stride;
    if steps > MAX_SEQUENCE {
        return Some(vec![from.into(), seamgate_effects::UNKNOWN.into(), to.into()]);
    }
    let is_padded = |end: &str| end.len() > 1 && end.trim_start_matches('-').starts_with('0');
    let width = if is_padded(from) || is_padded(to) { from.len().max(to.len()).min(64) } else { 0 };
    let item = |step: u64| {
        let value =
            i128::from(first) + i128::from(step * stride) * if last < first { -1 } else { 1 };
        if letters { char::from(value as u8).to_string() } else { format!("{value:0width$}") }
    };
    Some((0..=steps).map(item).collect())
}

fn rebuild(atoms: &[Atom], budget: &Budget) -> Word {
    let mut word = Word::new();
    for atom in atoms {
        match (atom, word.last_mut()) {
            (Atom::Char(next), Some(Part::Bare(text))) => text.push(*next),
            (Atom::Char(next), _) => word.push(Part::Bare(next.to_string())),
            (Atom::Part(part), _) if budget.spend(weight(part)) => word.push(Part::clone(part)),
            _ => {}
        }
    }
    word
}

/// Roughly what it costs to copy a part.
fn weight(part: &Part) -> usize {
    size_of::<Part>()
        + match part {
            Part::Bare(text) | Part::Quoted(text) | Part::Deferred(text) => text.len(),
            Part::Double(parts) | Part::Arithmetic(parts) => parts.iter().map(weight).sum(),
            _ => 0,
        }
}
