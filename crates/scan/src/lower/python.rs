//! Lowers Python.

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{self as ast, Expr as Py, Operator, Stmt};
use ruff_text_size::Ranged;

use super::SyntaxError;
use super::builder::Builder;
use super::link::Destination;
use crate::model::{Expr, Key, NOTHING, NodeId, ScopeId, ScopeKind, Span, TOP, UNKNOWN};

/// A quoted annotation that is longer than this is not read.
const MAX_QUOTED_TYPE: usize = 200;

pub(super) fn lower(source: &str, builder: &mut Builder) -> Result<(), SyntaxError> {
    let parsed = ruff_python_parser::parse_module(source).map_err(|error| SyntaxError {
        offset: error.location.start().to_usize(),
        message: error.error.to_string(),
    })?;
    Lowering { builder, outer_names: Vec::new(), class: None }.visit_body(parsed.suite());
    Ok(())
}

struct Lowering<'b> {
    builder: &'b mut Builder,
    /// What `global` and `nonlocal` have named in the open function.
    outer_names: Vec<(ast::name::Name, Destination)>,
    class: Option<ScopeId>,
}

impl<'a> Visitor<'a> for Lowering<'_> {
    fn visit_body(&mut self, body: &'a [Stmt]) {
        let run = self.builder.start_run();
        visitor::walk_body(self, body);
        self.builder.end_run(run);
    }

    fn visit_stmt(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::FunctionDef(function) => self.function(function),
            Stmt::ClassDef(class) => self.class(class),
            Stmt::Import(import) => import.names.iter().for_each(|alias| self.import(alias)),
            Stmt::ImportFrom(import) => self.import_from(import),
            Stmt::Assign(assign) => {
                let value = self.value(&assign.value);
                assign.targets.iter().for_each(|target| self.assign(target, value, true));
            }
            Stmt::AnnAssign(assign) => {
                let typed = self.annotation(&assign.annotation);
                let value = match assign.value.as_ref().map(|value| self.value(value)) {
                    Some(value)
                        if matches!(
                            self.builder.expr(value),
                            Expr::Text(_) | Expr::Collection(_)
                        ) =>
                    {
                        value
                    }
                    Some(value) => self.builder.either(typed, value),
                    None => typed,
                };
                self.assign(&assign.target, value, true);
            }
            Stmt::AugAssign(flags) if flags.op == Operator::BitOr => {
                let value = self.value(&flags.value);
                self.assign(&flags.target, value, false);
            }
            // Text keeps its start, and so its meaning.
            Stmt::AugAssign(assign) => self.visit_expr(&assign.value),
            Stmt::Return(ast::StmtReturn { value: Some(value), .. }) => self.give_back(value),
            Stmt::For(each) => {
                self.iterate(&each.target, &each.iter);
                self.builder.loops += 1;
                self.visit_body(&each.body);
                self.builder.loops -= 1;
                self.visit_body(&each.orelse);
            }
            Stmt::While(_) => {
                self.builder.loops += 1;
                visitor::walk_stmt(self, statement);
                self.builder.loops -= 1;
            }
            Stmt::Global(global) => self.declare_outer(&global.names, Destination::In(TOP)),
            Stmt::Nonlocal(nonlocal) => {
                self.declare_outer(&nonlocal.names, Destination::SeenFrom(self.builder.scope));
            }
            Stmt::Expr(only) if only.value.is_string_literal_expr() => {}
            _ => visitor::walk_stmt(self, statement),
        }
    }

    fn visit_with_item(&mut self, item: &'a ast::WithItem) {
        let value = self.value(&item.context_expr);
        item.optional_vars.iter().for_each(|target| self.assign(target, value, true));
    }

    fn visit_comprehension(&mut self, each: &'a ast::Comprehension) {
        self.iterate(&each.target, &each.iter);
        each.ifs.iter().for_each(|condition| self.visit_expr(condition));
    }

    fn visit_expr(&mut self, expression: &'a Py) {
        if !expression.is_literal_expr() {
            self.value(expression);
        }
    }
}

