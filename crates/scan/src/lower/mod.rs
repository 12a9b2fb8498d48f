//! From source text to the shared model.

mod builder;
mod link;
mod nesting;
mod python;
mod script;

use std::panic::{AssertUnwindSafe, catch_unwind};

use self::builder::Builder;
use crate::model::{Language, Module};
use crate::source::{self, Lines};

/// Why a file could not be scanned.
#[derive(Debug)]
pub struct Unreadable {
    pub line: usize,
    pub column: usize,
    pub message: String,
}

impl Unreadable {
    fn whole(message: impl ToString) -> Self {
        Self { line: 1, column: 1, message: message.to_string() }
    }
}

struct SyntaxError {
    offset: usize,
    message: String,
}

/// Reads, parses and lowers the file at `path`.
pub fn module(path: &str, language: Language) -> Result<Module, Unreadable> {
    let source = source::text(path, language).map_err(Unreadable::whole)?;
    let mut builder = Builder::new(path, language);
    let lowered = nesting::stack_needed(source.as_bytes(), language).and_then(|stack| {
        let lower = || match language {
            Language::Python => python::lower(&source, &mut builder),
            Language::Script => script::lower(&source, path, &mut builder),
        };
        catch_unwind(AssertUnwindSafe(|| stacker::maybe_grow(stack, stack, lower)))
            .unwrap_or_else(|_| Err(SyntaxError { offset: 0, message: "the parser failed".into() }))
    });
    match lowered {
        Ok(()) => Ok(builder.finish()),
        Err(SyntaxError { offset, message }) => {
            let (line, column) = Lines::new(&source).advance_to(offset);
            Err(Unreadable { line, column, message: format!("does not parse: {message}") })
        }
    }
}
