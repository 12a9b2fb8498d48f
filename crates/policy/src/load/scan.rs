//! The `scan` key: what `seamgate scan` passes over, and the files that it keeps.

use schemars::JsonSchema;
use seamgate_effects::path;
use seamgate_effects::text::composed;
use serde::Deserialize;

use super::problem::Problem;
use super::syntax::{At, Texts};
use super::{Documents, Source};

/// Settings of `seamgate scan`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ScanEntry {
    /// Side effects that may stay outside the gate.
    pub allow: Vec<At<ExceptionEntry>>,
    /// The file of findings that are accepted for now, relative to this file.
    pub baseline: Option<String>,
    /// The file that lists every crossing, relative to this file.
    pub crossings: Option<String>,
}

/// Modules, calls, or those calls in those modules.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ExceptionEntry {
    /// Files, folders or globs from the project's root, or dotted module names.
    #[serde(default)]
    pub module: Texts,
    /// Calls as the scan prints them, `*` standing for any text.
    #[serde(default)]
    pub call: Texts,
    /// Why they need no gate.
    pub reason: String,
}

/// What a layer says to `seamgate scan`.
#[derive(Debug, Clone, Default)]
pub struct ScanSettings {
    /// Side effects that may stay outside the gate.
    pub exceptions: Vec<ScanException>,
    /// The baseline's absolute path.
    pub baseline: Option<String>,
    /// The absolute path of the list of crossings.
    pub crossings: Option<String>,
}

/// Side effects that may stay outside the gate.
#[derive(Debug, Clone)]
pub struct ScanException {
    modules: Vec<String>,
    calls: Vec<String>,
    /// Why they need no gate.
    pub reason: String,
    /// The policy file that holds it.
    pub file: String,
    /// Its line there.
    pub line: usize,
}

impl ScanException {
    /// Whether it covers `call` in the file at `path`, which starts from the project's root.
    /// With no call, whether it covers the whole file.
    pub fn covers(&self, path: &str, call: Option<&str>) -> bool {
        let names_call = |pattern: &String| {
            call.is_some_and(|call| crate::pattern::wildcard::matches(pattern, call))
        };
        (self.modules.is_empty() || self.modules.iter().any(|module| holds(module, path)))
            && (self.calls.is_empty() || self.calls.iter().any(names_call))
    }
}

fn holds(module: &str, file: &str) -> bool {
    let (module, file) = (&*composed(module), &*composed(file));
    let module = module.trim_start_matches("./").trim_matches('/');
    let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
    let dotted = module.replace('.', "/");
    let is_dotted_name = |stem: &str| path::within(&dotted, stem).is_some();
    let mut holders = file.match_indices('/').map(|(end, _)| &file[..end]).chain([file]);
    holders.any(|holder| fast_glob::glob_match(module, holder))
        || is_dotted_name(stem)
        || stem.strip_prefix("src/").is_some_and(is_dotted_name)
}

pub(super) fn settings(documents: &Documents) -> Result<ScanSettings, Problem> {
    let mut settings = ScanSettings::default();
    for (source, file) in &documents.policies {
        let beside = |name: &String| path::join(path::parent(&source.path).unwrap_or("/"), name);
        settings.baseline = settings.baseline.or(file.scan.baseline.as_ref().map(beside));
        settings.crossings = settings.crossings.or(file.scan.crossings.as_ref().map(beside));
        for entry in &file.scan.allow {
            settings.exceptions.push(exception(entry, source)?);
        }
    }
    Ok(settings)
}

fn exception(entry: &At<ExceptionEntry>, source: &Source) -> Result<ScanException, Problem> {
    if entry.module.0.is_empty() && entry.call.0.is_empty() {
        return Err(
            source.problem(entry.position, "an exception names a `module`, a `call` or both")
        );
    }
    if entry.reason.trim().is_empty() {
        return Err(source.problem(entry.position, "an exception needs a `reason`"));
    }
    for module in &entry.module.0 {
        let cause = match fast_glob::validate(module.as_str()) {
            Err(cause) => cause.to_string(),
            Ok(()) if module.starts_with('!') => "it cannot start with `!`".to_owned(),
            Ok(()) if module.trim_matches(['.', '/', ' ']).is_empty() => {
                "it names nothing".to_owned()
            }
            Ok(()) => continue,
        };
        return Err(
            source.problem(module.position, format!("bad module `{}`: {cause}", module.value))
        );
    }
    Ok(ScanException {
        modules: entry.module.values(),
        calls: entry.call.values(),
        reason: entry.reason.clone(),
        file: source.path.clone(),
        line: entry.position.0,
    })
}