impl Lowering<'_> {
    fn value(&mut self, expression: &Py) -> NodeId {
        match expression {
            Py::Name(name) => self.builder.read(&name.id),
            Py::Attribute(attribute) => {
                let object = self.value(&attribute.value);
                self.builder.member(object, &attribute.attr)
            }
            Py::Subscript(subscript) => {
                let (object, key) = (self.value(&subscript.value), self.value(&subscript.slice));
                self.builder.index(object, key)
            }
            Py::Call(call) => self.call(call),
            Py::StringLiteral(text) => {
                self.builder.text(text.value.iter().map(|part| part.as_str()))
            }
            Py::FString(text) => {
                visitor::walk_expr(self, expression);
                self.formatted(&text.value)
            }
            Py::NoneLiteral(_) => NOTHING,
            // No flags.
            Py::NumberLiteral(ast::ExprNumberLiteral {
                value: ast::Number::Int(number), ..
            }) if *number == 0 => NOTHING,
            Py::Await(awaited) => self.value(&awaited.value),
            Py::Yield(ast::ExprYield { value: Some(value), .. }) => {
                self.give_back(value);
                UNKNOWN
            }
            Py::Named(named) => {
                let value = self.value(&named.value);
                self.assign(&named.target, value, false);
                self.value(&named.target)
            }
            Py::If(choice) => {
                self.visit_expr(&choice.test);
                let (one, other) = (self.value(&choice.body), self.value(&choice.orelse));
                self.builder.either(one, other)
            }
            Py::BoolOp(choice) => {
                let mark = self.elements(&choice.values);
                self.builder.any(mark)
            }
            Py::BinOp(operation) => {
                let (left, right) = (self.value(&operation.left), self.value(&operation.right));
                match operation.op {
                    Operator::Add | Operator::Mod => self.builder.wrap(Expr::Prefix, left),
                    // A path's child is a path.
                    Operator::Div => self.builder.wrap(Expr::Item, left),
                    Operator::BitOr => self.builder.either(left, right),
                    _ => UNKNOWN,
                }
            }
            Py::List(ast::ExprList { elts, .. })
            | Py::Tuple(ast::ExprTuple { elts, .. })
            | Py::Set(ast::ExprSet { elts, .. }) => {
                let mark = self.elements(elts);
                self.builder.collection(mark)
            }
            Py::Dict(map) => self.map(map),
            Py::Lambda(lambda) => {
                let scope = self.enter_function(lambda.parameters.as_deref(), None);
                self.give_back(&lambda.body);
                self.builder.leave();
                self.builder.add(Expr::Function(scope))
            }
            Py::ListComp(_) | Py::SetComp(_) | Py::DictComp(_) | Py::Generator(_) => {
                self.builder.enter(ScopeKind::Block);
                visitor::walk_expr(self, expression);
                self.builder.leave();
                UNKNOWN
            }
            _ => {
                visitor::walk_expr(self, expression);
                UNKNOWN
            }
        }
    }

    fn formatted(&mut self, text: &ast::FStringValue) -> NodeId {
        let mut parts = Vec::new();
        for part in text {
            match part {
                ast::FStringPart::Literal(literal) => parts.push(literal.as_str()),
                ast::FStringPart::FString(formatted) => parts.extend(
                    formatted
                        .elements
                        .iter()
                        .map(|own| own.as_literal().map_or("\0", |own| &*own.value)),
                ),
            }
        }
        self.builder.text(parts)
    }

    /// Adds an entry for each of `elements`, and returns the mark before them.
    fn elements(&mut self, elements: &[Py]) -> usize {
        let mark = self.builder.mark();
        for element in elements {
            let (key, value) = match element {
                Py::Starred(starred) => (Key::Spread, self.value(&starred.value)),
                _ => (Key::Position, self.value(element)),
            };
            self.builder.entry(key, value);
        }
        mark
    }

    fn map(&mut self, map: &ast::ExprDict) -> NodeId {
        let mark = self.builder.mark();
        for item in &map.items {
            let key = match &item.key {
                Some(Py::StringLiteral(text)) => Key::Named(self.builder.name(text.value.to_str())),
                Some(computed) => {
                    self.visit_expr(computed);
                    Key::Position
                }
                None => Key::Spread,
            };
            let value = self.value(&item.value);
            self.builder.entry(key, value);
        }
        self.builder.collection(mark)
    }

    fn call(&mut self, call: &ast::ExprCall) -> NodeId {
        if let (Py::Name(name), Some(class)) = (&*call.func, self.class)
            && name.id == "super"
        {
            return self.builder.add(Expr::Super(class));
        }
        let callee = self.value(&call.func);
        let mark = self.elements(&call.arguments.args);
        for keyword in &call.arguments.keywords {
            let key =
                keyword.arg.as_ref().map_or(Key::Spread, |own| Key::Named(self.builder.name(own)));
            let value = self.value(&keyword.value);
            self.builder.entry(key, value);
        }
        self.builder.call(callee, mark, Span::new(call.start().to_usize(), call.end().to_usize()))
    }

    /// An instance of what an annotation names.
    fn annotation(&mut self, annotation: &Py) -> NodeId {
        match annotation {
            Py::Name(_) | Py::Attribute(_) => {
                let named = self.value(annotation);
                self.builder.typed(named)
            }
            Py::NoneLiteral(_) => NOTHING,
            Py::BinOp(union) => {
                let (one, other) = (self.annotation(&union.left), self.annotation(&union.right));
                self.builder.either(one, other)
            }
            Py::Subscript(generic) => {
                let outer = self.value(&generic.value);
                let first = generic.slice.as_tuple_expr().and_then(|own| own.elts.first());
                let typed = self.builder.typed(outer);
                match self.builder.last_word(outer) {
                    Some("Optional" | "Union" | "Annotated" | "Final" | "ClassVar") => {
                        self.annotation(first.unwrap_or(&generic.slice))
                    }
                    _ => typed,
                }
            }
            Py::StringLiteral(quoted) if quoted.value.len() <= MAX_QUOTED_TYPE => {
                let text = quoted.value.to_str();
                // A call in it would have its place in the wrong text.
                let parsed =
                    ruff_python_parser::parse_expression(text).ok().filter(|_| !text.contains('('));
                parsed.map_or(UNKNOWN, |parsed| self.annotation(parsed.expr()))
            }
            _ => UNKNOWN,
        }
    }

    fn give_back(&mut self, value: &Py) {
        let value = self.value(value);
        self.builder.add_source(self.builder.owner(), value);
    }

    fn iterate(&mut self, target: &Py, over: &Py) {
        let over = self.value(over);
        let item = self.builder.wrap(Expr::Item, over);
        self.assign(target, item, false);
    }

    fn assign(&mut self, target: &Py, value: NodeId, surely: bool) {
        match target {
            Py::Name(name) => self.bind(&name.id, value, surely),
            Py::Attribute(attribute) => {
                let object = self.value(&attribute.value);
                self.builder.bind(Destination::FieldOf(object), &attribute.attr, value, false);
            }
            Py::List(ast::ExprList { elts, .. }) | Py::Tuple(ast::ExprTuple { elts, .. }) => {
                for (position, target) in elts.iter().enumerate() {
                    let part = self.builder.member(value, &position.to_string());
                    self.assign(target, part, surely);
                }
            }
            Py::Starred(rest) => self.assign(&rest.value, UNKNOWN, surely),
            _ => self.visit_expr(target),
        }
    }

    fn bind(&mut self, name: &str, value: NodeId, surely: bool) {
        let outer = self.outer_names.iter().find(|(outer, _)| outer == name);
        let place = outer.map_or(Destination::In(self.builder.scope), |(_, place)| *place);
        self.builder.bind(place, name, value, surely);
    }

    fn declare_outer(&mut self, names: &[ast::Identifier], place: Destination) {
        self.outer_names.extend(names.iter().map(|name| (name.id.clone(), place)));
    }

    fn import(&mut self, alias: &ast::Alias) {
        let first = alias.name.split('.').next().unwrap_or_default();
        let (name, module) = alias.asname.as_ref().map_or((first, first), |own| (own, &alias.name));
        let value = self.builder.import(module);
        self.bind(name, value, true);
    }

    fn import_from(&mut self, import: &ast::StmtImportFrom) {
        let specifier =
            ".".repeat(import.level as usize) + import.module.as_deref().unwrap_or_default();
        let module = self.builder.import(&specifier);
        for alias in &import.names {
            if alias.name.as_str() == "*" {
                self.builder.add_source(TOP, module);
            } else {
                let value = self.builder.member(module, &alias.name);
                self.bind(alias.asname.as_ref().unwrap_or(&alias.name), value, true);
            }
        }
    }

    /// Opens a function's scope. With a `class`, its first parameter is an instance of that.
    fn enter_function(
        &mut self,
        parameters: Option<&ast::Parameters>,
        mut class: Option<ScopeId>,
    ) -> ScopeId {
        // Annotations and defaults belong to the scope outside.
        let mut lowered = Vec::new();
        for own in parameters.into_iter().flat_map(|all| all.iter()) {
            let typed = own.annotation().map_or(UNKNOWN, |annotation| self.annotation(annotation));
            let default = own.default().map(|default| self.value(default));
            lowered.push((own.name(), typed, default));
        }
        let scope = self.builder.enter(ScopeKind::Function);
        for (name, typed, default) in lowered {
            let value = match class.take() {
                Some(class) => self.builder.add(Expr::This(class)),
                None => self.builder.parameter(name, typed, default),
            };
            self.builder.bind(Destination::In(scope), name, value, true);
        }
        scope
    }

    fn function(&mut self, function: &ast::StmtFunctionDef) {
        let decorators: Vec<_> =
            function.decorator_list.iter().map(|own| self.value(&own.expression)).collect();
        let has = |word| decorators.iter().any(|&own| self.builder.last_word(own) == Some(word));
        let is_getter = has("property") || has("cached_property");
        let class = self.class.filter(|&class| class == self.builder.scope && !has("staticmethod"));
        let returns = function.returns.as_ref().map(|annotation| self.annotation(annotation));
        let scope = self.enter_function(Some(&function.parameters), class);
        let outer_names = std::mem::take(&mut self.outer_names);
        self.visit_body(&function.body);
        self.outer_names = outer_names;
        self.builder.leave();
        // Where the body says what it returns, the annotation only adds to that.
        returns.into_iter().for_each(|typed| self.builder.add_source(scope, typed));
        self.builder.decorate(scope, decorators);
        let mut value = self.builder.add(Expr::Function(scope));
        if is_getter {
            let name = self.builder.name(&function.name);
            self.builder.christen(value, name);
            value = self.builder.getter(value);
        }
        self.bind(&function.name, value, true);
    }

    fn class(&mut self, class: &ast::StmtClassDef) {
        class.decorator_list.iter().for_each(|own| self.visit_expr(&own.expression));
        class.keywords().iter().for_each(|own| self.visit_expr(&own.value));
        let bases: Vec<_> = class.bases().iter().map(|base| self.value(base)).collect();
        let scope = self.builder.enter(ScopeKind::Class);
        bases.into_iter().for_each(|base| self.builder.add_source(scope, base));
        let outer = self.class.replace(scope);
        self.visit_body(&class.body);
        self.class = outer;
        self.builder.leave();
        let value = self.builder.add(Expr::Class(scope));
        self.bind(&class.name, value, true);
    }
}
