//! Git starts saf seven times in one commit, and loading libraries and relocating would be most of its work.
//! So with glibc it is linked statically, at a fixed address, wherever the static libraries are installed.
//!
//! Rust's `crt-static` does that, but only for a whole build, and the Python module must stay dynamic.

use std::env::var;
use std::path::{Path, PathBuf};
use std::process::Command;

fn archive(name: &str) -> Option<PathBuf> {
    let linker = var("RUSTC_LINKER").unwrap_or_else(|_| "cc".to_owned());
    let printed = Command::new(linker).arg(format!("-print-file-name=lib{name}.a")).output().ok()?.stdout;
    Some(PathBuf::from(String::from_utf8(printed).ok()?.trim_end())).filter(|path| path.is_absolute())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=build.rs\ncargo::rustc-check-cfg=cfg(static_glibc)");
    let is_native_glibc = var("TARGET")?.ends_with("-linux-gnu") && var("TARGET")? == var("HOST")?;
    // Flags of the builder's own, such as a sanitizer or a distribution's hardening, go first.
    if !is_native_glibc || !var("CARGO_ENCODED_RUSTFLAGS")?.is_empty() {
        return Ok(());
    }
    let Some(archives) = ["c", "m", "gcc_eh", "gcc"].map(archive).into_iter().collect::<Option<Vec<_>>>() else {
        return Ok(());
    };
    // The linker finds these scripts before the shared libraries of the same names.
    let script = format!("GROUP({})\n", String::from_iter(archives.iter().map(|path| format!("{path:?} "))));
    let directory = var("OUT_DIR")?;
    for name in ["c", "m", "gcc_s", "dl", "pthread", "rt", "util"] {
        std::fs::write(Path::new(&directory).join(format!("lib{name}.a")), &script)?;
    }
    for argument in [&format!("-L{directory}"), "-static", "-no-pie"] {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
    println!("cargo::rustc-cfg=static_glibc");
    Ok(())
}
