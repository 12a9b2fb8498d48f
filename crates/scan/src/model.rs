//! The one small language that Python, JavaScript and TypeScript are lowered to.
//!
//! It keeps what gives a name its value and what is called, and forgets control flow.

use std::ops::Range;

use compact_str::CompactString;
use rustc_hash::FxHashMap;

/// An index into [`Module::nodes`].
pub type NodeId = u32;
/// An index into [`Module::scopes`].
pub type ScopeId = u32;
/// An index into a module's [`Names`].
pub type Name = u32;

/// Every module's node for a value that is not followed.
pub const UNKNOWN: NodeId = 0;
/// Every module's node for `None`, `null` and `undefined`.
pub const NOTHING: NodeId = 1;
/// The scope of a module's own statements.
pub const TOP: ScopeId = 0;
/// What a JavaScript module exports.
pub const EXPORTS: ScopeId = 1;
/// Stands in a text for a part that is computed.
pub const HOLE: char = '\0';

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Language {
    Python,
    /// JavaScript or TypeScript.
    Script,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Debug, Clone, Copy)]
pub enum Expr {
    Unknown,
    Nothing,
    /// A part of [`Module::texts`].
    Text(Span),
    /// Text that starts with this.
    Prefix(NodeId),
    /// A name that nothing in the module binds.
    Global(Name),
    /// A name, and what it holds at this place.
    Read(Name, NodeId),
    /// The module with this specifier.
    Import(Name),
    Member(NodeId, Name),
    Index(NodeId, NodeId),
    /// What iterating over this yields.
    Item(NodeId),
    /// An index into [`Module::calls`].
    Call(u32),
    /// Any one of these [`Module::entries`].
    Any(Span),
    /// A list or map of these [`Module::entries`].
    Collection(Span),
    Function(ScopeId),
    /// What a function returns.
    Returned(ScopeId),
    Class(ScopeId),
    This(ScopeId),
    Super(ScopeId),
    /// An instance of this type.
    Typed(NodeId),
    /// This, or what callers pass.
    Parameter(NodeId),
}

/// What naming a function or collection at a node means for who can run it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Role {
    /// It is called here, or handed to code that may call it.
    Used,
    /// Only one of its members is wanted.
    Receiver,
    /// It only gets another name, whose uses are seen in their turn.
    Named,
}

#[derive(Debug, Clone, Copy)]
pub struct Node {
    pub expr: Expr,
    pub scope: ScopeId,
    pub role: Role,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Key {
    Position,
    Named(Name),
    Spread,
}

/// An argument, or an element of a collection.
#[derive(Debug, Clone, Copy)]
pub struct Entry {
    pub key: Key,
    pub value: NodeId,
}

#[derive(Debug, Clone, Copy)]
pub struct CallNode {
    pub callee: NodeId,
    pub arguments: Span,
    /// Where it is in the source.
    pub span: Span,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum ScopeKind {
    Function,
    Class,
    Block,
}

#[derive(Debug)]
pub struct Scope {
    pub kind: ScopeKind,
    pub parent: ScopeId,
    /// The function whose running runs this scope's code: itself, for a function.
    pub owner: ScopeId,
    pub name: Option<Name>,
    /// A function's parameters, less `self`.
    pub parameters: Vec<Entry>,
    /// What a function returns or yields; a class's bases; what a module takes all names from.
    pub sources: Vec<NodeId>,
    pub decorators: Vec<NodeId>,
}

#[derive(Debug, Default)]
pub struct Names {
    texts: Vec<CompactString>,
    ids: FxHashMap<CompactString, Name>,
}

impl Names {
    pub fn intern(&mut self, text: &str) -> Name {
        self.find(text).unwrap_or_else(|| {
            let name = self.texts.len() as Name;
            self.texts.push(text.into());
            self.ids.insert(text.into(), name);
            name
        })
    }

    pub fn find(&self, text: &str) -> Option<Name> {
        self.ids.get(text).copied()
    }

    pub fn text(&self, name: Name) -> &str {
        &self.texts[name as usize]
    }
}

/// One source file.
#[derive(Debug)]
pub struct Module {
    /// Absolute.
    pub path: String,
    pub language: Language,
    pub names: Names,
    pub texts: String,
    pub nodes: Vec<Node>,
    pub entries: Vec<Entry>,
    pub calls: Vec<CallNode>,
    pub scopes: Vec<Scope>,
    /// The names of the module itself and of its classes.
    pub members: FxHashMap<(ScopeId, Name), NodeId>,
}

impl Module {
    pub fn node(&self, id: NodeId) -> Node {
        self.nodes[id as usize]
    }

    pub fn scope(&self, id: ScopeId) -> &Scope {
        &self.scopes[id as usize]
    }

    pub fn entries(&self, span: Span) -> &[Entry] {
        &self.entries[span.range()]
    }

    pub fn member(&self, scope: ScopeId, name: &str) -> Option<NodeId> {
        self.members.get(&(scope, self.names.find(name)?)).copied()
    }

    /// The call at a node, if it is one.
    pub fn call(&self, id: NodeId) -> Option<CallNode> {
        match self.node(id).expr {
            Expr::Call(index) => Some(self.calls[index as usize]),
            _ => None,
        }
    }

    /// The last word of a name or a chain of members.
    pub fn last_word(&self, id: NodeId) -> Option<&str> {
        match self.node(id).expr {
            Expr::Global(name) | Expr::Read(name, _) | Expr::Member(_, name) => {
                Some(self.names.text(name))
            }
            _ => None,
        }
    }

    /// A chain of names, members and calls as it is written, less arguments and layout.
    pub fn spelling(&self, mut id: NodeId) -> String {
        const MAX_PARTS: usize = 16;
        let mut parts = Vec::new();
        let first = loop {
            id = match self.node(id).expr {
                _ if parts.len() > MAX_PARTS => break "?",
                Expr::Member(object, name) => {
                    parts.extend([self.names.text(name), "."]);
                    object
                }
                Expr::Index(object, _) => {
                    parts.push("[]");
                    object
                }
                Expr::Call(index) => {
                    parts.push("()");
                    self.calls[index as usize].callee
                }
                Expr::Item(whole) => whole,
                Expr::This(_) => break "this",
                Expr::Super(_) => break "super",
                _ => break self.last_word(id).unwrap_or("?"),
            };
        };
        parts.push(first);
        parts.into_iter().rev().collect()
    }

    /// The named functions and classes around a scope, such as `Billing.refund`.
    pub fn qualified_name(&self, mut id: ScopeId) -> String {
        let mut parts = Vec::new();
        while id != TOP {
            parts.extend(self.scope(id).name.map(|name| self.names.text(name)));
            id = self.scope(id).parent;
        }
        parts.reverse();
        parts.join(".")
    }
}
