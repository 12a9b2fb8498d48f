//! Works out what each expression may be, across the project's modules, for both languages.

mod calls;
mod imports;
mod members;
mod value;

use std::ops::Range;

use rustc_hash::FxHashMap;

use self::imports::Places;
use self::value::Library;
pub use self::value::{At, ModuleId, Value, Values};
use crate::model::{Expr, HOLE, Language, Module, NodeId, ScopeId, Span};
use crate::table::{Meaning, Table};

/// How many definitions deep a value is followed.
const MAX_DEPTH: usize = 400;
/// Marks a node that has not been worked out.
const OPEN: Span = Span { start: 1, end: 0 };

/// What all resolvers of one scan share.
pub struct Program<'m> {
    modules: &'m [Module],
    tables: FxHashMap<Language, Table>,
    places: Places<'m>,
    /// For each parameter, what callers pass.
    passed: FxHashMap<At<NodeId>, Vec<At<NodeId>>>,
}

impl<'m> Program<'m> {
    pub fn new(modules: &'m [Module]) -> Self {
        let tables = [Language::Python, Language::Script]
            .map(|own| (own, Table::of(own)))
            .into_iter()
            .collect();
        Self { modules, tables, places: Places::new(modules), passed: FxHashMap::default() }
    }

    /// Takes in what [`Resolver::find_arguments`] found, for the resolvers that are made later.
    pub fn pass(&mut self, arguments: impl IntoIterator<Item = (At<NodeId>, At<NodeId>)>) {
        for (parameter, argument) in arguments {
            self.passed.entry(parameter).or_default().push(argument);
        }
    }
}

/// Works through one share of the modules, and follows values into the others as needed.
pub struct Resolver<'m> {
    pub library: Library<'m>,
    program: &'m Program<'m>,
    share: Range<ModuleId>,
    /// For each module's nodes, their values in `values`.
    known: Vec<Vec<Span>>,
    values: Vec<Value>,
    members: FxHashMap<(Value, &'m str), Span>,
    /// For a folder and a name, the top-level Python module that is meant there.
    top_levels: FxHashMap<(Option<&'m str>, &'m str), Option<u32>>,
    depth: usize,
}

impl<'m> Resolver<'m> {
    pub fn new(program: &'m Program<'m>, share: Range<ModuleId>) -> Self {
        let (values, members, top_levels, depth) = Default::default();
        let known = vec![Vec::new(); program.modules.len()];
        Self { library: Library::new(), program, share, known, values, members, top_levels, depth }
    }

    /// The modules of this share.
    pub fn modules(&self) -> impl Iterator<Item = (&'m Module, ModuleId)> + use<'m> {
        let all = self.program.modules;
        self.share.clone().map(move |id| (&all[id as usize], id))
    }

    pub fn module(&self, id: ModuleId) -> &'m Module {
        &self.program.modules[id as usize]
    }

