//! Lowers JavaScript's expressions.

use oxc_ast::ast::{self, Argument, BinaryOperator, ChainElement, Expression, MemberExpression};
use oxc_ast_visit::{Visit, walk};

use super::Lowering;
use crate::model::{Expr, Key, NOTHING, NodeId, ScopeId, ScopeKind, Span, UNKNOWN};

/// What compilers and bundlers wrap around an imported module.
const INTEROP: &str = "__importDefault __importStar __toESM _interopRequireDefault \
    _interopRequireWildcard _interopDefault _interopDefaultLegacy _interopNamespace \
    _interopNamespaceDefault _interop_require_default _interop_require_wildcard";

fn is_symbol(expression: &Expression<'_>) -> bool {
    let is_plain = |own: &Argument<'_>| matches!(own, Argument::StringLiteral(_));
    match expression {
        Expression::StaticMemberExpression(member) => member.object.is_specific_id("Symbol"),
        Expression::CallExpression(call) => {
            (call.callee.is_specific_id("Symbol")
                || call.callee.is_specific_member_access("Symbol", "for"))
                && call.arguments.iter().all(is_plain)
        }
        _ => false,
    }
}

impl Lowering<'_> {
    pub(super) fn value(&mut self, expression: &Expression<'_>) -> NodeId {
        match expression.get_inner_expression() {
            Expression::Identifier(name) if name.name == "undefined" => NOTHING,
            Expression::Identifier(name) => self.builder.read(&name.name),
            Expression::NullLiteral(_) => NOTHING,
            // As a key, a symbol is as fixed as a name.
            symbol if is_symbol(symbol) => self.builder.text(["Symbol()"]),
            Expression::StringLiteral(text) => self.builder.text([text.value.as_str()]),
            Expression::TemplateLiteral(template) => self.template(template),
            Expression::ThisExpression(_) => self.builder.add(Expr::This(self.this)),
            Expression::Super(_) => self.builder.add(Expr::Super(self.this)),
            Expression::CallExpression(call) => self.call(&call.callee, &call.arguments, call.span),
            Expression::NewExpression(call) => self.call(&call.callee, &call.arguments, call.span),
            Expression::ImportExpression(import) => {
                let (callee, specifier) = (self.builder.read("import"), self.value(&import.source));
                self.call_with(callee, specifier, import.span)
            }
            Expression::TaggedTemplateExpression(tagged) => {
                let (tag, text) = (self.value(&tagged.tag), self.template(&tagged.quasi));
                self.call_with(tag, text, tagged.span);
                self.builder.wrap(Expr::Prefix, text)
            }
            Expression::ChainExpression(chain) => match &chain.expression {
                ChainElement::CallExpression(call) => {
                    self.call(&call.callee, &call.arguments, call.span)
                }
                ChainElement::TSNonNullExpression(inner) => self.value(&inner.expression),
                other => other.as_member_expression().map_or(UNKNOWN, |own| self.member(own)),
            },
            Expression::AwaitExpression(awaited) => self.value(&awaited.argument),
            Expression::SequenceExpression(sequence) => {
                sequence.expressions.iter().fold(UNKNOWN, |_, own| self.value(own))
            }
            Expression::ConditionalExpression(choice) => {
                self.visit_expression(&choice.test);
                let (one, other) = (self.value(&choice.consequent), self.value(&choice.alternate));
                self.builder.either(one, other)
            }
            Expression::LogicalExpression(choice) => {
                let (one, other) = (self.value(&choice.left), self.value(&choice.right));
                if choice.operator.is_and() { other } else { self.builder.either(one, other) }
            }
            Expression::BinaryExpression(operation) => {
                let (left, right) = (self.value(&operation.left), self.value(&operation.right));
                match operation.operator {
                    BinaryOperator::Addition => self.builder.wrap(Expr::Prefix, left),
                    BinaryOperator::BitwiseOR => self.builder.either(left, right),
                    _ => UNKNOWN,
                }
            }
            Expression::AssignmentExpression(assignment) => {
                let value = self.assignment(assignment, false);
                self.builder.either(value, NOTHING)
            }
            Expression::ObjectExpression(object) => self.object(object),
            Expression::ArrayExpression(array) => self.array(array),
            Expression::FunctionExpression(function) => self.function(function, true),
            Expression::ArrowFunctionExpression(arrow) => self.arrow(arrow),
            Expression::ClassExpression(class) => self.class(class),
            other => {
                other.as_member_expression().map(|own| self.member(own)).unwrap_or_else(|| {
                    walk::walk_expression(self, other);
                    UNKNOWN
                })
            }
        }
    }

    fn member(&mut self, member: &MemberExpression<'_>) -> NodeId {
        let object = self.value(member.object());
        match member {
            MemberExpression::StaticMemberExpression(own) => {
                self.builder.member(object, &own.property.name)
            }
            MemberExpression::PrivateFieldExpression(own) => {
                self.builder.member(object, &own.field.name)
            }
            MemberExpression::ComputedMemberExpression(own) => {
                let key = self.value(&own.expression);
                self.builder.index(object, key)
            }
        }
    }

    fn template(&mut self, template: &ast::TemplateLiteral<'_>) -> NodeId {
        self.visit_expressions(&template.expressions);
        let parts = template.quasis.iter().map(|part| part.value.cooked.unwrap_or(part.value.raw));
        self.builder.text(parts.flat_map(|part| ["\0", part.as_str()]).skip(1))
    }

    fn call(
        &mut self,
        callee: &Expression<'_>,
        arguments: &[Argument<'_>],
        span: oxc_span::Span,
    ) -> NodeId {
        let mut callee = self.value(callee);
        let word = self.builder.last_word(callee).unwrap_or_default();
        if word.starts_with('_')
            && INTEROP.split(' ').any(|own| own == word)
            && let Some(module) = arguments.first().and_then(Argument::as_expression)
        {
            return self.value(module);
        }
        // Whatever a wrapper or a bundler has bound these names to, they import.
        if matches!(word, "require" | "__require")
            && matches!(self.builder.expr(callee), Expr::Global(_))
        {
            callee = self.builder.read("import");
        }
        let mark = self.builder.mark();
        for argument in arguments {
            let (key, value) = match argument {
                Argument::SpreadElement(spread) => (Key::Spread, &spread.argument),
                other => (Key::Position, other.to_expression()),
            };
            let value = self.value(value);
            self.builder.entry(key, value);
        }
        self.builder.call(callee, mark, Span { start: span.start, end: span.end })
    }

    fn call_with(&mut self, callee: NodeId, argument: NodeId, span: oxc_span::Span) -> NodeId {
        let mark = self.builder.mark();
        self.builder.entry(Key::Position, argument);
        self.builder.call(callee, mark, Span { start: span.start, end: span.end })
    }

    fn object(&mut self, object: &ast::ObjectExpression<'_>) -> NodeId {
        // What `this` is in its methods.
        let mut itself = None;
        let mark = self.builder.mark();
        for property in &object.properties {
            let (key, value) = match property {
                ast::ObjectPropertyKind::SpreadProperty(own) => {
                    (Key::Spread, self.value(&own.argument))
                }
                ast::ObjectPropertyKind::ObjectProperty(own) => self.property(own, &mut itself),
            };
            self.builder.entry(key, value);
        }
        let object = self.builder.collection(mark);
        itself.into_iter().for_each(|this| self.builder.scope_mut(this).sources.push(object));
        object
    }

    fn property(
        &mut self,
        property: &ast::ObjectProperty<'_>,
        itself: &mut Option<ScopeId>,
    ) -> (Key, NodeId) {
        let this = match property.value {
            Expression::FunctionExpression(_) => {
                *itself.get_or_insert_with(|| self.builder.new_scope(ScopeKind::Class))
            }
            _ => self.this,
        };
        let value = self.with_this(this, |own| own.value(&property.value));
        let Some(name) = property.key.static_name() else {
            self.visit_property_key(&property.key);
            return (Key::Position, value);
        };
        let name = self.builder.name(&name);
        self.builder.christen(value, name);
        let is_getter = property.kind == ast::PropertyKind::Get;
        (Key::Named(name), if is_getter { self.builder.getter(value) } else { value })
    }

    fn array(&mut self, array: &ast::ArrayExpression<'_>) -> NodeId {
        let mark = self.builder.mark();
        for element in &array.elements {
            let (key, value) = match element {
                ast::ArrayExpressionElement::SpreadElement(own) => {
                    (Key::Spread, self.value(&own.argument))
                }
                other => {
                    (Key::Position, other.as_expression().map_or(NOTHING, |own| self.value(own)))
                }
            };
            self.builder.entry(key, value);
        }
        self.builder.collection(mark)
    }
}
