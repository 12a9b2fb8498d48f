//! What calls return, and what they pass.

use super::{At, ModuleId, Resolver, Value, Values};
use crate::model::{CallNode, EXPORTS, Expr, Key, NOTHING, NodeId, ScopeId, UNKNOWN};
use crate::table::{Meaning, Row};

impl<'m> Resolver<'m> {
    /// The argument at a position, or with a keyword.
    pub fn argument(&self, id: ModuleId, call: CallNode, which: &str) -> Option<At<NodeId>> {
        let module = self.module(id);
        let arguments = module.entries(call.arguments);
        let found = match which.parse::<usize>() {
            Ok(position) => {
                arguments.iter().take_while(|own| own.key == Key::Position).nth(position)
            }
            Err(_) => {
                let key = Key::Named(module.names.find(which)?);
                arguments.iter().find(|own| own.key == key)
            }
        };
        found.map(|entry| At(id, entry.value))
    }

    /// The argument that a call which [`Meaning::Passes`] returns.
    pub fn passed_on(&self, id: ModuleId, call: CallNode, row: &Row) -> Option<At<NodeId>> {
        row.arguments.iter().find_map(|which| self.argument(id, call, which))
    }

    /// What a call runs: the callee, less a `.call` or `.apply`, and a module's whole export.
    pub fn callees(&mut self, id: ModuleId, call: CallNode) -> Values {
        let module = self.module(id);
        let mut callees = self.values(At(id, call.callee));
        if let Expr::Member(object, name) = module.node(call.callee).expr
            && matches!(module.names.text(name), "call" | "apply")
        {
            callees.add_all(&self.values(At(id, object)));
        }
        for &callee in callees.clone().iter() {
            if let Value::Module(whole) = callee {
                callees.add_all(&self.sources(At(whole, EXPORTS)));
            }
        }
        callees
    }

    pub(super) fn result(&mut self, at: At<NodeId>, call: CallNode, values: &mut Values) {
        if self.kept_by_method(at.0, call, values) {
            return;
        }
        for &callee in self.callees(at.0, call).iter() {
            match callee {
                Value::Function(function) => values.add_all(&self.sources(function)),
                // Calling `cls`.
                Value::Class(class) | Value::Instance(class) => values.add(Value::Instance(class)),
                Value::Library(thing) => self.library_result(at, call, thing, values),
                Value::Foreign | Value::Made => values.add(Value::Made),
                // A decorator with settings, given its function.
                Value::Bundle(_) => values.add(Value::Bundle(at)),
                Value::Module(_) => {}
                _ => values.add(Value::Unknown),
            }
        }
        if values.is_empty() {
            values.add(Value::Unknown);
        }
    }

    /// Handles the methods that return their receiver, or as good as.
    fn kept_by_method(&mut self, id: ModuleId, call: CallNode, values: &mut Values) -> bool {
        let module = self.module(id);
        let Expr::Member(object, name) = module.node(call.callee).expr else { return false };
        let is_kept: fn(&Value) -> bool = match module.names.text(name) {
            "bind" => |own| matches!(own, Value::Function(_) | Value::Library(_)),
            "format" | "strip" | "trim" | "upper" | "lower" | "toUpperCase" | "toLowerCase"
            | "bindparams" | "prepare" => |own| matches!(own, Value::Text(_) | Value::Prefix(_)),
            _ => return false,
        };
        let objects = self.values(At(id, object));
        if !objects.iter().any(is_kept) {
            return false;
        }
        for object in objects.iter() {
            values.add(match *object {
                Value::Text(text) if module.names.text(name) == "format" => Value::Prefix(text),
                other if is_kept(&other) => other,
                _ => Value::Unknown,
            });
        }
        true
    }

