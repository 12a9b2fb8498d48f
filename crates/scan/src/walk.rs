//! Lists the source files beneath a path, less what git ignores and what was installed.

use std::fs;
use std::path::Path;

use gix_ignore::Search;
use gix_ignore::glob::pattern::Case;
use seamgate_effects::path;

use crate::model::Language;
use crate::source;

const DEPENDENCY_FOLDERS: &str = "node_modules bower_components site-packages dist-packages \
    __pypackages__ .venv venv .tox .nox .eggs .yarn .pnpm-store";

/// The language of a file that is scanned.
pub fn language(file: &str) -> Option<Language> {
    match file.rsplit_once('.')? {
        (_, "py" | "pyw") => Some(Language::Python),
        (stem, "ts" | "mts" | "cts") if stem.ends_with(".d") => None,
        (_, "js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "cts" | "tsx") => Some(Language::Script),
        _ => None,
    }
}

fn is_dependency_folder(name: &str) -> bool {
    DEPENDENCY_FOLDERS.split(' ').any(|own| own == name)
}

/// Absolute paths.
#[derive(Default)]
pub struct Listing {
    pub sources: Vec<(String, Language)>,
    /// Files that hold such code inside another format.
    pub unread: Vec<String>,
    /// What could not be listed, and why.
    pub errors: Vec<(String, String)>,
}

impl Listing {
    /// Adds a path that the user named, which is scanned even if it is ignored or installed.
    pub fn add(&mut self, named: &str) {
        if !Path::new(named).is_dir() {
            let Some(language) = language(named).or_else(|| language_by_shebang(named)) else {
                return self.errors.push((
                    named.to_owned(),
                    "is not Python, JavaScript or TypeScript source".to_owned(),
                ));
            };
            return self.sources.push((named.to_owned(), language));
        }
        let installed = named.split('/').any(is_dependency_folder) || is_environment(named);
        let mut ignores = Ignores::above(named);
        let mut open = vec![(named.to_owned(), ignores.0.patterns.len())];
        while let Some((folder, depth)) = open.pop() {
            ignores.0.patterns.truncate(depth);
            if !installed {
                ignores.add(&folder, ".gitignore");
            }
            let entries = fs::read_dir(&folder).and_then(|all| all.collect::<Result<Vec<_>, _>>());
            for entry in entries.unwrap_or_else(|error| {
                self.errors.push((folder.clone(), format!("cannot be listed: {error}")));
                Vec::new()
            }) {
                let name = entry.file_name();
                let name = name.to_string_lossy();
                let place = format!("{}/{name}", folder.trim_end_matches('/'));
                // A link to a folder is not followed: it leads out of the project, or in a circle.
                let is_folder = entry.file_type().is_ok_and(|own| own.is_dir());
                if matches!(&*name, ".git" | "__pycache__")
                    || !installed && ignores.hold(&place, is_folder)
                {
                    continue;
                }
                if !is_folder {
                    self.add_file(place);
                } else if installed || !is_dependency_folder(&name) && !is_environment(&place) {
                    open.push((place, ignores.0.patterns.len()));
                }
            }
        }
    }

    fn add_file(&mut self, file: String) {
        if let Some(language) = language(&file) {
            self.sources.push((file, language));
        } else if [".vue", ".svelte", ".astro", ".ipynb"].iter().any(|own| file.ends_with(own)) {
            self.unread.push(file);
        }
    }
}

fn is_environment(folder: &str) -> bool {
    Path::new(folder).join("pyvenv.cfg").exists()
}

fn language_by_shebang(file: &str) -> Option<Language> {
    let bytes = source::read(file).ok()?;
    let line =
        String::from_utf8_lossy(bytes.strip_prefix(b"#!")?.split(|&own| own == b'\n').next()?)
            .into_owned();
    let languages = [("python", Language::Python), ("node", Language::Script)];
    languages.into_iter().find(|(program, _)| line.contains(program)).map(|(_, language)| language)
}

/// The folder at or above `start` that holds `name`.
pub fn holder<'p>(start: &'p str, name: &str) -> Option<&'p str> {
    std::iter::successors(Some(start), |own| path::parent(own))
        .find(|own| Path::new(own).join(name).exists())
}

#[derive(Default)]
struct Ignores(Search);

impl Ignores {
    /// The patterns that reach `folder` from above; none, if they ignore the folder itself.
    fn above(folder: &str) -> Self {
        let mut ignores = Self::default();
        let Some(repository) = holder(folder, ".git") else { return ignores };
        ignores.add(repository, ".git/info/exclude");
        let mut above = repository.to_owned();
        for part in path::within(repository, folder).unwrap_or_default().split_terminator('/') {
            ignores.add(&above, ".gitignore");
            above = format!("{above}/{part}");
            if ignores.hold(&above, true) {
                return Self::default();
            }
        }
        ignores
    }

    /// Patterns that cannot be read ignore nothing, so more is scanned.
    fn add(&mut self, folder: &str, file: &str) {
        if let Ok(bytes) = source::read(&format!("{folder}/{file}")) {
            let anchor = Path::new(folder).join(".gitignore");
            _ = self.0.add_patterns_buffer(
                &bytes,
                anchor,
                Some(Path::new("/")),
                Default::default(),
            );
        }
    }

    fn hold(&self, place: &str, is_folder: bool) -> bool {
        let found = self.0.pattern_matching_relative_path(
            place.trim_start_matches('/').into(),
            Some(is_folder),
            Case::Sensitive,
        );
        found.is_some_and(|own| !own.pattern.is_negative())
    }
}
