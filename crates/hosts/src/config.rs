//! Reads hosts' settings files, and says where one is broken.

use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use jsonc_parser::common::Ranged;
use jsonc_parser::{ParseOptions, ast};
use seamgate_effects::text::{decode, pasting_hint};
use serde_json::{Value, json};
use toml_edit::{DocumentMut, Item};

use crate::Agent;

/// No settings file comes near this.
const MAX_BYTES: u64 = 16 << 20;

/// The byte order mark that some editors put first.
pub const BOM: char = '\u{feff}';

/// A file that cannot be read, understood or written.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub struct FileError {
    /// The file.
    pub path: PathBuf,
    /// Line and column, from 1.
    pub at: Option<(usize, usize)>,
    /// What is wrong.
    pub cause: String,
}

impl fmt::Display for FileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.path.display())?;
        if let Some((line, column)) = self.at {
            write!(f, ":{line}:{column}")?;
        }
        write!(f, ": {}", self.cause)
    }
}

impl FileError {
    pub(crate) fn new(path: &Path, cause: impl ToString) -> Self {
        Self { path: path.into(), at: None, cause: cause.to_string() }
    }

    fn at(path: &Path, text: &str, offset: usize, cause: impl ToString) -> Self {
        let before = text.get(..offset).unwrap_or(text);
        let column = before.chars().rev().take_while(|&c| c != '\n').count();
        let line = text.lines().nth(before.matches('\n').count()).unwrap_or_default();
        let hint = pasting_hint(line.trim_start_matches(BOM)).map(|hint| format!("; {hint}"));
        let cause = cause.to_string() + &hint.unwrap_or_default();
        Self { at: Some((before.matches('\n').count() + 1, column + 1)), ..Self::new(path, cause) }
    }
}

/// A settings file, JSON or TOML.
#[derive(Debug, Clone)]
pub struct Config {
    pub path: PathBuf,
    pub value: Value,
}

impl Config {
    /// `None` if there is no such file.
    pub fn read(agent: Agent, path: &Path) -> Result<Option<Self>, FileError> {
        let Some(text) = read(path)? else { return Ok(None) };
        let value = if path.extension().is_some_and(|ext| ext == "toml") {
            from_toml(toml(path, &text)?.as_item())
        } else if text.starts_with(BOM) && !reads_bom(agent) {
            return Err(FileError::at(
                path,
                &text,
                0,
                format!("{agent} rejects a byte order mark"),
            ));
        } else {
            json(agent, path, &text)?
        };
        Ok(Some(Self { path: path.into(), value }))
    }
}

/// The file's text, or `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<String>, FileError> {
    match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Ok(file) if !file.is_file() => Err(FileError::new(path, "not a regular file")),
        Ok(file) if file.len() > MAX_BYTES => {
            Err(FileError::new(path, format!("larger than {} MiB", MAX_BYTES >> 20)))
        }
        _ => {
            let bytes = fs::read(path).map_err(|error| FileError::new(path, error))?;
            decode(bytes).map(Some).map_err(|cause| FileError::new(path, cause))
        }
    }
}

/// The JSON that the host reads. What it would reject must not be accepted here.
pub fn dialect(agent: Agent, path: &Path) -> ParseOptions {
    let loose = agent == Agent::OpenCode || (agent == Agent::Copilot && !is_hooks_only(path));
    ParseOptions {
        allow_comments: loose || matches!(agent, Agent::Gemini | Agent::Cursor),
        allow_trailing_commas: loose,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    }
}

/// Whether this is one of the files in Copilot's `hooks` folders.
pub fn is_hooks_only(path: &Path) -> bool {
    path.parent().is_some_and(|folder| folder.ends_with("hooks"))
}

/// Whether the host can read JSON that starts with a byte order mark.
pub fn reads_bom(agent: Agent) -> bool {
    !matches!(agent, Agent::Codex | Agent::Gemini | Agent::Copilot)
}

/// The object in a JSON settings file. An empty file is an empty object.
pub fn json(agent: Agent, path: &Path, text: &str) -> Result<Value, FileError> {
    let text = text.trim_start_matches(BOM);
    let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &dialect(agent, path))
        .map_err(|error| FileError::at(path, text, error.range().start, error.kind()))?;
    let Some(root) = parsed.value else { return Ok(json!({})) };
    check_shape(&root).map_err(|(offset, cause)| FileError::at(path, text, offset, cause))?;
    Ok(root.into())
}

/// Hooks must be lists by event, under keys that no twin overrides.
fn check_shape(root: &ast::Value) -> Result<(), (usize, String)> {
    let must_be =
        |value: &ast::Value, what: &str, kind| (value.start(), format!("{what} must be {kind}"));
    let twin = |object: &ast::Object, name: &str| {
        let second = object.properties.iter().filter(|prop| prop.name.as_str() == name).nth(1);
        second.map_or(Ok(()), |prop| Err((prop.start(), format!("`{name}` is given twice"))))
    };
    let settings = root.as_object().ok_or_else(|| must_be(root, "the settings", "an object"))?;
    twin(settings, "hooks")?;
    let Some(hooks) = settings.get("hooks").map(|prop| &prop.value) else { return Ok(()) };
    let events = hooks.as_object().ok_or_else(|| must_be(hooks, "`hooks`", "an object"))?;
    let known = |name| Agent::ALL.iter().any(|agent| agent.seam_of(name).is_some());
    for event in events.properties.iter().filter(|event| known(event.name.as_str())) {
        let name = event.name.as_str();
        twin(events, name)?;
        if event.value.as_array().is_none() {
            return Err(must_be(&event.value, &format!("`hooks.{name}`"), "a list"));
        }
    }
    Ok(())
}

/// A TOML file, with its comments and layout.
pub fn toml(path: &Path, text: &str) -> Result<DocumentMut, FileError> {
    let text = text.trim_start_matches(BOM);
    text.parse().map_err(|error: toml_edit::TomlError| {
        FileError::at(path, text, error.span().unwrap_or_default().start, error.message())
    })
}

/// The same data as JSON.
pub fn from_toml(item: &Item) -> Value {
    if let Some(table) = item.as_table_like() {
        return table.iter().map(|(key, item)| (key, from_toml(item))).collect();
    }
    if item.is_array() || item.is_array_of_tables() {
        return (0..).map_while(|index| item.get(index)).map(from_toml).collect();
    }
    let scalar = item.as_str().map(Value::from).or_else(|| item.as_bool().map(Value::from));
    scalar.or_else(|| item.as_integer().map(Value::from)).unwrap_or_default()
}
