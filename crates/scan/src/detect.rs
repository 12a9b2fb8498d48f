//! Finds the calls that have a side effect, and those that cannot be seen through.

use crate::condition::{self, Answer};
use crate::finding::Kind;
use crate::model::{CallNode, Expr, Module, Node, NodeId, Scope, ScopeKind};
use crate::resolve::{At, ModuleId, Resolver, Value, Values};
use crate::table::{Meaning, Row};

/// One call of interest.
pub struct CallSite {
    pub at: At<NodeId>,
    pub call: CallNode,
    pub spelling: String,
    pub kind: Kind,
    pub certain: bool,
}

/// Every site, in the order of the modules and then of the source.
pub fn sites(resolver: &mut Resolver<'_>) -> Vec<CallSite> {
    let mut sites = Vec::new();
    for (module, at) in resolver.nodes() {
        let Some(call) = module.call(at.1) else { continue };
        let callees = resolver.callees(at.0, call);
        let found = effect(resolver, at.0, call, &callees)
            .or_else(|| effect_by_method(resolver, at.0, call, &callees))
            .or_else(|| effect_handed_over(resolver, at.0, call, &callees))
            .or_else(|| {
                Some((
                    blind_spot(resolver, at.0, call, &callees)?,
                    module.spelling(call.callee),
                    Answer::Maybe,
                ))
            });
        if let Some((kind, spelling, answer)) = found {
            sites.push(CallSite { at, call, spelling, kind, certain: answer == Answer::Yes });
        }
    }
    sites.sort_by_key(|site| {
        (site.at.0, site.call.span.start, std::cmp::Reverse(site.call.span.end))
    });
    // A statement that is built inside the call that runs it is one effect.
    sites.dedup_by(|inner, outer| {
        [inner.kind, outer.kind] == [Kind::Sql; 2]
            && inner.at.0 == outer.at.0
            && inner.call.span.end <= outer.call.span.end
    });
    sites
}

type Found = Option<(Kind, String, Answer)>;

fn strongest<'r>(
    resolver: &mut Resolver<'_>,
    id: ModuleId,
    call: CallNode,
    rows: impl IntoIterator<Item = &'r Row>,
) -> Option<(Kind, Answer)> {
    let each = rows.into_iter().filter_map(|row| match row.meaning {
        Meaning::Effect(kind) => Some((kind, condition::holds(resolver, id, call, row))),
        _ => None,
    });
    each.max_by_key(|(_, answer)| *answer).filter(|(_, answer)| *answer != Answer::No)
}

fn effect(resolver: &mut Resolver<'_>, id: ModuleId, call: CallNode, callees: &Values) -> Found {
    callees.iter().find_map(|callee| {
        let Value::Library(thing) = *callee else { return None };
        let rows = resolver.library.rows(thing).to_vec();
        let (kind, answer) = strongest(resolver, id, call, rows)?;
        Some((kind, resolver.library.spelling(thing).to_owned(), answer))
    })
}

/// A method whose name or argument gives it away, whatever its receiver is.
fn effect_by_method(
    resolver: &mut Resolver<'_>,
    id: ModuleId,
    call: CallNode,
    callees: &Values,
) -> Found {
    let module = resolver.module(id);
    let rows = resolver.table(id).rows_for_method(module.last_word(call.callee)?);
    let (kind, answer) = strongest(resolver, id, call, rows)?;
    let is_method = matches!(module.node(call.callee).expr, Expr::Member(..));
    // The project's own function is looked into instead.
    let is_own = is_own(callees) || kind != Kind::Sql && has_namesake(module, call);
    (answer == Answer::Yes && (kind == Kind::Sql || is_method && !is_own))
        .then(|| (kind, module.spelling(call.callee), answer))
}

fn is_own(callees: &Values) -> bool {
    callees.iter().any(|own| matches!(own, Value::Function(_) | Value::Class(_)))
}

/// Whether `node.unlink()` is more likely a method of the module's own `Node` than of a path.
fn has_namesake(module: &Module, call: CallNode) -> bool {
    let Node { expr: Expr::Member(_, name), scope, .. } = module.node(call.callee) else {
        return false;
    };
    let is_namesake =
        |own: &Scope| own.name == Some(name) && module.scope(own.parent).kind == ScopeKind::Class;
    // A wrapper has the name of what it wraps.
    module.scope(module.scope(scope).owner).name != Some(name)
        && module.scopes.iter().any(is_namesake)
}

/// As in `pool.submit(requests.post, url)`.
fn effect_handed_over(
    resolver: &mut Resolver<'_>,
    id: ModuleId,
    call: CallNode,
    callees: &Values,
) -> Found {
    if is_own(callees)
        || [Meaning::Passes, Meaning::Inspects, Meaning::Gets]
            .iter()
            .any(|own| resolver.means(callees, *own))
    {
        return None;
    }
    resolver.module(id).entries(call.arguments).iter().find_map(|argument| {
        let values = resolver.values(At(id, argument.value));
        let &[Value::Library(thing)] = &*values else { return None };
        resolver.library.rows(thing).iter().find_map(|row| match (row.meaning, row.condition) {
            (Meaning::Effect(kind), None) => {
                Some((kind, resolver.library.spelling(thing).to_owned(), Answer::Yes))
            }
            _ => None,
        })
    })
}

fn blind_spot(
    resolver: &mut Resolver<'_>,
    id: ModuleId,
    call: CallNode,
    callees: &Values,
) -> Option<Kind> {
    if resolver.means(callees, Meaning::Evaluates) {
        Some(Kind::Eval)
    } else if resolver.means(callees, Meaning::Imports) {
        let specifiers = resolver.values(resolver.argument(id, call, "0")?);
        let is_known = |own: &Value| resolver.text(*own).is_some_and(|(_, is_whole)| is_whole);
        (!specifiers.iter().all(is_known)).then_some(Kind::Import)
    } else {
        callees.contains(&Value::Dynamic).then_some(Kind::Dispatch)
    }
}
