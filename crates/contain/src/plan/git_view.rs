//! Keeps git inside from taking covers for changes.
//!
//! Left alone, `git add -A` would commit a hidden file as an empty one. So covered paths are
//! ignored, and a hidden file that is tracked reads to git as what the index already has.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use seamgate_world::Checkout;

use super::{Content, Cover, Plan, Staged};
use crate::error::{Context, Result};
use crate::memo::{self, Stamp};
use crate::sandbox::STAGE;
use crate::survey::Survey;

const SYMBOLIC_LINK: u32 = 0o120_000;
const SUBMODULE: u32 = 0o160_000;

/// A tracked file's path from the top, its mode and its size.
type Entry = (Vec<u8>, u32, u32);

pub(super) fn add(plan: &mut Plan, survey: &Survey, checkout: &Checkout) -> Result {
    let top = Path::new(&checkout.top);
    let in_tree =
        plan.covers.iter().filter_map(|(path, cover)| Some((path.strip_prefix(top).ok()?, cover)));
    let (mut ignored, mut hidden) = (Vec::new(), Vec::new());
    for (path, cover) in in_tree.filter(|(path, _)| !path.starts_with(".git")) {
        let is_reserved = plan.reserved.contains_key(&top.join(path));
        if is_reserved || matches!(cover, Cover::Hidden(_)) {
            ignored.extend([&b"\n"[..], &pattern(path.as_os_str().as_bytes())].concat());
            hidden.extend((!is_reserved).then(|| path.to_owned()));
        }
    }

    let folder = PathBuf::from(format!("git-{}", plan.git_settings.len()));
    let mut attributes = Vec::new();
    for (cover, (path, mode, size)) in tracked(&survey.site.state, checkout, &hidden)? {
        let name = Path::new(OsStr::from_bytes(&path));
        // An agent can write the index.
        if !name.components().all(|step| matches!(step, Component::Normal(_))) {
            continue;
        }
        // With the size that git remembers, it compares contents instead of assuming a change.
        let content = match mode {
            SYMBOLIC_LINK => {
                Content::Link(fs::read_link(top.join(name)).unwrap_or("absent".into()))
            }
            SUBMODULE => continue,
            _ => Content::Blank { size, mode: mode & 0o555, is_sparse: name != hidden[cover] },
        };
        plan.staged.push(Staged { name: folder.join("tree").join(name), content });
        let stand_in = Cover::Hidden(Some(folder.join("tree").join(&hidden[cover])));
        plan.covers.insert(top.join(&hidden[cover]), stand_in);
        attributes.extend([&b"\n"[..], &pattern(&path), b" filter=seamgate-hidden"].concat());
    }

    let staged = Path::new(STAGE).join(&folder);
    // Switching to a remote's branch would fail, since its upstream cannot be recorded.
    let config = format!(
        "[branch]\nautoSetupMerge = false\n\
         [core]\nexcludesFile = {0}/ignore\nattributesFile = {0}/attributes\n\
         [filter \"seamgate-hidden\"]\nclean = cat >/dev/null && git cat-file blob :0:%f\nsmudge = cat\nrequired\n",
        staged.display()
    );
    let users = checkout.user_files().to("read git's configuration")?;
    let shown = |file: String| {
        Some(crate::site::real(file.as_ref())).filter(|own| !survey.is_hidden(own) && own.is_file())
    };
    let [own_ignored, own_attributes] =
        users.map(|file| shown(file).and_then(|own| fs::read(own).ok()).unwrap_or_default());
    let files = [
        ("config", config.into_bytes()),
        ("ignore", [own_ignored, ignored].concat()),
        ("attributes", [own_attributes, attributes].concat()),
    ];
    plan.staged.extend(
        files.map(|(name, text)| Staged { name: folder.join(name), content: Content::Text(text) }),
    );
    let git_folder = String::from_utf8_lossy(&pattern(&checkout.git.as_bytes()[1..])).into_owned();
    let include = staged.join("config").to_string_lossy().into_owned();
    plan.git_settings.push((format!("includeIf.gitdir:{git_folder}.path"), include));
    Ok(())
}

/// The tracked files at or beneath each of `paths`, with that one's position. A large index takes
/// longer to read than the rest of the start, so the answer is kept.
fn tracked(state: &Path, checkout: &Checkout, paths: &[PathBuf]) -> Result<Vec<(usize, Entry)>> {
    let index = fs::metadata(Path::new(&checkout.git).join("index"));
    let Some(index) = index.ok().filter(|_| !paths.is_empty()) else { return Ok(Vec::new()) };
    let (file, question) = (
        memo::file(state, "tracked", &checkout.git),
        (
            Stamp::of(&index),
            paths.iter().map(|own| own.as_os_str().as_bytes()).collect::<Vec<_>>().join(&0),
        ),
    );
    match fs::read(&file).ok().and_then(|bytes| memo::decode::<((Stamp, Vec<u8>), _)>(&bytes)) {
        Some((asked, answer)) if asked == question => return Ok(answer),
        _ => {}
    }
    let mut answer = Vec::new();
    for (at, path) in paths.iter().enumerate() {
        let files = checkout.tracked(path.as_os_str().as_bytes()).to("read git's index")?;
        answer.extend(files.into_iter().map(|own| (at, (own.path, own.mode, own.size))));
    }
    // A file with a conflict has several entries.
    answer.dedup_by(|a, b| a.1.0 == b.1.0);
    memo::write(&file, &(question, &answer));
    Ok(answer)
}

/// A pattern for `path` from the top, with nothing in it that git's files give a meaning to.
fn pattern(path: &[u8]) -> Vec<u8> {
    let bytes = path.iter().flat_map(|&byte| match byte {
        b'*' | b'?' | b'[' | b'\\' => vec![b'\\', byte],
        _ if byte.is_ascii_whitespace() => b"[[:space:]]".to_vec(),
        _ => vec![byte],
    });
    std::iter::once(b'/').chain(bytes).collect()
}
