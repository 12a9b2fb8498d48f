//! What both languages' lowerings build a module with.

use rustc_hash::FxHashMap;

use super::link::{self, Binding, Destination};
use crate::model::{
    CallNode, Entry, Expr, Key, Language, Module, NOTHING, Name, Names, Node, NodeId, Role, Scope,
    ScopeId, ScopeKind, Span, TOP, UNKNOWN,
};

pub struct Builder {
    module: Module,
    /// The scope that is being lowered.
    pub scope: ScopeId,
    /// How many loops are open.
    pub loops: usize,
    bindings: Vec<Binding>,
    /// The bindings whose run of statements has not ended.
    holding: Vec<usize>,
    /// The entries of the calls and collections that are being lowered.
    pending: Vec<Entry>,
}

impl Builder {
    pub fn new(path: &str, language: Language) -> Self {
        let module = Module {
            path: path.to_owned(),
            language,
            names: Names::default(),
            texts: String::new(),
            nodes: Vec::new(),
            entries: Vec::new(),
            calls: Vec::new(),
            scopes: Vec::new(),
            members: FxHashMap::default(),
        };
        let (bindings, holding, pending) = Default::default();
        let mut builder = Self { module, scope: TOP, loops: 0, bindings, holding, pending };
        builder.new_scope(ScopeKind::Function);
        builder.new_scope(ScopeKind::Class);
        builder.add(Expr::Unknown);
        builder.add(Expr::Nothing);
        builder
    }

    pub fn finish(mut self) -> Module {
        link::link(&mut self.module, self.bindings);
        self.module
    }

    pub fn name(&mut self, text: &str) -> Name {
        self.module.names.intern(text)
    }

    pub fn add(&mut self, expr: Expr) -> NodeId {
        self.module.nodes.push(Node { expr, scope: self.scope, role: Role::Used });
        self.module.nodes.len() as NodeId - 1
    }

    pub fn expr(&self, id: NodeId) -> Expr {
        self.module.node(id).expr
    }

    pub fn last_word(&self, id: NodeId) -> Option<&str> {
        self.module.last_word(id)
    }

    pub fn set_role(&mut self, id: NodeId, role: Role) -> NodeId {
        self.module.nodes[id as usize].role = role;
        id
    }

    pub fn read(&mut self, name: &str) -> NodeId {
        let name = self.name(name);
        self.add(Expr::Global(name))
    }

    pub fn import(&mut self, specifier: &str) -> NodeId {
        let name = self.name(specifier);
        self.add(Expr::Import(name))
    }

    pub fn member(&mut self, object: NodeId, name: &str) -> NodeId {
        let name = self.name(name);
        self.set_role(object, Role::Receiver);
        self.add(Expr::Member(object, name))
    }

    pub fn index(&mut self, object: NodeId, key: NodeId) -> NodeId {
        self.add(Expr::Index(object, key))
    }

    /// Wraps `inner`, unless nothing is known of it.
    pub fn wrap(&mut self, wrap: fn(NodeId) -> Expr, inner: NodeId) -> NodeId {
        if inner <= NOTHING { UNKNOWN } else { self.add(wrap(inner)) }
    }

    /// An instance of the type at `named`. Naming a type runs nothing.
    pub fn typed(&mut self, named: NodeId) -> NodeId {
        self.set_role(named, Role::Named);
        self.wrap(Expr::Typed, named)
    }

