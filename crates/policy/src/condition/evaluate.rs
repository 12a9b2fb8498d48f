//! Walks an expression over an action.

use std::cell::OnceCell;
use std::rc::Rc;

use serde_json::Value as Json;

use super::{Function, Node, Quantifier, Value, Variable, functions};
use crate::layer::Actor;
use crate::{Action, Fault, Voucher};

/// How many turns of its macros one evaluation may take.
const MAX_TURNS: usize = 2_000_000;

/// What an expression's variables stand for.
pub(crate) struct Scope<'a> {
    action: &'a Action<'a>,
    actor: Option<&'a Actor>,
    effects: OnceCell<Json>,
}

impl<'a> Scope<'a> {
    pub(crate) fn new(action: &'a Action<'a>, actor: Option<&'a Actor>) -> Self {
        Self { action, actor, effects: OnceCell::new() }
    }

    fn variable(&'a self, variable: Variable) -> Result<Value<'a>, Failure> {
        let action = self.action;
        let json = |json: Option<&'a Json>| Ok(json.map_or(Ok(Value::Null), Value::from_json)?);
        match variable {
            Variable::Tool => Ok(Value::text(action.tool)),
            Variable::Environment => Ok(Value::text(action.environment.unwrap_or_default())),
            Variable::Args => json(Some(action.args)),
            Variable::Result => json(action.result),
            Variable::Error => json(action.error),
            Variable::Changes if action.changes.is_none() => Ok(Value::List(<_>::default())),
            Variable::Changes => json(action.changes),
            Variable::Step => json(action.step),
            Variable::Run => json(Some(action.history.run().map_err(Failure::Fault)?)),
            Variable::Effects => json(Some(self.effects.get_or_init(|| effects(action)))),
            Variable::Actor => {
                let list = |names: Option<&'a Vec<String>>| {
                    Value::List(names.into_iter().flatten().map(|name| Value::text(name)).collect())
                };
                Ok(Value::Map(Rc::new([
                    ("name".into(), Value::text(action.actor.unwrap_or_default())),
                    ("roles".into(), list(self.actor.map(|actor| &actor.roles))),
                    ("scopes".into(), list(self.actor.map(|actor| &actor.scopes))),
                ])))
            }
        }
    }
}

/// Every effect has every field, so that a condition need not ask for the kind first.
fn effects(action: &Action<'_>) -> Json {
    let effects = action.effects.iter().map(|effect| {
        let mut shown = serde_json::json!({
            "path": "", "host": "", "program": "", "subcommand": [], "flags": [], "operands": [],
        });
        if let (Some(fields), Json::Object(own)) = (shown.as_object_mut(), effect_json(effect)) {
            fields.extend(own);
        }
        shown
    });
    effects.collect()
}

fn effect_json(effect: &seamgate_effects::Effect) -> Json {
    let mut json = serde_json::json!(effect);
    if let seamgate_effects::Kind::Run(run) = &effect.kind {
        json["flags"] = run.invocation.flags.iter().map(|flag| flag.name.as_str()).collect();
        json["operands"] = run.invocation.operands.iter().map(|own| own.text.as_str()).collect();
    }
    json
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error("`{0}` is missing")]
    Missing(String),
    #[error("{0}")]
    Invalid(String),
    #[error(transparent)]
    Fault(Fault),
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Self::Invalid(message)
    }
}

pub(super) fn evaluate<'a>(node: &'a Node, scope: &'a Scope<'a>) -> Result<Value<'a>, Failure> {
    Evaluation { scope, locals: Vec::new(), turns: 0 }.value(node)
}

struct Evaluation<'a> {
    scope: &'a Scope<'a>,
    locals: Vec<Value<'a>>,
    turns: usize,
}

