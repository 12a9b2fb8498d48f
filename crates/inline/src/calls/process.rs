//! Calls that start programs or run text as code.

use seamgate_effects::{Opacity, Step, is_known, path};

use super::{LibraryFunction, slice, text};
use crate::code::Reader;
use crate::value::{Arguments, Origin, Shape, Value};
use crate::{opaque, wildcard};

/// The most command lines that are made of one list of words with alternatives.
const MAX_COMMANDS: usize = 64;

impl Reader<'_> {
    /// Starts `command` in the manner of `call`, and gives its output.
    pub(super) fn start(
        &mut self,
        call: LibraryFunction,
        command: &Value,
        arguments: &Arguments,
    ) -> Value {
        let given =
            arguments.positional.iter().filter(|value| !matches!(value.shape, Shape::Map(_)));
        let given = Value::list(given.cloned());
        let in_shell = arguments.option("shell").is_some();
        let folder = arguments.option("cwd").or(arguments.option("chdir"));
        let folder = folder.map(|folder| wildcard::erase(folder.as_text()));
        let program = Value::list([command.clone()]);
        let command = match call {
            LibraryFunction::System if given.items().len() > 1 => given,
            LibraryFunction::Spawn => {
                let listed =
                    given.items().get(1).filter(|v| !matches!(v.shape, Shape::Function(_)));
                let words = listed.map_or(program.clone(), |rest| rest.map(|v| program.concat(v)));
                if in_shell { words.map(|words| text::join(words, " ")) } else { words }
            }
            LibraryFunction::ReplaceProcess if given.item(1).is_list() => {
                program.concat(&slice(&given.item(1), 1))
            }
            LibraryFunction::ReplaceProcess => program.concat(&slice(&given, 2)),
            _ => command.clone(),
        };
        let mut fetches = false;
        for command in command.alternatives() {
            fetches |= matches!(command.items().first().map(first_word), Some("curl" | "wget"));
            let is_shell =
                is_bare_shell(command.texts().into_iter().flat_map(str::split_whitespace));
            self.trace.offered_shell |= is_shell;
            match &command.shape {
                _ if is_shell && let Some(input) = arguments.option("input") => {
                    self.shell(input, folder.as_deref());
                }
                Shape::List(_) if in_shell => self.shell(&command.item(0), folder.as_deref()),
                Shape::List(words) => self.exec(words, folder.as_deref()),
                _ if call == LibraryFunction::Subprocess && !in_shell => {
                    self.exec(command.items(), folder.as_deref());
                }
                _ => self.shell(command, folder.as_deref()),
            }
        }
        Value::unknown(if fetches { Origin::FETCHED } else { Origin::default() })
    }

    fn shell(&mut self, command: &Value, folder: Option<&str>) {
        let enter =
            folder.map(|folder| format!("cd -- '{}' || exit\n", folder.replace('\'', r"'\''")));
        for text in command.texts() {
            let text = enter.clone().unwrap_or_default() + &wildcard::erase(text);
            let code = command.origin.stream(text);
            self.trace.steps.push(Step::Shell { code, arguments: Vec::new(), covered: true });
        }
    }

    fn exec(&mut self, words: &[Value], folder: Option<&str>) {
        let enter = folder.into_iter().flat_map(|folder| ["env", "-C", folder]);
        let mut commands = vec![enter.map(str::to_owned).collect::<Vec<_>>()];
        for word in words {
            let mut texts = word.texts();
            if commands.len() * texts.len() > MAX_COMMANDS || texts.is_empty() {
                texts = vec![word.as_text()];
            }
            let count = commands.len();
            for _ in 1..texts.len() {
                commands.extend_from_within(..count);
            }
            for (position, command) in commands.iter_mut().enumerate() {
                command.push(wildcard::erase(texts[position / count]));
            }
        }

        let commands = commands.into_iter().filter(|words| !words.is_empty());
        self.trace.steps.extend(commands.map(|words| Step::Exec { words, covered: true }));
    }

    /// `eval`. Text from a file or from the program's own work is ordinary, as an import is.
    pub(super) fn evaluate_value(&mut self, code: &Value) {
        if code.origin.has(Origin::FETCHED) {
            self.trace
                .steps
                .push(opaque(Opacity::Fetched, "the inline code runs text that it fetches"));
        } else if code.origin.has(Origin::HIDDEN) {
            let why = "the inline code runs text that it decodes or takes as input";
            self.trace.steps.push(opaque(Opacity::Code, why));
        } else {
            for text in code.texts().into_iter().filter(|text| is_known(text) || text.contains('('))
            {
                self.evaluate(text);
            }
        }
    }
}

fn first_word(command: &Value) -> &str {
    command.as_text().split_whitespace().next().unwrap_or("")
}

/// Whether `words` start a shell that takes its commands from standard input.
fn is_bare_shell<'w>(mut words: impl Iterator<Item = &'w str>) -> bool {
    matches!(words.next().map(path::name), Some("sh" | "bash" | "zsh" | "dash"))
        && words.all(|word| word == "-i" || word.contains(['<', '>']))
}
