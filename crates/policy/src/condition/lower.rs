//! From CEL's syntax tree to ours. What cannot be evaluated is refused here, at load.

use std::ops::RangeInclusive;

use cel::common::ast::{CallExpr, ComprehensionExpr, EntryExpr, Expr, IdedExpr, LiteralValue};
use cel::parser::PrattParser;

use super::{Function, Node, Quantifier, Regex, Variable};
use crate::load::problem::suggest;

const MAX_LENGTH: usize = 65_536;
const MAX_DEPTH: usize = 128;

const VARIABLES: [(&str, Variable); 10] = [
    ("tool", Variable::Tool),
    ("args", Variable::Args),
    ("result", Variable::Result),
    ("error", Variable::Error),
    ("actor", Variable::Actor),
    ("environment", Variable::Environment),
    ("run", Variable::Run),
    ("step", Variable::Step),
    ("effects", Variable::Effects),
    ("changes", Variable::Changes),
];

/// Each with its number of arguments, a method's receiver included.
const FUNCTIONS: [(&str, Function, RangeInclusive<usize>); 34] = [
    ("_&&_", Function::And, 2..=2),
    ("_||_", Function::Or, 2..=2),
    ("!_", Function::Not, 1..=1),
    ("_?_:_", Function::Choose, 3..=3),
    ("_==_", Function::Equal, 2..=2),
    ("_!=_", Function::NotEqual, 2..=2),
    ("_<_", Function::Less, 2..=2),
    ("_<=_", Function::AtMost, 2..=2),
    ("_>_", Function::Greater, 2..=2),
    ("_>=_", Function::AtLeast, 2..=2),
    ("@in", Function::In, 2..=2),
    ("_[_]", Function::Index, 2..=2),
    ("_+_", Function::Add, 2..=2),
    ("_-_", Function::Subtract, 2..=2),
    ("_*_", Function::Multiply, 2..=2),
    ("_/_", Function::Divide, 2..=2),
    ("_%_", Function::Remainder, 2..=2),
    ("-_", Function::Negate, 1..=1),
    ("size", Function::Size, 1..=1),
    ("contains", Function::Contains, 2..=2),
    ("startsWith", Function::StartsWith, 2..=2),
    ("endsWith", Function::EndsWith, 2..=2),
    ("lowerAscii", Function::Lower, 1..=1),
    ("upperAscii", Function::Upper, 1..=1),
    ("trim", Function::Trim, 1..=1),
    ("split", Function::Split, 2..=2),
    ("join", Function::Join, 1..=2),
    ("int", Function::Int, 1..=1),
    ("uint", Function::Int, 1..=1),
    ("double", Function::Double, 1..=1),
    ("string", Function::String, 1..=1),
    ("type", Function::Type, 1..=1),
    ("vouched", Function::Vouched, 1..=2),
    ("addresses", Function::Addresses, 1..=1),
];

pub(super) fn variable_name(variable: Variable) -> &'static str {
    VARIABLES.iter().find(|(_, own)| *own == variable).map_or("", |(name, _)| name)
}

pub(super) fn parse(text: &str) -> Result<Node, String> {
    if text.len() > MAX_LENGTH {
        return Err(format!("the expression is longer than {MAX_LENGTH} bytes"));
    }
    let parser = PrattParser::new().max_expression_node_count(4096);
    let tree = parser.parse(text).map_err(|errors| match errors.errors.first() {
        Some(error) => format!("{} (at character {} of the expression)", error.msg, error.pos.1),
        None => errors.to_string(),
    })?;
    Lowering::default().node(&tree)
}

#[derive(Default)]
struct Lowering<'a> {
    locals: Vec<&'a str>,
    depth: usize,
}

impl<'a> Lowering<'a> {
    fn node(&mut self, tree: &'a IdedExpr) -> Result<Node, String> {
        if self.depth == MAX_DEPTH {
            return Err(format!("the expression is nested more than {MAX_DEPTH} deep"));
        }
        self.depth += 1;
        let node = match &tree.expr {
            Expr::Literal(literal) => lower_literal(literal)?,
            Expr::Ident(name) => self.name(name)?,
            Expr::Select(select) => {
                let make = if select.test { Node::Has } else { Node::Field };
                make(Box::new(self.node(&select.operand)?), select.field.clone())
            }
            Expr::List(list) => Node::List(self.nodes(&list.elements)?),
            Expr::Map(map) => {
                let entries = map.entries.iter().map(|entry| match &entry.expr {
                    EntryExpr::MapEntry(pair) => {
                        Ok((self.node(&pair.key)?, self.node(&pair.value)?))
                    }
                    EntryExpr::StructField(_) => Err("messages are not supported".to_owned()),
                });
                Node::Map(entries.collect::<Result<_, _>>()?)
            }
            Expr::Call(call) => self.call(call)?,
            Expr::Comprehension(each) => self.each(each)?,
            Expr::Struct(_) | Expr::Unspecified => return Err("messages are not supported".into()),
        };
        self.depth -= 1;
        Ok(node)
    }