impl<'a> Evaluation<'a> {
    fn value(&mut self, node: &'a Node) -> Result<Value<'a>, Failure> {
        Ok(match node {
            Node::Null => Value::Null,
            Node::Bool(value) => Value::Bool(*value),
            Node::Number(number) => Value::Number(*number),
            Node::Extreme(double) => Value::Extreme(*double),
            Node::Text(text) => Value::text(text),
            Node::List(items) => {
                Value::List(items.iter().map(|item| self.value(item)).collect::<Result<_, _>>()?)
            }
            Node::Map(entries) => {
                let entries = entries.iter().map(|(key, value)| match self.value(key)? {
                    Value::Text(key) => Ok((key, self.value(value)?)),
                    other => Err(Failure::Invalid(format!("{} is no key", other.described()))),
                });
                Value::Map(entries.collect::<Result<_, _>>()?)
            }
            Node::Variable(variable) => self.scope.variable(*variable)?,
            Node::Local(position) => self.locals.get(*position).cloned().unwrap_or(Value::Null),
            Node::Field(parent, name) => (self.value(parent)?.field(name)?)
                .ok_or_else(|| Failure::Missing(node.path().unwrap_or_else(|| name.clone())))?,
            Node::Has(parent, name) => match self.value(parent) {
                Err(Failure::Missing(_)) => Value::Bool(false),
                parent => Value::Bool(parent?.field(name)?.is_some()),
            },
            Node::Matches(subject, regex) => {
                let compiled = regex.compiled.get_or_init(|| regex_lite::Regex::new(&regex.text));
                let compiled = compiled.as_ref().map_err(ToString::to_string)?;
                Value::Bool(compiled.is_match(functions::text(&self.value(subject)?)?))
            }
            Node::Each { quantifier, list, test, map } => {
                let items = self.value(list)?.items()?;
                self.each(*quantifier, &items, test, map.as_deref())?
            }
            Node::Call(function, arguments) => self.call(*function, arguments)?,
        })
    }

    fn truth(&mut self, node: &'a Node) -> Result<bool, Failure> {
        match self.value(node)? {
            Value::Bool(value) => Ok(value),
            other => Err(format!("{} is not true or false", other.described()).into()),
        }
    }

    fn call(&mut self, function: Function, arguments: &'a [Node]) -> Result<Value<'a>, Failure> {
        match (function, arguments) {
            (Function::And | Function::Or, sides) => {
                settle(function == Function::Or, sides.iter().map(|side| self.truth(side)))
            }
            (Function::Not, [operand]) => Ok(Value::Bool(!self.truth(operand)?)),
            (Function::Choose, [test, then, otherwise]) => {
                let chosen = if self.truth(test)? { then } else { otherwise };
                self.value(chosen)
            }
            (Function::Vouched, [value, source @ ..]) => {
                let vouchers: &[Voucher] = match source {
                    [Node::Text(source)] if source == "prompt" => &[Voucher::Prompt],
                    [_] => &[Voucher::Tool],
                    _ => &[Voucher::Prompt, Voucher::Tool],
                };
                let history = self.scope.action.history;
                let leaves = self.value(value)?.leaves()?;
                let each_leaf = leaves.iter().map(|leaf| {
                    let answers = vouchers.iter().map(|voucher| history.vouched(leaf, *voucher));
                    let vouched = settle(true, answers.map(|a| a.map_err(Failure::Fault)))?;
                    Ok(matches!(vouched, Value::Bool(true)))
                });
                settle(false, each_leaf)
            }
            (_, [operand]) => Ok(functions::unary(function, self.value(operand)?)?),
            (_, [left, right]) => {
                functions::binary(function, self.value(left)?, self.value(right)?)
            }
            _ => Err(Failure::Invalid("a call has the wrong number of arguments".into())),
        }
    }

    fn each(
        &mut self,
        quantifier: Quantifier,
        items: &[Value<'a>],
        test: &'a Node,
        map: Option<&'a Node>,
    ) -> Result<Value<'a>, Failure> {
        self.turns += items.len();
        if self.turns > MAX_TURNS {
            return Err(format!("it looks at more than {MAX_TURNS} items").into());
        }
        let chosen = items.iter().map(|item| {
            self.locals.push(item.clone());
            let chosen = self.truth(test).and_then(|passes| {
                passes.then(|| map.map_or(Ok(Value::Null), |map| self.value(map))).transpose()
            });
            self.locals.pop();
            chosen
        });
        if let Quantifier::All | Quantifier::Exists = quantifier {
            return settle(quantifier == Quantifier::Exists, chosen.map(|c| Ok(c?.is_some())));
        }
        let chosen: Rc<[Value<'a>]> =
            chosen.filter_map(Result::transpose).collect::<Result<_, _>>()?;
        Ok(match quantifier {
            Quantifier::ExistsOne => Value::Bool(chosen.len() == 1),
            _ => Value::List(chosen),
        })
    }
}

/// CEL's logic: one `decisive` answer settles the matter, even beside answers that failed.
fn settle<'a>(
    decisive: bool,
    answers: impl Iterator<Item = Result<bool, Failure>>,
) -> Result<Value<'a>, Failure> {
    let mut outcome = Ok(Value::Bool(!decisive));
    for answer in answers {
        match answer {
            Ok(answer) if answer == decisive => return Ok(Value::Bool(decisive)),
            Err(failure) if outcome.is_ok() => outcome = Err(failure),
            _ => {}
        }
    }
    outcome
}
