//! Subshells, pipes and substitutions.

use std::rc::Rc;

use seamgate_effects::Stream;

use crate::flow::{self, Flow};
use crate::shell::Shell;
use crate::state::{Descriptor, State, Status, join};
use crate::syntax::tree::{Body, Command, List, Operator};

/// The first descriptor that a coprocess gets.
const FIRST_COPROCESS: u32 = 60;

impl Shell<'_> {
    /// Runs `work` in a copy of the shell. Only files, pipes and the status come back.
    pub fn subshell(
        &mut self,
        mut state: State,
        work: impl FnOnce(&mut Self, State) -> Vec<State>,
    ) -> Vec<State> {
        let outer = state.scope.clone();
        if !state.scope.traps.is_empty() {
            state.scope.traps = Rc::default();
        }
        let inside = work(self, state);
        let mut after = self.run_traps(inside);
        for state in &mut after {
            state.scope = outer.clone();
            state.jump = None;
        }
        self.merge(after)
    }

    /// Runs `work` in a subshell, and carries on from all the ways that it may end.
    pub fn aside(&mut self, state: &mut State, work: impl FnOnce(&mut Self, State) -> Vec<State>) {
        let after = self.subshell(state.clone(), work);
        if let Some(after) = join(after) {
            *state = State { jump: state.jump, ..after };
        }
    }

    /// Runs `work` in a subshell, and gives what it prints.
    pub fn capture(
        &mut self,
        state: &mut State,
        work: impl FnOnce(&mut Self, State) -> Vec<State>,
    ) -> Flow {
        let Some(_level) = self.budget.nest() else { return Flow::default() };
        let pipe = self.open_pipe(Flow::default(), state);
        self.aside(state, |shell, mut inner| {
            inner.set_descriptor(1, Descriptor::Pipe(pipe));
            inner.scope.options.errexit = false;
            inner.jump = None;
            work(shell, inner)
        });
        self.close_pipe(pipe, state)
    }

    /// The inside of `$( )`, where a lone `< file` prints the file.
    pub fn substituted(&mut self, list: &List, mut state: State) -> Vec<State> {
        if let [chain] = list.as_slice()
            && let ([command], []) = (chain.first.commands.as_slice(), chain.rest.as_slice())
            && matches!(&*command.body, Body::Simple(simple) if simple.words.is_empty() && simple.assignments.is_empty())
            && matches!(command.redirects.as_slice(), [only] if only.operator == Operator::Read)
        {
            let mut opened = self.opening(&state);
            self.redirect(&command.redirects, "cat", &mut opened, &mut state);
            let content = self.input(&state.descriptor(0), &state).unwrap_or_else(flow::unknown);
            self.print(content, "", &mut state);
            return self.close(&opened, vec![state.with(Status::Unknown)]);
        }
        self.list(list, vec![state])
    }

    pub fn pipe(&mut self, stages: &[Command], mut state: State) -> Vec<State> {
        let mut flow = None;
        for (at, stage) in stages.iter().enumerate() {
            let input = flow.take().map(|flow| self.open_pipe(flow, &mut state));
            let run = |shell: &mut Self, mut inner: State| {
                if let Some(input) = input {
                    inner.set_descriptor(0, Descriptor::Pipe(input));
                }
                shell.command(stage, inner)
            };
            if at + 1 < stages.len() {
                flow = Some(self.capture(&mut state, run));
            } else if state.scope.options.lastpipe {
                let descriptors = Rc::clone(&state.scope.descriptors);
                state = join(run(self, state.clone())).unwrap_or(state);
                state.scope.descriptors = descriptors;
            } else {
                self.aside(&mut state, run);
            }
            if let Some(input) = input {
                self.close_pipe(input, &mut state);
            }
        }
        vec![state.with(Status::Unknown)]
    }

    /// Runs the commands of a `>(…)` on what was written to it.
    pub fn consume(&mut self, pipe: usize, list: &List, state: &mut State) {
        let status = state.status;
        self.aside(state, |shell, mut inner| {
            inner.set_descriptor(0, Descriptor::Pipe(pipe));
            inner.jump = None;
            shell.list(list, vec![inner])
        });
        state.status = status;
    }

    pub fn coprocess(&mut self, name: &str, command: &Command, state: &mut State) {
        let input = self.open_pipe(flow::unknown(), state);
        let output = self.capture(state, |shell, mut inner| {
            inner.set_descriptor(0, Descriptor::Pipe(input));
            shell.command(command, inner)
        });
        let mut numbers = Vec::new();
        for pipe in [self.open_pipe(output, state), input] {
            let number = state.free_descriptor(FIRST_COPROCESS);
            state.set_descriptor(number, Descriptor::Pipe(pipe));
            numbers.push(Stream::literal(number.to_string()));
        }
        self.set_array(name, numbers, state);
    }
}
