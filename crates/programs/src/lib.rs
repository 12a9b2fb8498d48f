//! What programs do with their arguments.

use seamgate_effects::{Facts, Invocation, Operand, Place, Step, Stream, Taint, path};

/// What a program can see when it starts. Everything is worked out on demand.
pub trait Context {
    /// The folder in which it runs; may be partly unknown.
    fn cwd(&self) -> &str;
    /// Where the whole action happens.
    fn place(&self) -> &Place;
    /// The machine, as earlier parts of the same command leave it.
    fn facts(&self) -> &dyn Facts;
    /// Its standard input; `None` if that is the agent's terminal.
    fn stdin(&self) -> Option<Stream>;
    /// What it would read from this operand, which may be a pipe such as `/dev/fd/63`.
    fn content(&self, path: &str) -> Stream;
    /// A variable in its environment, if known.
    fn variable(&self, name: &str) -> Option<String>;
    /// The origin of the word at this position.
    fn taint(&self, word: usize) -> Taint;
}

/// What one start of a program does.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Behaviour {
    /// Its command line, taken apart.
    pub invocation: Invocation,
    /// What it does, in order.
    pub steps: Vec<Step>,
    /// Whether it is glue or a transparent wrapper, which needs no `allow` rule.
    pub glue: bool,
    /// Its words without harmless global options, if it had any.
    pub plain: Option<Vec<String>>,
}

/// Takes a rule's pattern apart as [`behaviour`] would a command, without asking the machine.
pub fn describe(words: &[String]) -> Invocation {
    Invocation {
        program: words.first().map_or("", |word| path::name(word)).to_owned(),
        operands: (words.iter().skip(1))
            .map(|word| Operand { text: word.clone(), ..Operand::default() })
            .collect(),
        ..Invocation::default()
    }
}

/// What running `words` does.
pub fn behaviour(words: &[String], _context: &dyn Context) -> Behaviour {
    Behaviour { invocation: describe(words), ..Behaviour::default() }
}

/// What running `words` prints; `None` if that is whatever the programs that it starts print.
pub fn output(_words: &[String], context: &dyn Context) -> Option<Stream> {
    Some(Stream::unknown(context.stdin().unwrap_or_default().taint))
}
