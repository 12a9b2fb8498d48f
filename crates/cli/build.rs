//! Links the program so that it starts quickly, since it starts before every action.
//!
//! It is done here, and not with `RUSTFLAGS`, so that it holds however the program is installed and
//! leaves the language packages' shared libraries alone. `SEAMGATE_PLAIN_LINK=1` switches it off.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=hot-functions.txt");
    println!("cargo::rerun-if-env-changed=SEAMGATE_PLAIN_LINK");
    println!("cargo::rustc-check-cfg=cfg(static_glibc)");
    let variable = |name| env::var(name).unwrap_or_default();
    // Someone who chooses a linker or a target has a set-up of which nothing is known here.
    let is_usual = variable("TARGET").ends_with("-linux-gnu")
        && variable("TARGET") == variable("HOST")
        && !variable("CARGO_ENCODED_RUSTFLAGS").contains("link")
        && variable("RUSTC_LINKER").is_empty()
        && variable("SEAMGATE_PLAIN_LINK").is_empty();
    if !is_usual {
        return Ok(());
    }
    let folder = PathBuf::from(variable("OUT_DIR"));
    if variable("PROFILE") == "release" {
        gather_hot_functions(&folder)?;
    }
    if glibc_version().is_some_and(|version| version >= (2, 36)) {
        link_argument("-Wl,-z,pack-relative-relocs");
    }
    // The first file is the start-up code of a static program whose addresses are randomised.
    if ["rcrt1.o", "libc.a", "libm.a", "libgcc_eh.a"].into_iter().all(is_installed) {
        link_statically(&folder)?;
    }
    Ok(())
}

fn link_argument(argument: &str) {
    println!("cargo::rustc-link-arg-bins={argument}");
}

fn glibc_version() -> Option<(u32, u32)> {
    let answer = Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?.stdout;
    let (major, minor) =
        str::from_utf8(&answer).ok()?.trim().strip_prefix("glibc ")?.split_once('.')?;
    Some((major.parse().ok()?, minor.parse().ok()?))
}

fn is_installed(file: &str) -> bool {
    let found = Command::new("cc").arg(format!("-print-file-name={file}")).output();
    found.is_ok_and(|found| found.stdout.starts_with(b"/"))
}

/// Puts the functions that a hook runs side by side, and then the gateway's and the server's, so
/// that few pages are faulted in.
fn gather_hot_functions(folder: &Path) -> io::Result<()> {
    let names = fs::read_to_string("hot-functions.txt")?;
    let groups = names.split("\n\n").map(|group| {
        let names = group.lines().filter(|line| !line.starts_with('#'));
        // The compiler takes whatever runs only once for unlikely, and files it apart.
        let sections = names.map(|name| format!(" .text.{name} .text.unlikely.{name}"));
        format!("*({})\n", sections.collect::<String>())
    });
    let sections: String = groups.collect();
    let script = folder.join("hot.ld");
    fs::write(&script, format!("SECTIONS {{ .text.hot : {{ {sections} }} }} INSERT AFTER .text;"))?;
    link_argument(&format!("-T{}", script.display()));
    Ok(())
}

/// rustc names the C libraries as shared ones, so stand-ins of those names lead to the archives.
fn link_statically(folder: &Path) -> io::Result<()> {
    for library in ["c", "m", "dl", "rt", "util", "pthread", "gcc_s"] {
        let stand_in = "GROUP(-l:libc.a -l:libm.a -l:libgcc_eh.a -l:libgcc.a)";
        fs::write(folder.join(format!("lib{library}.so")), stand_in)?;
    }
    link_argument(&format!("-L{}", folder.display()));
    link_argument("-static-pie");
    if env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|architecture| architecture == "x86_64") {
        link_argument("-Wl,--entry=map_data_and_start");
    }
    println!("cargo::rustc-cfg=static_glibc");
    Ok(())
}
