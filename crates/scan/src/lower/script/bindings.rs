//! Lowers JavaScript's declarations, assignments and patterns, and TypeScript's types.

use oxc_ast::ast::{self, AssignmentTarget, BindingPattern, Expression, TSType};
use oxc_ast_visit::Visit;

use super::Lowering;
use crate::lower::link::Destination;
use crate::model::{EXPORTS, Expr, NOTHING, NodeId, ScopeId, UNKNOWN};

/// Where a declaration's names go.
#[derive(Clone, Copy)]
pub(super) struct Target {
    scope: ScopeId,
    exported: bool,
    surely: bool,
}

impl Target {
    pub(super) fn local(scope: ScopeId) -> Self {
        Self { scope, exported: false, surely: false }
    }
}

/// `Name`, in `Name.prototype.method`.
fn prototype_owner<'e>(target: &'e ast::MemberExpression<'_>) -> Option<&'e str> {
    let prototype = target.object().as_member_expression()?;
    let owner = prototype.object().get_identifier_reference()?;
    (prototype.static_property_name() == Some("prototype")).then_some(owner.name.as_str())
}

impl Lowering<'_> {
    pub(super) fn target(&mut self, scope: ScopeId) -> Target {
        Target { exported: std::mem::take(&mut self.exporting), ..Target::local(scope) }
    }

    pub(super) fn bind(&mut self, name: &str, value: NodeId, target: Target) {
        self.builder.bind(Destination::In(target.scope), name, value, target.surely);
        if target.exported {
            self.export_variable(name, name);
        }
    }

    /// Declares variables; one with no value and no type gets `otherwise`.
    pub(super) fn declare(
        &mut self,
        declaration: &ast::VariableDeclaration<'_>,
        otherwise: NodeId,
    ) {
        let scope =
            if declaration.kind.is_var() { self.builder.owner() } else { self.builder.scope };
        let target = self.target(scope);
        for one in &declaration.declarations {
            let given = one.init.as_ref().map(|value| self.value(value));
            let value = self.declared(one.type_annotation.as_deref(), given, otherwise);
            self.pattern(&one.id, value, Target { surely: given.is_some(), ..target });
        }
    }

    /// The value of something that may have a type and may have a first value.
    pub(super) fn declared(
        &mut self,
        annotation: Option<&ast::TSTypeAnnotation<'_>>,
        value: Option<NodeId>,
        otherwise: NodeId,
    ) -> NodeId {
        let is_plain =
            |expr| matches!(expr, Expr::Text(_) | Expr::Collection(_) | Expr::Function(_));
        let annotation =
            annotation.filter(|_| !value.is_some_and(|own| is_plain(self.builder.expr(own))));
        match (annotation.map(|own| self.instance_of(&own.type_annotation)), value) {
            (Some(typed), Some(value)) => self.builder.either(typed, value),
            (typed, value) => typed.or(value).unwrap_or(otherwise),
        }
    }

    pub(super) fn pattern(&mut self, pattern: &BindingPattern<'_>, value: NodeId, target: Target) {
        match pattern {
            BindingPattern::BindingIdentifier(name) => self.bind(&name.name, value, target),
            BindingPattern::AssignmentPattern(defaulted) => {
                let default = self.value(&defaulted.right);
                let value = self.builder.either(value, default);
                self.pattern(&defaulted.left, value, target);
            }
            BindingPattern::ObjectPattern(object) => {
                for property in &object.properties {
                    let part = self.part(value, &property.key);
                    self.pattern(&property.value, part, target);
                }
                object.rest.iter().for_each(|rest| self.pattern(&rest.argument, value, target));
            }
            BindingPattern::ArrayPattern(array) => {
                for (position, element) in array.elements.iter().enumerate() {
                    let part = self.builder.member(value, &position.to_string());
                    element.iter().for_each(|element| self.pattern(element, part, target));
                }
                array.rest.iter().for_each(|rest| self.pattern(&rest.argument, value, target));
            }
        }
    }

    fn part(&mut self, whole: NodeId, key: &ast::PropertyKey<'_>) -> NodeId {
        if let Some(name) = key.static_name() {
            return self.builder.member(whole, &name);
        }
        let key = key.as_expression().map_or(UNKNOWN, |own| self.value(own));
        self.builder.index(whole, key)
    }

    pub(super) fn signature(
        &mut self,
        parameters: &ast::FormalParameters<'_>,
        returns: Option<&ast::TSTypeAnnotation<'_>>,
    ) {
        let target = Target::local(self.builder.scope);
        for own in &parameters.items {
            let typed = self.declared(own.type_annotation.as_deref(), None, UNKNOWN);
            let default = own.initializer.as_ref().map(|default| self.value(default));
            let name = own.pattern.get_identifier_name().map_or("", |name| name.as_str());
            let value = self.builder.parameter(name, typed, default);
            self.pattern(&own.pattern, value, target);
            if own.accessibility.is_some() || own.readonly {
                self.builder.bind(Destination::In(self.this), name, value, false);
            }
        }
        parameters.rest.iter().for_each(|own| self.pattern(&own.rest.argument, UNKNOWN, target));
        if let Some(returns) = returns {
            let typed = self.instance_of(&returns.type_annotation);
            self.builder.add_source(target.scope, typed);
        }
    }

    pub(super) fn assignment(
        &mut self,
        assignment: &ast::AssignmentExpression<'_>,
        surely: bool,
    ) -> NodeId {
        let prototype = assignment.left.as_member_expression().and_then(prototype_owner);
        let this = prototype.map_or(self.this, |owner| self.instances_of(owner));
        let value = self.with_this(this, |own| own.value(&assignment.right));
        let adds_flags = assignment.operator == ast::AssignmentOperator::BitwiseOR;
        if assignment.operator.is_assign() || assignment.operator.is_logical() || adds_flags {
            self.assign(&assignment.left, value, surely && assignment.operator.is_assign());
            return value;
        }
        self.visit_assignment_target(&assignment.left);
        UNKNOWN
    }

    fn assign(&mut self, target: &AssignmentTarget<'_>, value: NodeId, surely: bool) {
        let here = Destination::SeenFrom(self.builder.scope);
        match target {
            AssignmentTarget::AssignmentTargetIdentifier(name) => {
                self.builder.bind(here, &name.name, value, surely)
            }
            AssignmentTarget::StaticMemberExpression(field) => {
                self.assign_field(&field.object, &field.property.name, value);
            }
            AssignmentTarget::PrivateFieldExpression(field) => {
                self.assign_field(&field.object, &field.field.name, value);
            }
            AssignmentTarget::ObjectAssignmentTarget(object) => {
                object.properties.iter().for_each(|property| self.assign_part(property, value));
            }
            other => {
                self.visit_assignment_target(other);
            }
        }
    }

    fn assign_part(&mut self, property: &ast::AssignmentTargetProperty<'_>, whole: NodeId) {
        use ast::AssignmentTargetProperty as Property;
        match property {
            Property::AssignmentTargetPropertyIdentifier(own) => {
                own.init.iter().for_each(|default| self.visit_expression(default));
                let part = self.builder.member(whole, &own.binding.name);
                self.builder.bind(
                    Destination::SeenFrom(self.builder.scope),
                    &own.binding.name,
                    part,
                    false,
                );
            }
            Property::AssignmentTargetPropertyProperty(own) => {
                let part = self.part(whole, &own.name);
                match own.binding.as_assignment_target() {
                    Some(target) => self.assign(target, part, false),
                    None => self.visit_assignment_target_maybe_default(&own.binding),
                }
            }
        }
    }

    fn assign_field(&mut self, object: &Expression<'_>, name: &str, value: NodeId) {
        if object.is_specific_id("module") && name == "exports" {
            self.builder.add_source(EXPORTS, value);
        } else if object.is_specific_id("exports")
            || object.is_specific_member_access("module", "exports")
        {
            self.export(name, value);
        } else {
            let object = self.value(object);
            self.builder.bind(Destination::FieldOf(object), name, value, false);
        }
    }

    fn instance_of(&mut self, written: &TSType<'_>) -> NodeId {
        match written {
            TSType::TSTypeReference(reference) => {
                let named = self.type_name(&reference.type_name);
                let typed = self.builder.typed(named);
                let first = reference.type_arguments.as_ref().and_then(|own| own.params.first());
                match (self.builder.last_word(named), first) {
                    (Some("Promise" | "Readonly" | "Awaited"), Some(inner)) => {
                        self.instance_of(inner)
                    }
                    _ => typed,
                }
            }
            TSType::TSUnionType(union) => union.types.iter().fold(NOTHING, |others, one| {
                let one = self.instance_of(one);
                self.builder.either(others, one)
            }),
            TSType::TSNullKeyword(_) | TSType::TSUndefinedKeyword(_) => NOTHING,
            _ => UNKNOWN,
        }
    }

    fn type_name(&mut self, name: &ast::TSTypeName<'_>) -> NodeId {
        match name {
            ast::TSTypeName::IdentifierReference(own) => self.builder.read(&own.name),
            ast::TSTypeName::QualifiedName(own) => self.qualified_name(own),
            ast::TSTypeName::ThisExpression(_) => UNKNOWN,
        }
    }

    pub(super) fn qualified_name(&mut self, name: &ast::TSQualifiedName<'_>) -> NodeId {
        let owner = self.type_name(&name.left);
        self.builder.member(owner, &name.right.name)
    }
}
