//! Methods and properties of paths, strings, lists and open files.

use std::rc::Rc;

use seamgate_effects::{WriteMode, is_known, path};

use super::{LibraryFunction, is_environment, text};
use crate::Language::{JavaScript, Python, Ruby};
use crate::code::Reader;
use crate::value::{Arguments, Origin, Shape, Test, Value};
use crate::wildcard::{self, DEEP};

/// The longest replacement that is worked out: enough for a part of a path.
const MAX_REPLACEMENT: usize = 64;

/// The value of `owner.name`, where `owner` is a path or an open file.
pub fn property(owner: &Value, name: &str) -> Value {
    match (&owner.shape, name) {
        (Shape::File(..), "name") | (Shape::File(..) | Shape::Text(_), "path") => {
            owner.map_text(str::to_owned)
        }
        (Shape::Text(_), "name") => owner.map_text(|text| path::name(text).to_owned()),
        (Shape::Text(_), "parent") => owner.map_text(text::parent),
        _ => Value::unknown(owner.origin.inherited()),
    }
}

impl Reader<'_> {
    /// Calls `owner.name(arguments)`. `variable` is the name of `owner`, if it has one.
    pub fn method(
        &mut self,
        owner: &Value,
        name: &str,
        variable: Option<&Rc<str>>,
        arguments: &Arguments,
    ) -> Value {
        if owner.origin.has(Origin::DATABASE) {
            self.database_method(name, arguments);
        }
        let first = arguments.at(0);
        let result = match (&owner.shape, name) {
            (Shape::Name(table), "get" | "fetch") if is_environment(table) => {
                Some(self.environment_variable(first.as_text()))
            }
            (Shape::Name(table), _) if is_environment(table) => Some(owner.clone()),
            (Shape::Map(entries), "items" | "values") => {
                Some(Value::list(entries.iter().map(|(key, value)| match name {
                    "items" => Value::list([Value::text(key), value.clone()]),
                    _ => value.clone(),
                })))
            }
            (Shape::File(_, position), "write" | "puts" | "print" | "writelines") => {
                self.add_content(*position, &first);
                // With no seek, this writes over the start of what is there.
                if !self.trace.seeks
                    && self.trace.updated.as_text() == owner.as_text()
                    && is_known(owner.as_text())
                {
                    self.write(owner, WriteMode::Replace, None);
                }
                Some(Value::default())
            }
            (Shape::File(..), "truncate") => Some(self.write(owner, WriteMode::Replace, None)),
            (Shape::File(..), "seek" | "close") => {
                self.trace.seeks |= name == "seek";
                Some(Value::default())
            }
            (_, "add" | "write" | "read") if owner.origin.has(Origin::READS_FILES) => {
                self.read_tree(&first);
                Some(Value::default())
            }
            (_, "endswith" | "endsWith") => variable.and_then(|name| self.ends_with(name, &first)),
            (_, "then") => Some(self.call(&first, &Arguments::of([owner.clone()]))),
            (_, "encode" | "decode" | "toString" | "to_s" | "verbose") => Some(owner.clone()),
            (_, "strip" | "trim" | "chomp") if !first.is_text() => {
                Some(owner.map_text(|text| text.trim().to_owned()))
            }
            (_, "unpack" | "unpack1") => Some(Value::unknown(Origin::HIDDEN)),
            _ if owner.is_list() => self.list_method(owner, name, variable, arguments),
            _ if owner.is_text() => text_method(owner, name, arguments)
                .or_else(|| self.path_method(owner, name, arguments)),
            (_, "unlink" | "rmtree") if matches!(self.language, Python | Ruby) => {
                self.path_method(owner, name, arguments)
            }
            _ => None,
        };
        result.unwrap_or_else(|| self.call_unknown(owner, arguments))
    }

    /// The test of whether the file name in `variable` has one of these endings.
    pub fn ends_with(&mut self, variable: &Rc<str>, endings: &Value) -> Option<Value> {
        let name = Some(self.lookup(variable)).filter(|v| wildcard::is_open_ended(v.as_text()))?;
        let narrowed = name.concat(&Value::any(endings.items().iter().cloned()));
        Some(
            Shape::Test(Rc::new(Test { variable: variable.clone(), narrowed, holds: true })).into(),
        )
    }

    fn list_method(
        &mut self,
        list: &Value,
        name: &str,
        variable: Option<&Rc<str>>,
        arguments: &Arguments,
    ) -> Option<Value> {
        let first = arguments.at(0);
        let mut apply = || self.call(&first, &Arguments::of([list.element()]));
        Some(match name {
            "forEach" | "map" | "flatMap" => Value::list([apply()]),
            "filter" => match &apply().shape {
                Shape::Test(test) if test.holds => Value::list([test.narrowed.clone()]),
                _ => list.clone(),
            },
            "append" | "push" | "add" | "extend" | "concat" => {
                let added =
                    if matches!(name, "extend" | "concat") { first } else { Value::list([first]) };
                let longer = list.map(|list| list.concat(&added));
                if let Some(variable) = variable.filter(|_| name != "concat") {
                    self.set(variable, longer.clone());
                }
                longer
            }
            "slice" => text::slice(list, first.as_text().parse().unwrap_or(0)),
            "join" => text::join(list, first.as_text()),
            "pop" | "shift" | "first" | "last" => list.element(),
            "each" | "sort" | "reverse" | "select" | "reject" | "copy" | "uniq" => list.clone(),
            _ => return None,
        })
    }

    /// The methods of `pathlib.Path`, `Pathname` and `Bun.file`.
    fn path_method(&mut self, path: &Value, name: &str, arguments: &Arguments) -> Option<Value> {
        let first = arguments.at(0);
        let call = match (name, self.language) {
            ("unlink", _) | ("delete", JavaScript) => LibraryFunction::Remove,
            ("rmtree", _) => LibraryFunction::RemoveTree,
            ("read_text" | "read_bytes", _) | ("text" | "json", JavaScript) | ("read", Ruby) => {
                LibraryFunction::Read
            }
            ("write_text" | "write_bytes", _) | ("write", Ruby) => {
                return Some(self.write(path, WriteMode::Replace, Some(&first)));
            }
            ("touch", _) => return Some(self.write(path, WriteMode::Create, None)),
            ("truncate", _) => LibraryFunction::Truncate,
            ("open", _) => LibraryFunction::Open,
            ("rename" | "replace", _) if arguments.positional.len() == 1 => LibraryFunction::Rename,
            ("mkdir" | "mkpath", _) => LibraryFunction::MakeFolder,
            ("chmod", _) => LibraryFunction::Chmod,
            ("joinpath", _) | ("join", Ruby) => LibraryFunction::Join,
            ("expanduser" | "expand_path", _) => LibraryFunction::Expand,
            ("iterdir" | "children", _) => LibraryFunction::Children,
            ("walk", _) => LibraryFunction::Walk,
            ("resolve" | "absolute" | "as_posix" | "realpath", _) => LibraryFunction::Same,
            ("symlink_to", _) => {
                return Some(
                    self.perform(LibraryFunction::Symlink, &Arguments::of([first, path.clone()])),
                );
            }
            ("glob" | "rglob", _) => {
                let above =
                    if name == "rglob" { path.join_path(&Value::text(DEEP)) } else { path.clone() };
                let glob = first.map_text(|glob| wildcard::from_glob(glob, true));
                return Some(Value::list([above.join_path(&glob)]));
            }
            ("with_name", _) => return Some(path.map_text(text::parent).join_path(&first)),
            ("with_suffix", _) => {
                return Some(path.combine(&first, |path, suffix| {
                    let stem = path
                        .rsplit_once('.')
                        .filter(|(stem, old)| !stem.is_empty() && !old.contains('/'));
                    [stem.map_or(path, |(stem, _)| stem), suffix].concat()
                }));
            }
            (_, Ruby) => return Some(property(path, name)),
            _ => return None,
        };
        let mut arguments = arguments.clone();
        arguments.positional.insert(0, path.clone());
        Some(self.perform(call, &arguments))
    }
}

fn text_method(owner: &Value, name: &str, arguments: &Arguments) -> Option<Value> {
    let first = arguments.at(0);
    Some(match name {
        "format" => text::brace_format(owner, arguments),
        "join" if first.is_list() => text::join(&first, owner.as_text()),
        "split" if !first.is_text() || first.as_text() == " " => text::words(owner),
        "replace" | "replaceAll" if arguments.positional.len() == 2 => {
            let (old, new) = (first.as_text(), arguments.at(1));
            // Each occurrence grows the text, so a long replacement is not worked out.
            if !is_known(old) || old.is_empty() || new.as_text().len() > MAX_REPLACEMENT {
                return None;
            }
            owner.map_text(|text| text.replace(old, new.as_text()))
        }
        _ => return None,
    })
}
