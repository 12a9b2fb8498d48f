//! Which functions run only behind the gate.
//!
//! Functions, collections and frameworks' bundles are the points of a graph, with an edge wherever
//! one names another. A function is gated if the gate reaches it, and nothing else does.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{
    CallNode, EXPORTS, Expr, Key, Language, Module, NodeId, Role, ScopeId, ScopeKind,
};
use crate::resolve::{At, ModuleId, Resolver, Value};
use crate::table::Meaning;

/// The keywords under which frameworks take tools, or what holds tools.
const TOOL_KEYWORDS: &str =
    "tools toolsets mcp_servers handoffs func function coroutine handler on_invoke_tool";

/// An edge that repeats one of the last few is not stored again.
const RECENT_EDGES: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Point<'m> {
    Gate,
    Value(Value),
    /// Every method of this name: what a receiver that is not known may run.
    Methods(&'m str),
}

fn function<'m>(at: At<ScopeId>) -> Point<'m> {
    Point::Value(Value::Function(at))
}

/// The part of the graph that one share of the modules makes.
#[derive(Default)]
pub struct Part<'m> {
    edges: FxHashMap<Point<'m>, Vec<Point<'m>>>,
    /// Whoever names one of these gets it with the gate in front.
    sealed: FxHashSet<Point<'m>>,
    /// The calls that give something to the gate.
    gating_calls: Vec<At<NodeId>>,
}

struct Graph<'r, 'm> {
    resolver: &'r mut Resolver<'m>,
    part: Part<'m>,
    /// Where a node's value goes, if not to the function that it is in; `None` for nowhere.
    holders: FxHashMap<At<NodeId>, Option<Point<'m>>>,
}

impl<'m> Part<'m> {
    pub fn find(resolver: &mut Resolver<'m>) -> Self {
        let mut graph = Graph { resolver, part: Self::default(), holders: FxHashMap::default() };
        for (module, id) in graph.resolver.modules() {
            let nodes = (0..module.nodes.len() as NodeId).map(|node| At(id, node));
            graph.holders.clear();
            nodes.clone().for_each(|at| graph.find_holders(module, at));
            graph.definitions(module, id);
            nodes.for_each(|at| graph.mention(module, at));
        }
        graph.part
    }
}

/// Every point that the edges lead to from `open`, short of `barred`.
fn reach<'m>(
    parts: &[Part<'m>],
    mut open: Vec<Point<'m>>,
    barred: &FxHashSet<Point<'m>>,
) -> FxHashSet<Point<'m>> {
    let mut reached: FxHashSet<_> = open.iter().copied().collect();
    while let Some(point) = open.pop() {
        let next = parts.iter().filter_map(|part| part.edges.get(&point)).flatten();
        open.extend(next.filter(|own| !barred.contains(own) && reached.insert(**own)));
    }
    reached
}

/// What is behind the gate.
pub struct Gated {
    functions: FxHashSet<At<ScopeId>>,
    calls: FxHashSet<At<NodeId>>,
}

impl Gated {
    pub fn new(parts: &[Part<'_>]) -> Self {
        let sealed: FxHashSet<_> = parts.iter().flat_map(|part| &part.sealed).copied().collect();
        let behind = reach(
            parts,
            sealed.iter().copied().chain([Point::Gate]).collect(),
            &FxHashSet::default(),
        );
        let is_outside = |own: &Point<'_>| {
            matches!(own, Point::Value(Value::Function(_))) && !behind.contains(own)
        };
        let outside = parts.iter().flat_map(|part| part.edges.keys()).copied().filter(is_outside);
        let exposed = reach(parts, outside.collect(), &sealed);
        let functions = behind.difference(&exposed).filter_map(|point| match point {
            Point::Value(Value::Function(function)) => Some(*function),
            _ => None,
        });
        let calls = parts.iter().flat_map(|part| &part.gating_calls).copied().collect();
        Self { functions: functions.collect(), calls }
    }

    /// Whether the effect at a call's node is gated. `gate.tool(os.remove)` is.
    pub fn holds(&self, module: &Module, at: At<NodeId>) -> bool {
        self.calls.contains(&at) || self.functions.contains(&owner(module, at))
    }
}

fn owner(module: &Module, at: At<NodeId>) -> At<ScopeId> {
    At(at.0, module.scope(module.node(at.1).scope).owner)
}

