//! Lowers JavaScript and TypeScript: statements here, values and bindings beside.

mod bindings;
mod values;

use oxc_allocator::{Allocator, Vec as ArenaVec};
use oxc_ast::ast::{self, Expression, Statement};
use oxc_ast_visit::{Visit, walk};
use oxc_parser::{ParseOptions, Parser};
use oxc_span::SourceType;
use oxc_syntax::scope::ScopeFlags;
use rustc_hash::FxHashMap;

use self::bindings::Target;
use super::SyntaxError;
use super::builder::Builder;
use super::link::Destination;
use crate::model::{EXPORTS, Expr, NOTHING, Name, NodeId, ScopeId, ScopeKind, UNKNOWN};

pub(super) fn lower(source: &str, path: &str, builder: &mut Builder) -> Result<(), SyntaxError> {
    let named = SourceType::from_path(path).unwrap_or_default();
    // Bundlers accept elements in any JavaScript file.
    let source_type = if named.is_javascript() { named.with_jsx(true) } else { named };
    let options = ParseOptions {
        allow_return_outside_function: true,
        preserve_parens: false,
        ..ParseOptions::default()
    };
    let allocator = Allocator::default();
    let parsed = Parser::new(&allocator, source, source_type).with_options(options).parse();
    if parsed.panicked || parsed.diagnostics.has_errors() {
        let error = parsed.diagnostics.first();
        return Err(SyntaxError {
            offset: error.and_then(|own| own.labels.first()).map_or(0, |own| own.offset() as usize),
            message: error.map(ToString::to_string).unwrap_or_default(),
        });
    }
    let this = builder.new_scope(ScopeKind::Class);
    Lowering { builder, this, constructors: FxHashMap::default(), exporting: false }
        .visit_statements(&parsed.program.body);
    Ok(())
}

struct Lowering<'b> {
    builder: &'b mut Builder,
    /// The class that `this` is an instance of.
    this: ScopeId,
    /// For each function that may be called with `new`, what stands for its class.
    constructors: FxHashMap<Name, ScopeId>,
    /// Whether the declaration that comes next is exported.
    exporting: bool,
}