    fn nodes(
        &mut self,
        trees: impl IntoIterator<Item = &'a IdedExpr>,
    ) -> Result<Vec<Node>, String> {
        trees.into_iter().map(|tree| self.node(tree)).collect()
    }

    fn name(&self, name: &str) -> Result<Node, String> {
        if let Some(position) = self.locals.iter().rposition(|local| *local == name) {
            return Ok(Node::Local(position));
        }
        match (name, VARIABLES.iter().find(|(own, _)| *own == name)) {
            (_, Some((_, variable))) => Ok(Node::Variable(*variable)),
            ("int" | "uint" | "double", _) => Ok(Node::Text("number".into())),
            ("string" | "bool" | "list" | "map" | "null_type", _) => Ok(Node::Text(name.into())),
            _ => Err(match crate::closest(name, VARIABLES.map(|(name, _)| name)) {
                Some(meant) => format!("`{name}` is unknown; did you mean `{meant}`?"),
                None => format!("`{name}` is unknown; did you mean `args.{name}`, or \"{name}\"?"),
            }),
        }
    }

    fn call(&mut self, call: &'a CallExpr) -> Result<Node, String> {
        let name = call.func_name.as_str();
        let mut arguments = self.nodes(call.target.as_deref().into_iter().chain(&call.args))?;
        if name == "matches" {
            let (Some(Node::Text(text)), Some(subject), None) =
                (arguments.pop(), arguments.pop(), arguments.pop())
            else {
                return Err("`matches` takes one regular expression, in quotes".into());
            };
            regex_lite::Regex::new(&text).map_err(|error| format!("in `{text}`: {error}"))?;
            return Ok(Node::Matches(Box::new(subject), Regex { text, compiled: <_>::default() }));
        }
        let Some((_, function, count)) = FUNCTIONS.iter().find(|entry| entry.0 == name) else {
            let named = FUNCTIONS.iter().map(|entry| entry.0).filter(|n| !n.contains(['_', '@']));
            let macros = ["matches", "has", "all", "exists", "exists_one", "filter", "map"];
            return Err(format!("`{name}()` is unknown; {}", suggest(name, named.chain(macros))));
        };
        if !count.contains(&arguments.len()) {
            return Err(format!("`{name}()` has the wrong number of arguments"));
        }
        if let (Function::Vouched, Some(source)) = (function, arguments.get(1))
            && !matches!(source, Node::Text(text) if text == "prompt" || text == "tool")
        {
            return Err("the second argument of `vouched()` is \"prompt\" or \"tool\"".into());
        }
        Ok(Node::Call(*function, arguments))
    }

    /// The parser expands each macro into a fold. Its step shows which macro that was.
    fn each(&mut self, each: &'a ComprehensionExpr) -> Result<Node, String> {
        let list = Box::new(self.node(&each.iter_range)?);
        self.locals.push(&each.iter_var);
        let (guard, step) = match parts(&each.loop_step) {
            ("_?_:_", [guard, step, _]) => (Some(guard), parts(step)),
            step => (None, step),
        };
        let (quantifier, test, map) = match step {
            ("_&&_", [_, test]) => (Quantifier::All, Some(test), None),
            ("_||_", [_, test]) => (Quantifier::Exists, Some(test), None),
            ("_+_", [_, IdedExpr { expr: Expr::List(added), .. }]) => {
                (Quantifier::Collect, guard, added.elements.first())
            }
            ("_+_", _) => (Quantifier::ExistsOne, guard, None),
            _ => return Err("this macro is not supported".into()),
        };
        let test = Box::new(test.map_or(Ok(Node::Bool(true)), |test| self.node(test))?);
        let map = map.map(|map| self.node(map).map(Box::new)).transpose()?;
        self.locals.pop();
        Ok(Node::Each { quantifier, list, test, map })
    }
}

fn parts(tree: &IdedExpr) -> (&str, &[IdedExpr]) {
    match &tree.expr {
        Expr::Call(call) => (&call.func_name, &call.args),
        _ => ("", &[]),
    }
}

fn lower_literal(literal: &LiteralValue) -> Result<Node, String> {
    Ok(match literal {
        LiteralValue::Null => Node::Null,
        LiteralValue::Boolean(value) => Node::Bool(*value.inner()),
        LiteralValue::Int(value) => Node::Number((*value.inner()).into()),
        LiteralValue::UInt(value) => Node::Number((*value.inner()).into()),
        LiteralValue::Double(value) => {
            let number = serde_json::Number::from_f64(*value.inner()).ok_or("not a number")?;
            match crate::units::exact_decimal(&number) {
                Some(exact) => Node::Number(exact),
                None => Node::Extreme(*value.inner()),
            }
        }
        LiteralValue::String(value) => Node::Text(value.inner().to_owned()),
        LiteralValue::Bytes(_) => return Err("bytes are not supported".into()),
    })
}
