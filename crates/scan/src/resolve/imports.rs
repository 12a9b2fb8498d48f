//! Which of the project's modules, or which library, an import names.

use rustc_hash::FxHashMap;
use seamgate_effects::path;

use super::{ModuleId, Resolver, Value, Values};
use crate::model::{Language, Module};
use crate::table::Table;

/// The project's files less their extensions, and its folders.
#[derive(Default)]
pub struct Places<'m> {
    /// Each Python module or folder: its path, and its code if it has any.
    python: Vec<(&'m str, Option<ModuleId>)>,
    python_ids: FxHashMap<&'m str, u32>,
    /// The packages that no other package holds, by name.
    outermost: FxHashMap<&'m str, u32>,
    scripts: FxHashMap<&'m str, ModuleId>,
}

fn stem(file: &str) -> &str {
    file.rsplit_once('.')
        .filter(|(_, extension)| !extension.contains('/'))
        .map_or(file, |(stem, _)| stem)
}

fn folders(file: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(path::parent(file), |folder| path::parent(folder))
}

impl<'m> Places<'m> {
    pub fn new(modules: &'m [Module]) -> Self {
        let mut places = Self::default();
        for (module, id) in modules.iter().zip(0..) {
            let stem = stem(&module.path);
            if module.language == Language::Script {
                places.scripts.insert(&module.path, id);
                places.scripts.entry(stem).or_insert(id);
                continue;
            }
            let own = places.add(stem.strip_suffix("/__init__").unwrap_or(stem));
            places.python[own as usize].1 = Some(id);
            folders(stem).for_each(|folder| _ = places.add(folder));
        }
        for (&(place, module), id) in places.python.iter().zip(0..) {
            let is_package =
                module.is_some_and(|own| modules[own as usize].path.ends_with("/__init__.py"));
            if is_package && path::parent(place).is_none_or(|folder| !places.has_code(folder)) {
                places.outermost.entry(path::name(place)).or_insert(id);
            }
        }
        places
    }

    fn add(&mut self, place: &'m str) -> u32 {
        *self.python_ids.entry(place).or_insert_with(|| {
            self.python.push((place, None));
            self.python.len() as u32 - 1
        })
    }

    fn has_code(&self, place: &str) -> bool {
        self.python_ids.get(place).is_some_and(|&id| self.module(id).is_some())
    }

    pub fn module(&self, place: u32) -> Option<ModuleId> {
        self.python[place as usize].1
    }

    pub fn child(&self, place: u32, name: &str) -> Option<u32> {
        self.within(self.python[place as usize].0, name)
    }

    fn within(&self, folder: &str, name: &str) -> Option<u32> {
        self.python_ids.get([folder, "/", name].concat().as_str()).copied()
    }

    /// The top-level module `name`, as `importer` would find it if run from a folder above it.
    fn top_level(&self, importer: &str, name: &str) -> Option<u32> {
        let roots = folders(importer).filter(|folder| !self.has_code(folder));
        let mut each = roots.filter_map(|root| {
            self.within(root, name).or_else(|| self.within(root, &format!("src/{name}")))
        });
        each.next().or_else(|| self.outermost.get(name).copied())
    }

    fn script(&self, folder: &str, specifier: &str) -> Option<ModuleId> {
        let place = path::join(folder, specifier);
        let find = |place: &str| self.scripts.get(place).copied();
        // TypeScript imports `a.ts` as `a.js`.
        let compiled =
            [".js", ".mjs", ".cjs", ".jsx"].iter().find_map(|own| place.strip_suffix(own));
        find(&place).or_else(|| find(compiled?)).or_else(|| find(&format!("{place}/index")))
    }
}

impl<'m> Resolver<'m> {
    pub(super) fn import(&mut self, id: ModuleId, specifier: &'m str, values: &mut Values) {
        let (module, table) = (self.module(id), self.table(id));
        match module.language {
            Language::Python => self.import_python(&module.path, specifier, table, values),
            Language::Script => values.add(self.import_script(&module.path, specifier, table)),
        }
        if values.is_empty() {
            values.add(Value::Foreign);
        }
    }

    fn import_python(
        &mut self,
        importer: &'m str,
        specifier: &'m str,
        table: &'m Table,
        values: &mut Values,
    ) {
        let name = specifier.trim_start_matches('.');
        let mut parts = name.split('.').filter(|part| !part.is_empty());
        let start = match (specifier.len() - name.len()).checked_sub(1) {
            Some(up) => folders(importer)
                .nth(up)
                .and_then(|own| self.program.places.python_ids.get(own).copied()),
            None => {
                let start = parts.next().and_then(|first| {
                    let find = || self.program.places.top_level(importer, first);
                    *self.top_levels.entry((path::parent(importer), first)).or_insert_with(find)
                });
                // A file of the project hides a library; a folder may be a copy of that library.
                let file = start
                    .and_then(|own| self.program.places.module(own))
                    .map(|own| &self.module(own).path);
                let is_hidden =
                    file.is_some_and(|own| own != importer && !own.ends_with("/__init__.py"));
                let name = if name == "builtins" { Table::GLOBALS } else { name };
                if !is_hidden && table.knows(name) {
                    values.add(self.library.find(table, name));
                }
                start
            }
        };
        let place = start.and_then(|start| {
            parts.try_fold(start, |place, part| self.program.places.child(place, part))
        });
        place.into_iter().for_each(|place| values.add(Value::Package(place)));
    }

    fn import_script(&mut self, importer: &str, specifier: &str, table: &'m Table) -> Value {
        let specifier =
            specifier.strip_prefix("node:").or(specifier.strip_prefix("npm:")).unwrap_or(specifier);
        let found = if specifier.starts_with('.') {
            path::parent(importer).and_then(|folder| self.program.places.script(folder, specifier))
        } else if table.knows(specifier) {
            return self.library.find(table, specifier);
        } else {
            // The usual aliases for a project's root or its `src`.
            let aliased =
                ["@/", "~/", "#/", "#"].iter().find_map(|alias| specifier.strip_prefix(alias));
            aliased.or(specifier.contains('/').then_some(specifier)).and_then(|rest| {
                let in_source = format!("src/{rest}");
                folders(importer).find_map(|root| {
                    self.program
                        .places
                        .script(root, rest)
                        .or_else(|| self.program.places.script(root, &in_source))
                })
            })
        };
        found.map_or(Value::Foreign, Value::Module)
    }
}
