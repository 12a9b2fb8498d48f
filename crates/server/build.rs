//! Packs the console's files into one blob, so that they add no relocations to the program.
//!
//! Each file is its path, a space, its length, a line break, and its bytes.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=console");
    let mut blob = Vec::new();
    pack(Path::new("console"), "", &mut blob)?;
    fs::write(PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default()).join("console"), blob)
}

fn pack(folder: &Path, prefix: &str, blob: &mut Vec<u8>) -> io::Result<()> {
    let mut entries = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries {
        let name = entry.file_name().to_string_lossy().into_owned();
        if entry.file_type()?.is_dir() {
            pack(&entry.path(), &format!("{prefix}/{name}"), blob)?;
        } else if !name.starts_with('.') {
            let bytes = fs::read(entry.path())?;
            blob.extend(format!("{prefix}/{name} {}\n", bytes.len()).bytes().chain(bytes));
        }
    }
    Ok(())
}
