//! Variables, destructuring and imports.

use std::ops::Range;
use std::rc::Rc;

use super::Reader;
use crate::Language::{Perl, Python};
use crate::calls;
use crate::lexer::Kind;
use crate::value::{Shape, Value};

impl Reader<'_> {
    /// The name under which a variable is kept: Perl's `$files[0]` is an item of `@files`.
    fn key(&self, name: &Rc<str>) -> Rc<str> {
        match name.strip_prefix(['@', '%']) {
            Some(bare) if self.language == Perl && bare != "_" => format!("${bare}").into(),
            _ => name.clone(),
        }
    }

    pub fn set(&mut self, name: &Rc<str>, value: Value) {
        self.trace.keeps_content |= value.origin.has(crate::value::Origin::CONTENT);
        let key = self.key(name);
        let earlier = self.variables.insert(key.clone(), value);
        self.journal.push((key, earlier));
    }

    /// What `name` stands for: a variable's value, a built-in constant, or just itself.
    pub fn lookup(&mut self, name: &str) -> Value {
        let name = self.key(&name.into());
        let value = match self.variables.get(&name) {
            Some(value) => value.clone(),
            None => self.constant(&name).unwrap_or_else(|| {
                let imported = (self.open_modules.iter())
                    .map(|module| format!("{module}.{name}"))
                    .find(|full| calls::function(self.language, full).is_some());
                Value::name(imported.as_deref().unwrap_or(&name))
            }),
        };
        self.spend(self.open_modules.len());
        self.weigh(value)
    }

    /// Runs `read` as code that may not run: afterwards a variable that it set may also have its
    /// earlier value, and one that `is_local` has only that.
    pub(super) fn branch<T>(
        &mut self,
        is_local: impl Fn(&str) -> bool,
        read: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let mark = self.journal.len();
        let result = read(self);
        let mut changed = self.journal.split_off(mark);
        self.spend(changed.len());
        changed.sort_by(|a, b| a.0.cmp(&b.0));
        changed.dedup_by(|later, first| later.0 == first.0);
        for (name, earlier) in changed {
            let now = self.variables.remove(&name).filter(|_| !is_local(&name));
            let merged = match (earlier.clone(), now) {
                (Some(earlier), Some(now)) => Some(self.weigh(Value::any([earlier, now]))),
                (earlier, now) => earlier.or(now),
            };
            self.variables.extend(merged.map(|value| (name.clone(), value)));
            self.journal.push((name, earlier));
        }
        result
    }

    /// Gives `value` to the name or names in `targets`.
    pub(super) fn bind(&mut self, targets: Range<usize>, value: &Value) {
        self.within(targets, |reader| {
            if reader.find(|token| token.code() == ",") < reader.end {
                reader.bind_each(|_, position, _| value.item(position));
            } else {
                reader.bind_one(value);
            }
        });
    }

    fn bind_one(&mut self, value: &Value) {
        while matches!(self.peek(), "const" | "let" | "var" | "my" | "our" | "local" | "&") {
            self.skip();
        }
        match self.peek() {
            "{" => self.inside(|reader| {
                reader.bind_each(|reader, _, name| reader.member(value, name));
            }),
            "(" | "[" => self.inside(|reader| reader.bind_each(|_, at, _| value.item(at))),
            _ => {
                if let Some(name) = self.dotted_name() {
                    self.set(&name, value.clone());
                }
            }
        }
    }

    /// Binds comma-separated targets to what `pick` gives for each position and name.
    fn bind_each(&mut self, pick: impl Fn(&mut Self, usize, &str) -> Value) {
        let mut position = 0;
        while self.kind().is_some() {
            while self.eat("\n") {}
            let name = self.peek().to_owned();
            let value = pick(self, position, &name);
            let value = self.weigh(value);
            if matches!(self.code_at(self.at + 1), ":" | "as") {
                self.at += 2;
            }
            let target = self.until(|token| token.code() == ",");
            self.within(target, |reader| reader.bind_one(&value));
            self.skip();
            position += 1;
        }
    }

    /// Reads `a.b.c`.
    fn dotted_name(&mut self) -> Option<Rc<str>> {
        let mut name = self.take(Kind::Name)?.to_string();
        while self.eat(".") {
            name.push('.');
            name.push_str(&self.take(Kind::Name)?);
        }
        Some(name.into())
    }

    /// Python's `import a.b as c, d`, or with a `module`, what follows `from module import`.
    pub(super) fn import_names(&mut self, module: Option<&Rc<str>>) {
        if self.peek() == "(" {
            return self.inside(|reader| reader.import_names(module));
        }
        if self.eat("*") {
            self.open_modules.extend(module.cloned());
        }
        while let Some(name) = self.dotted_name() {
            let alias = if self.eat("as") { self.take(Kind::Name) } else { None };
            let value = match module {
                Some(module) => self.member(&Value::name(module), &name),
                None => Value::name(&name),
            };
            self.set(&alias.unwrap_or(name), value);
            if !self.eat(",") {
                break;
            }
        }
    }

    /// What follows Python's `from`.
    pub(super) fn import_from(&mut self) {
        while self.eat(".") || self.eat("..") {}
        let module = self.dotted_name().unwrap_or_default();
        if self.eat("import") {
            self.import_names(Some(&module));
        }
    }

    /// What follows Ruby's `include`.
    pub(super) fn include_module(&mut self) {
        let module = self.dotted_name();
        self.open_modules.extend(module);
    }

    /// What follows JavaScript's `import`: `a, {b as c}` or `* as d`, then `from "module"`.
    pub(super) fn import_module(&mut self) {
        let targets = self.until(|token| matches!(token.code(), "from" | ";" | "\n"));
        let Some(name) = self.eat("from").then(|| self.take(Kind::Text)).flatten() else { return };
        let module = Value::name(calls::module(&name));
        self.within(targets, |reader| reader.bind_each(|_, _, _| module.clone()));
    }

    /// The value of `owner.name`.
    pub fn member(&mut self, owner: &Value, name: &str) -> Value {
        owner.map(|owner| match &owner.shape {
            Shape::Name(_) if matches!(name, "promises" | "default") && self.language != Python => {
                owner.clone()
            }
            Shape::Name(full) if calls::is_environment(full) => self.environment_variable(name),
            Shape::Name(full) => self.lookup(&format!("{full}.{name}")),
            Shape::Map(_) => owner.entry(name).cloned().unwrap_or_default(),
            _ if name == "length" => {
                self.measure(owner);
                Value::default()
            }
            _ => calls::property(owner, name),
        })
    }
}
