//! On Linux with glibc, links the program statically and at a fixed address. It starts before every
//! action, and so needs neither the dynamic loader nor relocation. `SEAMGATE_PLAIN_LINK=1` switches
//! that off.
//!
//! `RUSTFLAGS` would say the same, but would also reach the language packages' shared libraries,
//! and `cargo install` reads `.cargo/config.toml` only in a checkout.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs, io};

const ARCHIVES: [&str; 4] = ["libc.a", "libm.a", "libgcc_eh.a", "libgcc.a"];

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-env-changed=SEAMGATE_PLAIN_LINK");
    println!("cargo::rustc-check-cfg=cfg(static_glibc)");
    let variable = |name| env::var(name).unwrap_or_default();
    if !variable("TARGET").contains("-linux-gnu") || !variable("SEAMGATE_PLAIN_LINK").is_empty() {
        return Ok(());
    }
    if let Some(missing) = ARCHIVES.into_iter().find(|archive| is_missing(archive)) {
        println!(
            "cargo::error=seamgate is linked statically, and the linker has no {missing}. Install \
             the static C library (glibc-static on Fedora, libc6-dev on Debian), or set \
             SEAMGATE_PLAIN_LINK=1 for a dynamic program that starts more slowly."
        );
    }
    // rustc names the C libraries as shared ones, so stand-ins of those names lead to the archives.
    let folder = PathBuf::from(variable("OUT_DIR"));
    let stand_in = format!("GROUP(-l:{})", ARCHIVES.join(" -l:"));
    for library in ["c", "m", "dl", "rt", "util", "pthread", "gcc_s"] {
        fs::write(folder.join(format!("lib{library}.so")), &stand_in)?;
    }
    for argument in [&format!("-L{}", folder.display()), "-static", "-no-pie"] {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
    println!("cargo::rustc-cfg=static_glibc");
    Ok(())
}

/// The linker answers with the bare name where it has no such file.
fn is_missing(archive: &str) -> bool {
    let linker = env::var("RUSTC_LINKER").unwrap_or_else(|_| "cc".into());
    let found = Command::new(linker).arg(format!("-print-file-name={archive}")).output();
    found.is_ok_and(|found| found.stdout.trim_ascii() == archive.as_bytes())
}
