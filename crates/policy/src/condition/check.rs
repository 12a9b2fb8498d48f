//! Finds, at load, the expressions that can never work: unknown fields and mismatched types.

use serde_json::Value as Json;

use super::{Expression, Function, Node, Variable};
use crate::Seam;
use crate::load::problem::suggest;

const RUN_FIELDS: [(&str, Type); 6] = [
    ("id", Type::Text),
    ("labels", Type::List),
    ("step", Type::Number),
    ("actions", Type::Number),
    ("refusals", Type::Number),
    ("cost", Type::Number),
];
const ACTOR_FIELDS: [(&str, Type); 3] =
    [("name", Type::Text), ("roles", Type::List), ("scopes", Type::List)];

/// What is known about where an expression will be evaluated.
pub(crate) struct Setting<'a> {
    pub seam: Seam,
    /// The closed schema of the tool's arguments.
    pub schema: Option<&'a Json>,
    /// Every role that the policy gives an actor.
    pub roles: &'a [&'a str],
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Type {
    Bool,
    Number,
    Text,
    List,
    Map,
}

impl Type {
    fn name(self) -> &'static str {
        match self {
            Self::Bool => "true or false",
            Self::Number => "a number",
            Self::Text => "text",
            Self::List => "a list",
            Self::Map => "a map",
        }
    }
}

impl Expression {
    pub(crate) fn check(&self, setting: &Setting<'_>) -> Result<(), String> {
        let mut outcome = Ok(());
        self.root.visit(&mut |node| {
            if outcome.is_ok() {
                outcome = setting.check(node);
            }
            outcome.is_ok()
        });
        outcome
    }

    pub(crate) fn check_condition(&self, setting: &Setting<'_>) -> Result<(), String> {
        self.check_type(setting, Type::Bool)
    }

    pub(crate) fn check_amount(&self, setting: &Setting<'_>) -> Result<(), String> {
        self.check_type(setting, Type::Number)
    }

    fn check_type(&self, setting: &Setting<'_>, wanted: Type) -> Result<(), String> {
        self.check(setting)?;
        match setting.type_of(&self.root) {
            Some(own) if own != wanted => {
                Err(format!("`{}` is {}, not {}", self.text, own.name(), wanted.name()))
            }
            _ => Ok(()),
        }
    }

    /// The labels that it looks for in `run.labels`.
    pub(crate) fn labels(&self) -> Vec<&str> {
        let mut labels = Vec::new();
        self.root.visit(&mut |node| {
            labels.extend(sought(node, "run.labels"));
            true
        });
        labels
    }
}

/// The text that `node` looks for in the list at `path`.
fn sought<'a>(node: &'a Node, path: &str) -> Option<&'a str> {
    let Node::Call(Function::In, sides) = node else { return None };
    match sides.as_slice() {
        [Node::Text(text), list] if list.path().as_deref() == Some(path) => Some(text),
        _ => None,
    }
}

