//! The members and elements of values.

use super::{At, ModuleId, Resolver, Value, Values};
use crate::model::{EXPORTS, Entry, Expr, Key, Language, NodeId, ScopeId, Span, TOP};
use crate::table::Table;

/// How many entries of one list or map are looked through.
const MAX_ENTRIES: usize = 2_000;

fn is_type_name(word: &str) -> bool {
    word.starts_with(char::is_uppercase) && word.contains(char::is_lowercase)
        || matches!(word, "list" | "set" | "dict" | "tuple" | "frozenset" | "deque" | "defaultdict")
}

impl<'m> Resolver<'m> {
    pub(super) fn global(&mut self, id: ModuleId, name: &'m str, values: &mut Values) {
        let table = self.table(id);
        if self.module(id).language == Language::Python {
            let starred = self.sources(At(id, TOP));
            self.add_members(&starred, name, values);
        } else if matches!(name, "globalThis" | "window" | "global" | "self") {
            return values.add(self.library.find(table, Table::GLOBALS));
        }
        if values.is_empty() || table.knows(name) {
            values.add(self.library.find(table, name));
        }
    }

    /// Adds the member `name` of each of `objects`, where it has one.
    pub fn add_members(&mut self, objects: &[Value], name: &'m str, values: &mut Values) {
        for &object in objects {
            match object {
                Value::Nothing | Value::Text(_) | Value::Prefix(_) | Value::Function(_) => {}
                Value::Unknown | Value::Dynamic => values.add(Value::Unknown),
                Value::Foreign | Value::Made => values.add(object),
                Value::Bundle(_) => values.add(Value::Made),
                _ => {
                    let span = self.members.get(&(object, name)).copied().unwrap_or_else(|| {
                        self.members.insert((object, name), Span::default());
                        let span = self.keep(|own, values| own.member(object, name, values));
                        self.members.insert((object, name), span);
                        span
                    });
                    values.add_all(&self.values[span.range()]);
                }
            }
        }
    }

    fn member(&mut self, object: Value, name: &'m str, values: &mut Values) {
        match object {
            Value::Library(_) if name == "default" => values.add(object),
            Value::Library(id) => values.add(self.library.extend(id, [".", name])),
            Value::Module(id) => {
                self.own_or_inherited(At(id, EXPORTS), name, false, values);
                // CommonJS has no default export but the whole.
                if name == "default" && self.module(id).member(EXPORTS, name).is_none() {
                    *values = Values::default();
                    values.add(object);
                }
            }
            Value::Package(place) => {
                self.program
                    .places
                    .child(place, name)
                    .into_iter()
                    .for_each(|own| values.add(Value::Package(own)));
                if let Some(id) = self.program.places.module(place) {
                    self.own_or_inherited(At(id, TOP), name, false, values);
                }
            }
            Value::Class(class) => self.own_or_inherited(class, name, false, values),
            Value::Instance(class) => self.own_or_inherited(class, name, true, values),
            Value::Collection(at) => self.field(at, name, values),
            _ => {}
        }
    }

    fn own_or_inherited(
        &mut self,
        scope: At<ScopeId>,
        name: &'m str,
        of_instance: bool,
        values: &mut Values,
    ) {
        if let Some(node) = self.module(scope.0).member(scope.1, name) {
            return self.add_values(At(scope.0, node), values);
        }
        for &source in &self.module(scope.0).scope(scope.1).sources {
            for &own in self.values(At(scope.0, source)).iter() {
                let own = if of_instance { self.instance(own) } else { own };
                self.add_members(&[own], name, values);
            }
        }
    }

    pub fn entries(&self, At(id, node): At<NodeId>) -> &'m [Entry] {
        let module = self.module(id);
        let Expr::Collection(span) = module.node(node).expr else { return &[] };
        module.entries(span)
    }

    fn field(&mut self, at: At<NodeId>, name: &'m str, values: &mut Values) {
        let entries = self.entries(at);
        let key = self.module(at.0).names.find(name).map(Key::Named);
        let position = name.parse::<usize>().ok();
        let mut is_named = false;
        // The last entry wins, so spreads before one that names the field do not count.
        for (index, entry) in entries.iter().enumerate().take(MAX_ENTRIES).rev() {
            if Some(entry.key) == key || entry.key == Key::Position && Some(index) == position {
                is_named = true;
                self.add_values(At(at.0, entry.value), values);
            } else if entry.key == Key::Spread && !is_named {
                let spread = self.values(At(at.0, entry.value));
                self.add_members(&spread, name, values);
            }
        }
        if values.is_empty() {
            values.add(if entries.len() > MAX_ENTRIES { Value::Unknown } else { Value::Nothing });
        }
    }

    pub fn items(&mut self, over: Value, values: &mut Values) {
        match over {
            Value::Collection(at) => {
                for entry in self.entries(at).iter().take(MAX_ENTRIES) {
                    match entry.key {
                        Key::Spread => values.add(Value::Unknown),
                        _ => self.add_values(At(at.0, entry.value), values),
                    }
                }
                // It may have been filled since.
                if values.is_empty() {
                    values.add(Value::Unknown);
                }
            }
            Value::Library(_) => values.add(over),
            _ => values.add(Value::Unknown),
        }
    }

    pub(super) fn index(&mut self, id: ModuleId, object: NodeId, key: NodeId, values: &mut Values) {
        let objects = self.values(At(id, object));
        if self.module(id).language == Language::Script {
            return self.chosen_member(&objects, At(id, key), values);
        }
        let is_type = self.module(id).last_word(object).is_some_and(is_type_name);
        for &object in objects.iter() {
            match object {
                // A generic class with its parameters, or a database by its name.
                Value::Class(_) | Value::Library(_) => values.add(object),
                Value::Foreign if is_type => values.add(object),
                Value::Collection(_) => self.chosen_member(&[object], At(id, key), values),
                _ => values.add(Value::Dynamic),
            }
        }
    }

    /// The member of `objects` that `key` names.
    pub(super) fn chosen_member(
        &mut self,
        objects: &[Value],
        key: At<NodeId>,
        values: &mut Values,
    ) {
        for &key in self.values(key).iter() {
            if let Some(name) = self.whole_text(key) {
                self.add_members(objects, name, values);
                continue;
            }
            for &object in objects {
                match object {
                    Value::Collection(at) if !self.entries(at).is_empty() => {
                        self.items(object, values)
                    }
                    _ => values.add(Value::Dynamic),
                }
            }
        }
        if values.iter().all(|own| *own == Value::Nothing) {
            values.add(Value::Unknown);
        }
    }
}