    pub fn text<'t>(&mut self, parts: impl IntoIterator<Item = &'t str>) -> NodeId {
        let start = self.module.texts.len();
        self.module.texts.extend(parts);
        self.add(Expr::Text(Span::new(start, self.module.texts.len())))
    }

    /// Starts a list of entries, which [`Self::call`], [`Self::collection`] or [`Self::any`] ends.
    pub fn mark(&self) -> usize {
        self.pending.len()
    }

    pub fn entry(&mut self, key: Key, value: NodeId) {
        self.pending.push(Entry { key, value });
    }

    fn entries(&mut self, mark: usize) -> Span {
        let start = self.module.entries.len();
        self.module.entries.extend(self.pending.drain(mark..));
        Span::new(start, self.module.entries.len())
    }

    pub fn call(&mut self, callee: NodeId, mark: usize, span: Span) -> NodeId {
        let arguments = self.entries(mark);
        self.module.calls.push(CallNode { callee, arguments, span });
        self.add(Expr::Call(self.module.calls.len() as u32 - 1))
    }

    pub fn collection(&mut self, mark: usize) -> NodeId {
        let entries = self.entries(mark);
        self.add(Expr::Collection(entries))
    }

    pub fn any(&mut self, mark: usize) -> NodeId {
        let entries = self.entries(mark);
        for index in entries.range() {
            self.set_role(self.module.entries[index].value, Role::Named);
        }
        self.add(Expr::Any(entries))
    }

    pub fn either(&mut self, one: NodeId, other: NodeId) -> NodeId {
        if one == other {
            return one;
        }
        let mark = self.mark();
        self.entry(Key::Position, one);
        self.entry(Key::Position, other);
        self.any(mark)
    }

    pub fn new_scope(&mut self, kind: ScopeKind) -> ScopeId {
        let id = self.module.scopes.len() as ScopeId;
        let owner = if kind == ScopeKind::Function { id } else { self.owner() };
        let (parameters, sources, decorators) = Default::default();
        let parent = self.scope;
        self.module.scopes.push(Scope {
            kind,
            parent,
            owner,
            name: None,
            parameters,
            sources,
            decorators,
        });
        id
    }

    pub fn enter(&mut self, kind: ScopeKind) -> ScopeId {
        self.scope = self.new_scope(kind);
        self.scope
    }

    pub fn leave(&mut self) {
        self.scope = self.module.scope(self.scope).parent;
    }

    /// The function that is being lowered.
    pub fn owner(&self) -> ScopeId {
        self.module.scope(self.scope).owner
    }

    pub fn scope_mut(&mut self, id: ScopeId) -> &mut Scope {
        &mut self.module.scopes[id as usize]
    }

    /// Adds to what a function returns, a class inherits or a module passes on.
    pub fn add_source(&mut self, scope: ScopeId, value: NodeId) {
        self.set_role(value, Role::Named);
        self.scope_mut(scope).sources.push(value);
    }

    pub fn decorate(&mut self, function: ScopeId, decorators: Vec<NodeId>) {
        self.scope_mut(function).decorators = decorators;
    }

    /// Gives the open function its next parameter, and returns the parameter's value.
    pub fn parameter(&mut self, name: &str, typed: NodeId, default: Option<NodeId>) -> NodeId {
        let (key, value) = (Key::Named(self.name(name)), self.add(Expr::Parameter(typed)));
        self.scope_mut(self.scope).parameters.push(Entry { key, value });
        default.map_or(value, |default| self.either(value, default))
    }

    /// A function that runs when the member that holds it is read.
    pub fn getter(&mut self, function: NodeId) -> NodeId {
        let Expr::Function(scope) = self.expr(function) else { return function };
        let returned = self.add(Expr::Returned(scope));
        self.either(function, returned)
    }

    /// Names a function or class after what first holds it.
    pub fn christen(&mut self, value: NodeId, name: Name) {
        if let Expr::Function(scope) | Expr::Class(scope) = self.expr(value) {
            self.scope_mut(scope).name.get_or_insert(name);
        }
    }

    /// Binds a name. If `surely`, it holds `value` alone until the open run of statements ends.
    pub fn bind(&mut self, place: Destination, name: &str, value: NodeId, surely: bool) {
        let name = self.name(name);
        self.christen(value, name);
        // A foreign object may call what is stored in it.
        if !matches!(place, Destination::FieldOf(_)) {
            self.set_role(value, Role::Named);
        }
        if surely {
            self.holding.push(self.bindings.len());
        }
        let (from, until) =
            (self.module.nodes.len() as NodeId, if surely { NodeId::MAX } else { 0 });
        let (scope, repeats) = (self.scope, self.loops > 0);
        self.bindings.push(Binding { place, name, value, scope, from, until, repeats });
    }

    /// Starts a run of statements, which [`Self::end_run`] ends.
    pub fn start_run(&self) -> usize {
        self.holding.len()
    }

    pub fn end_run(&mut self, start: usize) {
        for index in self.holding.drain(start..) {
            self.bindings[index].until = self.module.nodes.len() as NodeId;
        }
    }
}