    fn library_result(&mut self, at: At<NodeId>, call: CallNode, thing: u32, values: &mut Values) {
        let argument =
            |own: &Self, which: &str| own.argument(at.0, call, which).unwrap_or(At(at.0, UNKNOWN));
        let callee = [Value::Library(thing)];
        if let Some(row) = self.library.row(&callee, Meaning::Passes) {
            self.add_values(self.passed_on(at.0, call, row).unwrap_or(At(at.0, UNKNOWN)), values);
        } else if self.means(&callee, Meaning::Gets) {
            let objects = self.values(argument(self, "0"));
            self.chosen_member(&objects, argument(self, "1"), values);
        } else if self.means(&callee, Meaning::Imports) {
            for &specifier in self.values(argument(self, "0")).iter() {
                match self.whole_text(specifier) {
                    Some(specifier) => self.import(at.0, specifier, values),
                    None => values.add(Value::Unknown),
                }
            }
        } else if self.means(&callee, Meaning::Carries) {
            values.add(Value::Bundle(at));
        } else if self.means(&callee, Meaning::Gates) {
            // With nothing but a name and settings, it returns the decorator.
            let is_text = |own: &Value| matches!(own, Value::Text(_) | Value::Prefix(_));
            let first = self.argument(at.0, call, "0");
            let is_decorator = self.argument(at.0, call, "1").is_none()
                && first.is_none_or(|first| self.values(first).iter().any(is_text));
            values.add(if is_decorator { callee[0] } else { Value::Made });
        } else {
            values.add(self.library.extend(thing, ["()", ""]));
        }
    }

    /// The functions that calling `callee` runs.
    pub fn functions(&mut self, callee: Value) -> impl Iterator<Item = At<ScopeId>> + use<> {
        let mut found = Values::default();
        match callee {
            Value::Class(_) => {
                ["__init__", "constructor"]
                    .iter()
                    .for_each(|name| self.add_members(&[callee], name, &mut found));
            }
            _ => found.add(callee),
        }
        (0..found.len()).filter_map(move |index| match found[index] {
            Value::Function(function) => Some(function),
            _ => None,
        })
    }

    /// Each argument that this share's calls give to the project's functions, after its parameter.
    pub fn find_arguments(&mut self) -> Vec<(At<NodeId>, At<NodeId>)> {
        let mut passed = Vec::new();
        for (module, id) in self.modules() {
            let is_object = |node: NodeId| {
                node > NOTHING
                    && !matches!(
                        module.node(node).expr,
                        Expr::Text(_) | Expr::Prefix(_) | Expr::Collection(_)
                    )
            };
            for &call in &module.calls {
                let arguments = module.entries(call.arguments);
                if !arguments.iter().any(|own| is_object(own.value)) {
                    continue;
                }
                passed.extend(self.callback(id, call));
                for &callee in self.callees(id, call).iter() {
                    for At(home, function) in self.functions(callee) {
                        let names = &self.module(home).names;
                        let parameters = &self.module(home).scope(function).parameters;
                        for (position, argument) in
                            arguments.iter().enumerate().filter(|(_, own)| is_object(own.value))
                        {
                            let parameter = match argument.key {
                                Key::Position => parameters.get(position),
                                Key::Named(name) => {
                                    let key = names.find(module.names.text(name)).map(Key::Named);
                                    parameters.iter().find(|own| Some(own.key) == key)
                                }
                                Key::Spread => None,
                            };
                            if let Some(parameter) = parameter {
                                passed.push((At(home, parameter.value), At(id, argument.value)));
                            }
                        }
                    }
                }
            }
        }
        passed
    }

    /// In `x.then(y => …)` and `x.transaction(y => …)`, `y` and `x`, which it is as good as.
    fn callback(&self, id: ModuleId, call: CallNode) -> Option<(At<NodeId>, At<NodeId>)> {
        let module = self.module(id);
        let Expr::Member(receiver, name) = module.node(call.callee).expr else { return None };
        let Expr::Function(function) = module.node(self.argument(id, call, "0")?.1).expr else {
            return None;
        };
        let parameter = module.scope(function).parameters.first()?;
        matches!(module.names.text(name), "then" | "transaction" | "$transaction")
            .then_some((At(id, parameter.value), At(id, receiver)))
    }
}
