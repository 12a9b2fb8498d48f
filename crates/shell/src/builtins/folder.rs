//! `cd`, `pushd` and `popd`.

use std::rc::Rc;

use seamgate_effects::{EntryKind, Stream, UNKNOWN, is_known, path};

use super::Arguments;
use crate::shell::Shell;
use crate::state::{State, Status};

impl Shell<'_> {
    pub(super) fn change_folder(
        &mut self,
        name: &str,
        arguments: &Arguments,
        mut state: State,
    ) -> Vec<State> {
        let before = state.clone();
        let text = |variable: &str| self.value(variable, &before).map(|value| value.text);
        let operand = match (name, arguments.operands.as_slice()) {
            ("cd", []) => text("HOME"),
            ("cd" | "pushd", [only]) if only.text == "-" => text("OLDPWD"),
            ("cd", [only]) => Some(only.text.clone()),
            ("cd", _) => None,
            _ if arguments.has('n') => return vec![state.with(Status::Unknown)],
            ("pushd", [only]) if !only.text.starts_with('+') => Some(only.text.clone()),
            (_, []) if arguments.flags.is_empty() => {
                Rc::make_mut(&mut state.scope.folders).pop().map(|top| top.to_string())
            }
            _ => Some(UNKNOWN.into()),
        };
        let Some(operand) = operand else { return vec![before.with(Status::Failure)] };
        if name == "pushd" {
            Rc::make_mut(&mut state.scope.folders).push(Rc::clone(&before.scope.cwd));
        }
        let (folder, exists) = self.destination(&operand, arguments.has('P'), &before);
        self.set("OLDPWD", Stream::literal(&*before.scope.cwd), &mut state);
        state.scope.restore("PWD", None);
        state.scope.steered = before.scope.steered;
        state.scope.cwd = folder.into();
        let mut after = vec![state.with(Status::Likely)];
        if !exists {
            // Something unseen may have made the folder, but a command that ignores the failure
            // goes on where it was.
            after.push(before.with(Status::Failure));
        }
        after
    }

    /// Where `cd operand` leads, and whether there is surely a folder there.
    fn destination(&self, operand: &str, is_physical: bool, state: &State) -> (String, bool) {
        let search = state.scope.variables.get("CDPATH").and_then(|variable| variable.get("0"));
        let search = search.filter(|_| !operand.starts_with(['/', '.'])).unwrap_or_default().text;
        let mut folder = String::new();
        for base in search.split_terminator(':').chain([""]) {
            folder = path::join(&path::join(&state.scope.cwd, base), operand);
            let real = self
                .locate(if is_physical && base.is_empty() { operand } else { &folder }, true, state)
                .real;
            if !is_known(&real) || self.view(state).kind(&real) == Some(EntryKind::Folder) {
                return (if is_physical { real } else { folder }, true);
            }
        }
        (folder, false)
    }
}