impl<'a> Visit<'a> for Lowering<'_> {
    fn visit_statements(&mut self, statements: &ArenaVec<'a, Statement<'a>>) {
        let run = self.builder.start_run();
        for statement in statements {
            if let Statement::ExpressionStatement(only) = statement
                && let Expression::AssignmentExpression(assignment) = &only.expression
            {
                self.assignment(assignment, true);
            } else {
                self.visit_statement(statement);
            }
        }
        self.builder.end_run(run);
    }

    fn visit_statement(&mut self, statement: &Statement<'a>) {
        let is_loop = statement.is_iteration_statement();
        let is_block = is_loop || matches!(statement, Statement::SwitchStatement(_));
        self.builder.loops += usize::from(is_loop);
        if is_block {
            self.in_block(|own| walk::walk_statement(own, statement));
        } else {
            walk::walk_statement(self, statement);
        }
        self.builder.loops -= usize::from(is_loop);
    }

    fn visit_block_statement(&mut self, block: &ast::BlockStatement<'a>) {
        self.in_block(|own| own.visit_statements(&block.body));
    }

    fn visit_catch_clause(&mut self, clause: &ast::CatchClause<'a>) {
        self.in_block(|own| {
            if let Some(caught) = &clause.param {
                own.pattern(&caught.pattern, UNKNOWN, Target::local(own.builder.scope));
            }
            own.visit_statements(&clause.body.body);
        });
    }

    fn visit_for_of_statement(&mut self, each: &ast::ForOfStatement<'a>) {
        let over = self.value(&each.right);
        let item = self.builder.wrap(Expr::Item, over);
        match &each.left {
            ast::ForStatementLeft::VariableDeclaration(declaration) => {
                self.declare(declaration, item)
            }
            other => self.visit_for_statement_left(other),
        }
        self.visit_statement(&each.body);
    }

    fn visit_variable_declaration(&mut self, declaration: &ast::VariableDeclaration<'a>) {
        // `declare const x` only says that a global exists.
        if declaration.declare {
            self.exporting = false;
        } else {
            self.declare(declaration, UNKNOWN);
        }
    }

    fn visit_function(&mut self, function: &ast::Function<'a>, _: ScopeFlags) {
        let target = self.target(self.builder.owner());
        if let (Some(name), Some(_)) = (&function.id, &function.body) {
            let this = self.instances_of(&name.name);
            let value = self.with_this(this, |own| own.function(function, false));
            self.bind(&name.name, value, target);
        }
    }

    fn visit_class(&mut self, class: &ast::Class<'a>) {
        let target = self.target(self.builder.scope);
        let value = self.class(class);
        class.id.iter().for_each(|name| self.bind(&name.name, value, target));
    }

    fn visit_return_statement(&mut self, statement: &ast::ReturnStatement<'a>) {
        let value = statement.argument.as_ref().map_or(NOTHING, |value| self.value(value));
        self.builder.add_source(self.builder.owner(), value);
    }

    fn visit_expression(&mut self, expression: &Expression<'a>) {
        if !expression.is_literal() {
            self.value(expression);
        }
    }

    fn visit_identifier_reference(&mut self, identifier: &ast::IdentifierReference<'a>) {
        self.builder.read(&identifier.name);
    }

    fn visit_ts_type(&mut self, _: &ast::TSType<'a>) {}

    fn visit_import_declaration(&mut self, import: &ast::ImportDeclaration<'a>) {
        use ast::ImportDeclarationSpecifier as Specifier;
        let module = self.builder.import(&import.source.value);
        for specifier in import.specifiers.iter().flatten() {
            let value = match specifier {
                Specifier::ImportSpecifier(named) => {
                    self.builder.member(module, &named.imported.name())
                }
                Specifier::ImportDefaultSpecifier(_) => self.builder.member(module, "default"),
                Specifier::ImportNamespaceSpecifier(_) => module,
            };
            self.bind(&specifier.local().name, value, Target::local(self.builder.scope));
        }
    }

    fn visit_ts_import_equals_declaration(&mut self, import: &ast::TSImportEqualsDeclaration<'a>) {
        let target = self.target(self.builder.scope);
        let value = match &import.module_reference {
            ast::TSModuleReference::ExternalModuleReference(own) => {
                self.builder.import(&own.expression.value)
            }
            ast::TSModuleReference::IdentifierReference(own) => self.builder.read(&own.name),
            ast::TSModuleReference::QualifiedName(own) => self.qualified_name(own),
        };
        self.bind(&import.id.name, value, target);
    }

    fn visit_export_declaration(&mut self, export: &ast::ExportDeclaration<'a>) {
        self.exporting = true;
        self.visit_declaration(&export.declaration);
        self.exporting = false;
    }

    fn visit_export_named_declaration(&mut self, export: &ast::ExportNamedDeclaration<'a>) {
        for specifier in &export.specifiers {
            self.export_variable(&specifier.exported.name(), &specifier.local.name());
        }
    }

    fn visit_export_from_declaration(&mut self, export: &ast::ExportFromDeclaration<'a>) {
        let module = self.builder.import(&export.source.value);
        for specifier in &export.specifiers {
            let value = self.builder.member(module, &specifier.local.name());
            self.export(&specifier.exported.name(), value);
        }
    }

    fn visit_export_all_declaration(&mut self, export: &ast::ExportAllDeclaration<'a>) {
        let module = self.builder.import(&export.source.value);
        match &export.exported {
            Some(name) => self.export(&name.name(), module),
            None => self.builder.add_source(EXPORTS, module),
        }
    }

    fn visit_export_default_declaration(&mut self, export: &ast::ExportDefaultDeclaration<'a>) {
        use ast::ExportDefaultDeclarationKind as Kind;
        let (value, name) = match &export.declaration {
            Kind::FunctionDeclaration(own) => (self.function(own, false), own.id.as_ref()),
            Kind::ClassDeclaration(own) => (self.class(own), own.id.as_ref()),
            other => (other.as_expression().map_or(UNKNOWN, |own| self.value(own)), None),
        };
        name.iter()
            .for_each(|name| self.bind(&name.name, value, Target::local(self.builder.scope)));
        self.export("default", value);
    }

    fn visit_ts_export_assignment(&mut self, export: &ast::TSExportAssignment<'a>) {
        let value = self.value(&export.expression);
        self.builder.add_source(EXPORTS, value);
    }
}

