//! Calls of shell functions.

use std::rc::Rc;

use seamgate_effects::{Hazard, Stream, Taint};

use super::SimpleCommand;
use crate::shell::Shell;
use crate::state::{Function, Jump, State, Status};
use crate::syntax::tree::{Body, Chain, Command, bare};

/// How deep a function is followed into itself with known arguments.
const MAX_RECURSION: usize = 2;

/// Whether `command` surely starts the function `name` in a new process.
fn forks(command: &Command, name: &str, is_apart: bool) -> bool {
    let in_chain = |chain: &Chain| {
        let pipelines =
            std::iter::once(&chain.first).chain(chain.rest.iter().map(|(_, next)| next));
        pipelines.into_iter().any(|pipeline| {
            let is_apart = is_apart || chain.background || pipeline.commands.len() > 1;
            pipeline.commands.iter().any(|command| forks(command, name, is_apart))
        })
    };
    match &*command.body {
        Body::Simple(simple) => {
            is_apart && simple.words.first().and_then(|word| bare(word)) == Some(name)
        }
        Body::Group(list) | Body::Subshell(list) => list.iter().any(in_chain),
        Body::While { body, .. } if !is_apart => body.iter().any(in_chain),
        _ => false,
    }
}

impl Shell<'_> {
    pub fn call(&mut self, function: &Function, call: &SimpleCommand, state: State) -> Vec<State> {
        let name: Rc<str> = call.program().into();
        self.report(
            call,
            seamgate_programs::describe(&call.words),
            None,
            !function.on_disk,
            &state,
        );
        let running = self.calls.iter().filter(|caller| **caller == name).count();
        let is_new = self.called.insert(Rc::clone(&name));
        if running > 0 && forks(&function.body, &name, false) {
            self.hazard(Hazard::ForkBomb, &*name);
            return vec![state.with(Status::Unknown)];
        }
        // A long script's helpers are read once each.
        let is_skimmed = function.on_disk
            && (running > 0 || !is_new && self.budget.is_short() || self.budget.is_deep());
        if running > MAX_RECURSION || is_skimmed {
            let mut state = state.with(Status::Unknown);
            self.print(crate::flow::unknown(), "", &mut state);
            return vec![state];
        }
        let mut arguments = call.arguments(1);
        if running == MAX_RECURSION {
            arguments.iter_mut().for_each(|argument| *argument = Stream::unknown(argument.taint));
        }
        self.calls.push(name);
        let after = self.enter(function, arguments, state);
        self.calls.pop();
        after
    }

    fn enter(
        &mut self,
        function: &Function,
        mut arguments: Vec<Stream>,
        mut state: State,
    ) -> Vec<State> {
        arguments.insert(0, state.scope.arguments.first().cloned().unwrap_or_default());
        let outer_arguments = std::mem::replace(&mut state.scope.arguments, Rc::new(arguments));
        let outer_hidden = std::mem::take(&mut state.scope.hidden);
        let change = |frame: &mut crate::shell::Frame| {
            frame.on_disk = function.on_disk;
            frame.loops = 0;
            frame.in_function = true;
        };
        let mut after = self.framed(change, |shell| shell.command(&function.body, state));
        for state in &mut after {
            let hidden = std::mem::replace(&mut state.scope.hidden, Rc::clone(&outer_hidden));
            hidden.iter().for_each(|(name, old)| state.scope.restore(name, old.clone()));
            state.scope.arguments = Rc::clone(&outer_arguments);
            state.jump = state.jump.filter(|jump| *jump == Jump::Exit);
        }
        self.merge(after)
    }

    /// Reports the programs in functions that were only defined: a later command may call them.
    pub fn look_into_uncalled(&mut self, state: &State) {
        for (name, function) in state.scope.functions.iter() {
            if !function.on_disk && self.called.insert(Rc::clone(name)) {
                // Bash itself calls this one, for any program that it cannot find.
                let unreachable = &**name != "command_not_found_handle";
                let state = State { jump: None, ..state.clone() };
                let arguments = vec![Stream::unknown(Taint::default())];
                self.framed(
                    |frame| frame.unreachable = unreachable,
                    |shell| shell.enter(function, arguments, state),
                );
            }
        }
    }
}
