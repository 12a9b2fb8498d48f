//! Joins each name that a module reads to the values that it may hold.

use rustc_hash::FxHashMap;

use crate::model::{
    Entry, Expr, Key, Language, Module, Name, Node, NodeId, Role, ScopeId, ScopeKind, Span, TOP,
};

/// Where a binding goes.
#[derive(Debug, Clone, Copy)]
pub enum Destination {
    /// It declares the name in this scope.
    In(ScopeId),
    /// To whichever declaration is visible from this scope.
    SeenFrom(ScopeId),
    /// To a field of the object at this node.
    FieldOf(NodeId),
}

#[derive(Debug, Clone, Copy)]
pub struct Binding {
    pub place: Destination,
    pub name: Name,
    pub value: NodeId,
    /// Where it is written.
    pub scope: ScopeId,
    /// The nodes from `from` to `until` cannot run without this binding having run.
    pub from: NodeId,
    pub until: NodeId,
    /// Whether it is in a loop.
    pub repeats: bool,
}

struct Variable {
    scope: ScopeId,
    bindings: Vec<Binding>,
    fields: Vec<Entry>,
    /// Whether the order in the source is the order in which it is bound.
    orderly: bool,
    /// Any of its values.
    any: NodeId,
}

#[derive(Default)]
struct Variables {
    all: Vec<Variable>,
    declared: FxHashMap<(ScopeId, Name), usize>,
}

pub fn link(module: &mut Module, bindings: Vec<Binding>) {
    let mut variables = Variables::default();
    for binding in &bindings {
        if let Destination::In(scope) = binding.place {
            variables.declare(scope, binding.name);
        }
    }
    for binding in &bindings {
        let scope = match binding.place {
            Destination::In(scope) => scope,
            Destination::SeenFrom(scope) => variables
                .visible(module, scope, binding.name)
                .map_or(TOP, |own| variables.all[own].scope),
            Destination::FieldOf(_) => continue,
        };
        variables.bind(module, scope, binding);
    }
    for binding in &bindings {
        if let Destination::FieldOf(object) = binding.place {
            variables.bind_field(module, object, binding);
        }
    }
    let written = module.nodes.len();
    variables.all.iter_mut().for_each(|variable| variable.gather(module));
    for id in 0..written {
        let Node { expr: Expr::Global(name), scope, .. } = module.nodes[id] else { continue };
        if let Some(index) = variables.visible(module, scope, name) {
            let value = variables.all[index].value_at(module, id as NodeId);
            module.nodes[id].expr = Expr::Read(name, value);
        }
    }
    for (&(scope, name), &index) in &variables.declared {
        if scope == TOP || module.scope(scope).kind == ScopeKind::Class {
            module.members.insert((scope, name), variables.all[index].any);
        }
    }
}

impl Variables {
    fn declare(&mut self, scope: ScopeId, name: Name) -> usize {
        *self.declared.entry((scope, name)).or_insert_with(|| {
            let (bindings, fields) = Default::default();
            self.all.push(Variable { scope, bindings, fields, orderly: true, any: 0 });
            self.all.len() - 1
        })
    }

    fn visible(&self, module: &Module, from: ScopeId, name: Name) -> Option<usize> {
        let mut id = from;
        loop {
            let scope = module.scope(id);
            // Only a Python class's own body sees its members as plain names.
            let hidden = scope.kind == ScopeKind::Class
                && (id != from || module.language != Language::Python);
            match self.declared.get(&(id, name)) {
                Some(&index) if !hidden => return Some(index),
                _ if id == TOP => return None,
                _ => id = scope.parent,
            }
        }
    }

    fn bind(&mut self, module: &Module, scope: ScopeId, binding: &Binding) {
        let index = self.declare(scope, binding.name);
        let variable = &mut self.all[index];
        variable.orderly &=
            !binding.repeats && module.scope(binding.scope).owner == module.scope(scope).owner;
        variable.bindings.push(*binding);
    }

    fn bind_field(&mut self, module: &mut Module, object: NodeId, binding: &Binding) {
        let Node { expr, scope, .. } = module.node(object);
        let index = match expr {
            Expr::Global(name) => self.visible(module, scope, name),
            _ => None,
        };
        let first = index.and_then(|index| self.all[index].bindings.first());
        match (first.map_or(expr, |first| module.node(first.value).expr), index) {
            (Expr::This(class) | Expr::Class(class), _) => {
                module.nodes[binding.value as usize].role = Role::Named;
                self.bind(module, class, binding);
            }
            (_, Some(index)) => {
                self.all[index]
                    .fields
                    .push(Entry { key: Key::Named(binding.name), value: binding.value });
                self.all[index].orderly = false;
            }
            (_, None) => {}
        }
    }
}

impl Variable {
    fn gather(&mut self, module: &mut Module) {
        if let ([only], []) = (self.bindings.as_slice(), self.fields.as_slice()) {
            self.any = only.value;
            return;
        }
        let mut add = |wrap: fn(Span) -> Expr, entries: Vec<Entry>| {
            let start = module.entries.len();
            module.entries.extend(entries);
            let expr = wrap(Span::new(start, module.entries.len()));
            module.nodes.push(Node { expr, scope: self.scope, role: Role::Named });
            module.nodes.len() as NodeId - 1
        };
        let fields = std::mem::take(&mut self.fields);
        let fields = (!fields.is_empty()).then(|| add(Expr::Collection, fields));
        let values = self.bindings.iter().map(|binding| binding.value).chain(fields);
        self.any =
            add(Expr::Any, values.map(|value| Entry { key: Key::Position, value }).collect());
    }

    fn value_at(&self, module: &Module, read: NodeId) -> NodeId {
        let owner = |scope| module.scope(scope).owner;
        if !self.orderly || owner(module.node(read).scope) != owner(self.scope) {
            return self.any;
        }
        let earlier = &self.bindings[..self.bindings.partition_point(|own| own.from <= read)];
        earlier.last().filter(|last| read < last.until).map_or(self.any, |last| last.value)
    }
}