impl Lowering<'_> {
    fn in_block(&mut self, lower: impl FnOnce(&mut Self)) {
        self.builder.enter(ScopeKind::Block);
        lower(self);
        self.builder.leave();
    }

    fn with_this(&mut self, this: ScopeId, lower: impl FnOnce(&mut Self) -> NodeId) -> NodeId {
        let outer = std::mem::replace(&mut self.this, this);
        let value = lower(self);
        self.this = outer;
        value
    }

    fn instances_of(&mut self, constructor: &str) -> ScopeId {
        let name = self.builder.name(constructor);
        *self.constructors.entry(name).or_insert_with(|| self.builder.new_scope(ScopeKind::Class))
    }

    fn export(&mut self, name: &str, value: NodeId) {
        self.builder.bind(Destination::In(EXPORTS), name, value, false);
    }

    fn export_variable(&mut self, name: &str, local: &str) {
        // Read as a function would read it, since an importer sees later assignments too.
        self.builder.enter(ScopeKind::Function);
        let variable = self.builder.read(local);
        self.builder.leave();
        self.export(name, variable);
    }

    fn function(&mut self, function: &ast::Function<'_>, is_expression: bool) -> NodeId {
        let scope = self.builder.enter(ScopeKind::Function);
        if let Some(name) = function.id.as_ref().filter(|_| is_expression) {
            let itself = self.builder.add(Expr::Function(scope));
            self.bind(&name.name, itself, Target::local(scope));
        }
        self.signature(&function.params, function.return_type.as_deref());
        function.body.iter().for_each(|body| self.visit_statements(&body.statements));
        self.builder.leave();
        self.builder.add(Expr::Function(scope))
    }

    fn arrow(&mut self, arrow: &ast::ArrowFunctionExpression<'_>) -> NodeId {
        let scope = self.builder.enter(ScopeKind::Function);
        self.signature(&arrow.params, arrow.return_type.as_deref());
        if let Some(body) = arrow.body.as_expression() {
            let value = self.value(body);
            self.builder.add_source(scope, value);
        } else {
            self.visit_arrow_function_body(&arrow.body);
        }
        self.builder.leave();
        self.builder.add(Expr::Function(scope))
    }

    fn class(&mut self, class: &ast::Class<'_>) -> NodeId {
        self.visit_decorators(&class.decorators);
        let base = class.heritage.as_ref().map(|heritage| self.value(&heritage.expression));
        let scope = self.builder.enter(ScopeKind::Class);
        base.into_iter().for_each(|base| self.builder.add_source(scope, base));
        let outer = std::mem::replace(&mut self.this, scope);
        for element in &class.body.body {
            let (key, value) = match element {
                ast::ClassElement::MethodDefinition(method) => (&method.key, self.method(method)),
                ast::ClassElement::PropertyDefinition(property) => {
                    self.visit_decorators(&property.decorators);
                    let value = property.value.as_ref().map(|value| self.value(value));
                    (
                        &property.key,
                        self.declared(property.type_annotation.as_deref(), value, NOTHING),
                    )
                }
                other => {
                    self.in_block(|own| own.visit_class_element(other));
                    continue;
                }
            };
            match key.name() {
                Some(name) => self.builder.bind(Destination::In(scope), &name, value, false),
                None => self.visit_property_key(key),
            }
        }
        self.this = outer;
        self.builder.leave();
        self.builder.add(Expr::Class(scope))
    }

    fn method(&mut self, method: &ast::MethodDefinition<'_>) -> NodeId {
        let decorators = method.decorators.iter().map(|own| self.value(&own.expression)).collect();
        let value = self.function(&method.value, false);
        if let Expr::Function(scope) = self.builder.expr(value) {
            self.builder.decorate(scope, decorators);
        }
        if method.kind == ast::MethodDefinitionKind::Get {
            self.builder.getter(value)
        } else {
            value
        }
    }
}
