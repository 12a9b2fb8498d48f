//! A small project in memory: `/p`, on branch `main`, with one edited file.

use std::collections::BTreeSet;

use seamgate_effects::{
    Entry, EntryKind, FactError, Facts, GitQuestion, Loss, Place, Stake, Stat, Stream, Sweep,
    Taint, Walk, path,
};
use seamgate_programs::Context;

const FILES: &[(&str, &str)] = &[
    ("/p/.env", "API_KEY=1\n"),
    ("/p/build/a.pyc", "built"),
    ("/p/build/wip.py", "old"),
    ("/p/drop.sql", "DROP TABLE users;"),
    ("/p/list", "b\na\n"),
    (
        "/p/mk/Makefile",
        "OUT := dist\nall: a\n\t@rm -r $(OUT)\n\trm $(shell p)\na: ; p $@\nifdef X\n\tq\nendif\nMakefile:\n\tr\n",
    ),
    (
        "/p/mk/tidy.py",
        "import shutil\nshutil.rmtree('a')\nshutil.rmtree('b')\nos.mkdir('b')\nopen('c', 'w')",
    ),
    ("/p/package.json", r#"{"scripts": {"clean": "rm -rf build", "preclean": "true"}}"#),
    ("/p/src/app.py", "app"),
    ("/p/src/wip.py", "edited"),
];

pub struct Machine {
    pub words: Vec<String>,
    stdin: Option<Stream>,
    place: Place,
}

impl Machine {
    /// Reads `INPUT |> COMMAND`. `%` is unknown text, `FETCHED` and `SECRET` are tainted, and
    /// single quotes hold a word together.
    pub fn new(line: &str) -> Self {
        let line = line.replace('%', "\u{FFFD}");
        let (input, command) =
            line.split_once(" |> ").map_or((None, &*line), |(i, c)| (Some(i), c));
        let parts = command.split('\'').enumerate();
        let words = parts.flat_map(|(index, part)| match index % 2 {
            0 => part.split_whitespace().collect(),
            _ => vec![part],
        });
        let stdin = input.map(|text| match text {
            "FETCHED" => Stream::unknown(Taint { fetched: true, secret: false }),
            text => Stream::literal(text),
        });
        let place = Place { cwd: "/p".into(), root: "/p".into(), home: "/h".into() };
        Self { words: words.map(str::to_owned).collect(), stdin, place }
    }
}

impl Context for Machine {
    fn cwd(&self) -> &str {
        &self.place.cwd
    }

    fn place(&self) -> &Place {
        &self.place
    }

    fn facts(&self) -> &dyn Facts {
        self
    }

    fn stdin(&self) -> Option<Stream> {
        self.stdin.clone()
    }

    fn content(&self, file: &str) -> Stream {
        let text = self.text(&path::join("/p", file)).unwrap();
        text.map_or(Stream::unknown(Taint::default()), Stream::literal)
    }

    fn variable(&self, _: &str) -> Option<String> {
        None
    }

    fn taint(&self, word: usize) -> Taint {
        Taint { fetched: false, secret: self.words.get(word).is_some_and(|w| w.contains("SECRET")) }
    }
}

impl Facts for Machine {
    fn variable(&self, _: &str) -> Option<String> {
        None
    }

    fn stat(&self, at: &str) -> Option<Stat> {
        let rest = FILES.iter().find_map(|(file, _)| path::within(at, file))?;
        let kind = if rest.is_empty() { EntryKind::File } else { EntryKind::Folder };
        Some(Stat { kind, size: 5, modified: 0 })
    }

    fn real_path(&self, at: &str) -> String {
        at.to_owned()
    }

    fn list(&self, folder: &str) -> Result<Vec<Entry>, FactError> {
        let walk = Walk { folder: folder.into(), names: Vec::new(), max_depth: Some(1) };
        Ok(self.walk(&walk)?.into_iter().skip(1).collect())
    }

    fn walk(&self, walk: &Walk) -> Result<Vec<Entry>, FactError> {
        if walk.folder == "/" {
            return Err(FactError::Deadline);
        }
        let all = FILES
            .iter()
            .flat_map(|&(file, _)| std::iter::successors(Some(file), |f| path::parent(f)));
        let entry = |full: &str| {
            let rest = path::within(&walk.folder, full)?;
            let depth = rest.split_terminator('/').count();
            let matches = |glob: &String| fast_glob::glob_match(glob, path::name(full));
            let is_named = walk.names.is_empty() || walk.names.iter().any(matches);
            (is_named && depth <= walk.max_depth.unwrap_or(depth))
                .then(|| Entry { path: rest.to_owned(), kind: self.stat(full).unwrap().kind })
        };
        Ok(all.collect::<BTreeSet<_>>().into_iter().filter_map(entry).collect())
    }

    fn text(&self, at: &str) -> Result<Option<String>, FactError> {
        Ok(FILES.iter().find(|(file, _)| *file == at).map(|(_, text)| (*text).to_owned()))
    }

    fn swept(
        &self,
        _: &str,
        _: &Sweep,
        _: &[String],
        _: &[String],
    ) -> Result<Option<String>, FactError> {
        panic!("only rules ask what a sweep takes")
    }

    fn git(&self, _: &str, question: &GitQuestion) -> Result<Vec<String>, FactError> {
        let answer = match question {
            GitQuestion::Root => "/p",
            GitQuestion::Branch => "main",
            GitQuestion::Config(key) if key == "alias.undo" => "restore",
            GitQuestion::Revision(name) if name == "main" || name == "HEAD" => name,
            GitQuestion::Refs(_) => "refs/heads/main,refs/heads/topic",
            GitQuestion::Tracked => "src/app.py,src/wip.py",
            GitQuestion::Modified => "src/wip.py",
            _ => "",
        };
        Ok(answer.split_terminator(',').map(str::to_owned).collect())
    }

    fn loss(&self, _: &Stake) -> Result<Loss, FactError> {
        panic!("only rules ask what is lost")
    }
}