impl<'m> Graph<'_, 'm> {
    fn edge(&mut self, from: Point<'m>, to: Point<'m>) {
        let known = self.part.edges.entry(from).or_default();
        if !known.iter().rev().take(RECENT_EDGES).any(|own| *own == to) {
            known.push(to);
        }
    }

    /// Whether the node is `gate.tool` or the like, with or without its settings.
    fn is_gate(&mut self, id: ModuleId, node: NodeId) -> bool {
        let module = self.resolver.module(id);
        let node = module
            .call(node)
            .filter(|own| module.last_word(own.callee) == Some("tool"))
            .map_or(node, |own| own.callee);
        let values = self.resolver.values(At(id, node));
        if self.resolver.means(&values, Meaning::Gates) {
            return true;
        }
        // A gate that was made outside the scanned files is known by its name.
        let Expr::Member(object, name) = module.node(node).expr else { return false };
        let is_named_gate = |word: &str| {
            word == "gate" || word == "GATE" || word.ends_with("_gate") || word.ends_with("Gate")
        };
        module.names.text(name) == "tool"
            && module.last_word(object).is_some_and(is_named_gate)
            && values.iter().all(|own| matches!(own, Value::Unknown | Value::Foreign))
    }

    fn find_holders(&mut self, module: &'m Module, at: At<NodeId>) {
        for entry in self.resolver.entries(at).iter().filter(|own| may_run(module, own.value)) {
            self.holders.insert(At(at.0, entry.value), Some(Point::Value(Value::Collection(at))));
        }
        let Some(call) = module.call(at.1) else { return };
        let callees = self.resolver.callees(at.0, call);
        // What `gate.tool(f)` returns is not the gate.
        let is_gated_function =
            module.call(call.callee).is_some() && callees.contains(&Value::Made);
        if !is_gated_function && self.is_gate(at.0, call.callee) {
            self.part.gating_calls.push(at);
            self.hand_to_gate(module, at.0, call);
        } else if self.resolver.means(&callees, Meaning::Carries)
            || callees.iter().any(|own| matches!(own, Value::Bundle(_)))
        {
            self.bundle(module, at, call);
        } else if let Some(row) = self.resolver.library.row(&callees, Meaning::Passes) {
            self.holders.extend(self.resolver.passed_on(at.0, call, row).map(|own| (own, None)));
        }
    }

    fn hand_to_gate(&mut self, module: &Module, id: ModuleId, call: CallNode) {
        for argument in module.entries(call.arguments) {
            self.holders.insert(At(id, argument.value), Some(Point::Gate));
            // An agent is changed in place.
            let values = self.resolver.values(At(id, argument.value));
            let is_agent = module.last_word(call.callee) != Some("tool")
                && module.language == Language::Python;
            let agents = values.iter().filter(|own| is_agent && matches!(own, Value::Bundle(_)));
            self.part.sealed.extend(agents.map(|own| Point::Value(*own)));
            // As in `gate.tool(with_retries(refund))`.
            for inner in
                module.call(argument.value).map_or(&[][..], |own| module.entries(own.arguments))
            {
                self.holders.entry(At(id, inner.value)).or_insert(Some(Point::Gate));
            }
        }
    }

    fn bundle(&mut self, module: &Module, at: At<NodeId>, call: CallNode) {
        let bundle = Point::Value(Value::Bundle(at));
        for argument in module.entries(call.arguments) {
            let argument_at = At(at.0, argument.value);
            let takes_tools =
                |name| TOOL_KEYWORDS.split(' ').any(|own| own == module.names.text(name));
            if !matches!(argument.key, Key::Named(name) if !takes_tools(name)) {
                self.holders.insert(argument_at, Some(bundle));
            }
            let mut values = self.resolver.values(argument_at);
            for &value in values.clone().iter() {
                self.resolver.items(value, &mut values);
            }
            if self.resolver.means(&values, Meaning::Adapter) {
                self.part.sealed.insert(bundle);
            }
        }
    }

    /// Edges for what runs a function without naming it: decorators, classes and inheritance.
    fn definitions(&mut self, module: &'m Module, id: ModuleId) {
        for (scope, own) in module.scopes.iter().zip(0..).skip(1) {
            if scope.kind == ScopeKind::Class {
                let bases = self.resolver.sources(At(id, own));
                for base in bases.iter().filter(|base| matches!(base, Value::Class(_))) {
                    self.edge(Point::Value(Value::Class(At(id, own))), Point::Value(*base));
                }
            }
            if scope.kind != ScopeKind::Function {
                continue;
            }
            let point = function(At(id, own));
            let outside = function(At(id, module.scope(scope.parent).owner));
            scope
                .decorators
                .iter()
                .for_each(|&decorator| self.decorator(At(id, decorator), point, outside));
            let Some(name) = scope.name.map(|name| module.names.text(name)) else { continue };
            let is_method = module.scope(scope.parent).kind == ScopeKind::Class;
            if is_method
                && (name == "constructor" || name.starts_with("__") && name.ends_with("__"))
            {
                self.edge(Point::Value(Value::Class(At(id, scope.parent))), point);
            } else if is_method {
                self.edge(Point::Methods(name), point);
                self.overrides(At(id, scope.parent), name, point);
            }
        }
    }

    /// Whoever names the method that this one overrides may run this one.
    fn overrides(&mut self, class: At<ScopeId>, name: &'m str, method: Point<'m>) {
        let (bases, mut overridden) = (self.resolver.sources(class), Default::default());
        self.resolver.add_members(&bases, name, &mut overridden);
        for value in overridden.iter().filter(|own| matches!(own, Value::Function(_))) {
            self.edge(Point::Value(*value), method);
        }
    }

    fn decorator(&mut self, at: At<NodeId>, decorated: Point<'m>, outside: Point<'m>) {
        if self.is_gate(at.0, at.1) {
            self.part.sealed.insert(decorated);
            return;
        }
        let module = self.resolver.module(at.0);
        let named = module.call(at.1).map_or(at.1, |call| call.callee);
        if let Expr::Member(object, name) = module.node(named).expr
            && matches!(module.names.text(name), "tool" | "tool_plain")
            && let Some(&agent) = self
                .resolver
                .values(At(at.0, object))
                .iter()
                .find(|own| matches!(own, Value::Bundle(_)))
        {
            return self.edge(Point::Value(agent), decorated);
        }
        let values = self.resolver.values(At(at.0, named));
        let mut wraps =
            [Meaning::Wraps, Meaning::Carries].iter().any(|own| self.resolver.means(&values, *own));
        for &value in self.resolver.values(at).iter() {
            if let Value::Function(own) = value {
                wraps |=
                    self.resolver.sources(own).iter().any(|own| matches!(own, Value::Function(_)));
            }
        }
        // Any other decorator may register the function, as a route or a task.
        if !wraps {
            self.edge(outside, decorated);
        }
    }

    fn mention(&mut self, module: &'m Module, at: At<NodeId>) {
        let node = module.node(at.1);
        if !may_run(module, at.1) || node.role == Role::Named {
            return;
        }
        let here = function(owner(module, at));
        let Some(from) = self.holders.get(&at).copied().unwrap_or(Some(here)) else { return };
        let values = self.resolver.values(at);
        for &value in values.iter() {
            match value {
                Value::Function(_) | Value::Class(_) | Value::Bundle(_) => {
                    self.edge(from, Point::Value(value))
                }
                Value::Collection(_) if node.role == Role::Used => {
                    self.edge(from, Point::Value(value))
                }
                Value::Module(whole) if node.role == Role::Used => {
                    let exported = self.resolver.sources(At(whole, EXPORTS));
                    exported.iter().for_each(|own| self.edge(from, Point::Value(*own)));
                }
                _ => {}
            }
        }
        let Expr::Member(object, name) = node.expr else { return };
        if values.iter().any(|own| matches!(own, Value::Unknown | Value::Nothing)) {
            self.edge(from, Point::Methods(module.names.text(name)));
            // A collection's own method, such as `get`, may hand out any element.
            for &value in self.resolver.values(At(at.0, object)).iter() {
                if matches!(value, Value::Collection(_)) && values.contains(&Value::Nothing) {
                    self.edge(from, Point::Value(value));
                }
            }
        }
    }
}

/// Whether a node's value could be, or hold, a function.
fn may_run(module: &Module, node: NodeId) -> bool {
    !matches!(
        module.node(node).expr,
        Expr::Unknown
            | Expr::Nothing
            | Expr::Text(_)
            | Expr::Prefix(_)
            | Expr::This(_)
            | Expr::Import(_)
            | Expr::Parameter(_)
    )
}