impl Setting<'_> {
    fn check(&self, node: &Node) -> Result<(), String> {
        if let Some(role) = sought(node, "actor.roles").filter(|role| !self.roles.contains(role)) {
            let help = suggest(role, self.roles.iter().copied());
            return Err(format!("no actor has the role `{role}`; {help}"));
        }
        match node {
            Node::Variable(Variable::Result | Variable::Error)
                if self.seam == Seam::BeforeAction =>
            {
                Err("there is no result before an action; add `at: after_action`".into())
            }
            Node::Variable(Variable::Changes) if self.seam != Seam::AfterAction => {
                Err("`changes` is known only with `at: after_action`".into())
            }
            Node::Variable(Variable::Step) if self.seam != Seam::StepEnd => {
                Err("`step` is known only with `at: step_end`".into())
            }
            Node::Field(parent, name) | Node::Has(parent, name) => self.check_field(parent, name),
            Node::Call(function, sides) => match (function, sides.as_slice()) {
                (Function::Index, [parent, Node::Text(name)]) => self.check_field(parent, name),
                (Function::In, [value, Node::List(items)]) => match items.first() {
                    Some(first) if items.iter().all(|i| self.type_of(i) == self.type_of(first)) => {
                        items.iter().try_for_each(|item| self.check_comparison(value, item))
                    }
                    _ => Ok(()),
                },
                (Function::Equal | Function::NotEqual, [left, right]) => {
                    self.check_comparison(left, right)?;
                    self.check_comparison(right, left)
                }
                (
                    Function::Less | Function::AtMost | Function::Greater | Function::AtLeast,
                    [left, right],
                ) => self.check_types(left, right),
                _ => Ok(()),
            },
            _ => Ok(()),
        }
    }

    fn check_field(&self, parent: &Node, name: &str) -> Result<(), String> {
        let known: Vec<&str> = match parent {
            Node::Variable(Variable::Run) => RUN_FIELDS.map(|field| field.0).into(),
            Node::Variable(Variable::Actor) => ACTOR_FIELDS.map(|field| field.0).into(),
            Node::Variable(Variable::Step) => vec!["actions"],
            _ => match (self.type_of(parent), self.schema_of(parent)) {
                (Some(Type::Map), Some(schema))
                    if schema["additionalProperties"] == false
                        && schema["patternProperties"].is_null() =>
                {
                    let properties = schema["properties"].as_object().into_iter().flatten();
                    properties.map(|(name, _)| name.as_str()).collect()
                }
                (Some(Type::Map) | None, _) => return Ok(()),
                (Some(other), _) => {
                    return Err(format!("{} is {}, with no `{name}`", named(parent), other.name()));
                }
            },
        };
        if known.contains(&name) {
            return Ok(());
        }
        let parent = parent.path().unwrap_or_default();
        Err(format!("`{parent}.{name}` does not exist; {}", suggest(name, known)))
    }

    fn check_comparison(&self, value: &Node, literal: &Node) -> Result<(), String> {
        self.check_types(value, literal)?;
        let choices = self.schema_of(value).and_then(|schema| schema["enum"].as_array());
        match (choices, literal) {
            (Some(choices), Node::Text(text)) if !choices.iter().any(|choice| choice == text) => {
                let help = suggest(text, choices.iter().filter_map(Json::as_str));
                Err(format!("{} is never \"{text}\"; {help}", named(value)))
            }
            _ => Ok(()),
        }
    }

    fn check_types(&self, left: &Node, right: &Node) -> Result<(), String> {
        match self.type_of(left).zip(self.type_of(right)) {
            Some((own, other)) if own != other => Err(format!(
                "{} is {}, and is compared with {}",
                named(left),
                own.name(),
                other.name()
            )),
            _ => Ok(()),
        }
    }

    fn schema_of(&self, node: &Node) -> Option<&Json> {
        match node {
            Node::Variable(Variable::Args) => self.schema,
            Node::Field(parent, name) => self.schema_of(parent)?.get("properties")?.get(name),
            _ => None,
        }
    }

    fn type_of(&self, node: &Node) -> Option<Type> {
        let listed = |fields: &[(&str, Type)], name: &str| {
            fields.iter().find(|field| field.0 == name).map(|field| field.1)
        };
        match node {
            Node::Bool(_) | Node::Has(..) | Node::Matches(..) => Some(Type::Bool),
            Node::Number(_) | Node::Extreme(_) => Some(Type::Number),
            Node::Text(_) | Node::Variable(Variable::Tool | Variable::Environment) => {
                Some(Type::Text)
            }
            Node::List(_) | Node::Variable(Variable::Effects | Variable::Changes) => {
                Some(Type::List)
            }
            Node::Map(_) | Node::Variable(Variable::Args | Variable::Actor | Variable::Run) => {
                Some(Type::Map)
            }
            Node::Call(Function::Size | Function::Int | Function::Double, _) => Some(Type::Number),
            Node::Field(parent, name) => match **parent {
                Node::Variable(Variable::Run) => listed(&RUN_FIELDS, name),
                Node::Variable(Variable::Actor) => listed(&ACTOR_FIELDS, name),
                _ => match self.schema_of(node)?["type"].as_str()? {
                    "boolean" => Some(Type::Bool),
                    "number" | "integer" => Some(Type::Number),
                    "string" => Some(Type::Text),
                    "array" => Some(Type::List),
                    "object" => Some(Type::Map),
                    _ => None,
                },
            },
            _ => None,
        }
    }
}

fn named(node: &Node) -> String {
    node.path().map_or("a value".into(), |path| format!("`{path}`"))
}