    pub fn table(&self, id: ModuleId) -> &'m Table {
        &self.program.tables[&self.module(id).language]
    }

    /// Every node of this share, with the module.
    pub fn nodes(&self) -> impl Iterator<Item = (&'m Module, At<NodeId>)> + use<'m> {
        let modules = self.modules();
        modules.flat_map(|(module, id)| {
            (0..module.nodes.len() as NodeId).map(move |node| (module, At(id, node)))
        })
    }

    pub fn means(&self, values: &[Value], meaning: Meaning) -> bool {
        self.library.row(values, meaning).is_some()
    }

    /// What is known of a text, and whether that is all of it.
    pub fn text(&self, value: Value) -> Option<(&'m str, bool)> {
        let (Value::Text(At(module, span)) | Value::Prefix(At(module, span))) = value else {
            return None;
        };
        let text = &self.module(module).texts[span.range()];
        Some((text, matches!(value, Value::Text(_)) && !text.contains(HOLE)))
    }

    fn whole_text(&self, value: Value) -> Option<&'m str> {
        self.text(value).filter(|(_, whole)| *whole).map(|(text, _)| text)
    }

    /// What the node may be. A definition that depends on itself adds nothing to itself.
    pub fn values(&mut self, at: At<NodeId>) -> Values {
        let mut values = Values::default();
        self.add_values(at, &mut values);
        values
    }

    fn add_values(&mut self, at: At<NodeId>, into: &mut Values) {
        let (module, node) = (at.0 as usize, at.1 as usize);
        if self.known[module].is_empty() {
            self.known[module] = vec![OPEN; self.module(at.0).nodes.len()];
        }
        if self.known[module][node] == OPEN {
            self.known[module][node] = Span::default();
            self.known[module][node] = self.keep(|resolver, values| resolver.evaluate(at, values));
        }
        into.add_all(&self.values[self.known[module][node].range()]);
    }

    /// Stores the values that `find` finds.
    fn keep(&mut self, find: impl FnOnce(&mut Self, &mut Values)) -> Span {
        let mut values = Values::default();
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            values.add(Value::Unknown)
        } else {
            find(self, &mut values)
        }
        self.depth -= 1;
        // Most expressions are what the one before was: unknown.
        if !self.values.ends_with(&values) {
            self.values.extend_from_slice(&values);
        }
        Span::new(self.values.len() - values.len(), self.values.len())
    }

    fn evaluate(&mut self, at: At<NodeId>, values: &mut Values) {
        let (id, module) = (at.0, self.module(at.0));
        match module.node(at.1).expr {
            Expr::Unknown => values.add(Value::Unknown),
            Expr::Nothing => values.add(Value::Nothing),
            Expr::Text(span) => values.add(Value::Text(At(id, span))),
            Expr::Prefix(start) => self.values(At(id, start)).iter().for_each(|value| {
                values.add(match *value {
                    Value::Text(text) | Value::Prefix(text) => Value::Prefix(text),
                    _ => Value::Unknown,
                });
            }),
            Expr::Global(name) => self.global(id, module.names.text(name), values),
            Expr::Read(_, value) => self.add_values(At(id, value), values),
            Expr::Import(name) => self.import(id, module.names.text(name), values),
            Expr::Member(object, name) => {
                let object = self.values(At(id, object));
                self.add_members(&object, module.names.text(name), values);
                if values.is_empty() && !object.is_empty() {
                    values.add(Value::Unknown);
                }
            }
            Expr::Index(object, key) => self.index(id, object, key, values),
            Expr::Item(over) => {
                self.values(At(id, over)).iter().for_each(|over| self.items(*over, values))
            }
            Expr::Call(index) => self.result(at, module.calls[index as usize], values),
            Expr::Any(entries) => {
                module
                    .entries(entries)
                    .iter()
                    .for_each(|entry| self.add_values(At(id, entry.value), values));
            }
            Expr::Collection(_) => values.add(Value::Collection(at)),
            Expr::Function(scope) => values.add(Value::Function(At(id, scope))),
            Expr::Returned(scope) => values.add_all(&self.sources(At(id, scope))),
            Expr::Class(scope) => values.add(Value::Class(At(id, scope))),
            Expr::This(scope) => values.add(Value::Instance(At(id, scope))),
            Expr::Super(scope) => self.instances(At(id, scope), values),
            Expr::Typed(named) => {
                self.values(At(id, named)).iter().for_each(|own| values.add(self.instance(*own)))
            }
            Expr::Parameter(typed) => {
                self.add_values(At(id, typed), values);
                for &argument in self.program.passed.get(&at).into_iter().flatten() {
                    // Only objects: a caller that was not seen may pass any other text or function.
                    let is_object = |own: &&Value| {
                        matches!(own, Value::Library(_) | Value::Module(_) | Value::Instance(_))
                    };
                    self.values(argument).iter().filter(is_object).for_each(|own| values.add(*own));
                }
            }
        }
    }

    /// What a function returns, a class inherits or a module passes on.
    pub fn sources(&mut self, At(module, scope): At<ScopeId>) -> Values {
        let mut values = Values::default();
        for &source in &self.module(module).scope(scope).sources {
            self.add_values(At(module, source), &mut values);
        }
        values
    }

    /// An instance of each of a class's bases.
    fn instances(&mut self, class: At<ScopeId>, values: &mut Values) {
        self.sources(class).iter().for_each(|base| values.add(self.instance(*base)));
    }

    fn instance(&mut self, of: Value) -> Value {
        match of {
            Value::Class(class) => Value::Instance(class),
            Value::Collection(_) => of,
            Value::Library(id) => self.library.extend(id, ["()", ""]),
            _ => Value::Unknown,
        }
    }
}
