//! A stand-in for a virtual environment into which the project was installed from another checkout.
//!
//! It has the same programs and packages. But every start of its Python runs our hook, whatever flags and variables
//! it is given, and what a `verify` command installs does not replace what the user has installed.

use std::fs;
use std::io::{self, Read};
use std::path::Path;

use bstr::ByteSlice;

use super::{entries, link};

const MARK: &str = "pyvenv.cfg";

/// The virtual environment that `path` is, or whose `bin` it is or is in.
pub fn containing(path: &Path) -> Option<&Path> {
    let top = path.ancestors().take(3).find(|top| cfg!(unix) && top.join(MARK).is_file())?;
    (path == top || path.starts_with(top.join("bin"))).then_some(top)
}

/// Fills the empty directory `ours`. `hook` is the directory of `sitecustomize.py`.
pub fn create_stand_in(theirs: &Path, ours: &Path, hook: &Path) -> io::Result<()> {
    let in_ours = |path: &Path| path.strip_prefix(theirs).map(|inside| ours.join(inside)).map_err(io::Error::other);
    // Python finds its environment by this file, beside the directory that it was started from.
    fs::copy(theirs.join(MARK), ours.join(MARK))?;
    for entry in entries(theirs).filter(|it| ![MARK, "bin", "lib", "lib64"].iter().any(|own| it.ends_with(own))) {
        link(&entry, &in_ours(&entry)?)?;
    }
    fs::create_dir(ours.join("bin"))?;
    for program in entries(&theirs.join("bin")) {
        copy_program(&program, &in_ours(&program)?, theirs, ours)?;
    }
    let versions = ["lib", "lib64"].into_iter().flat_map(|name| entries(&theirs.join(name)));
    for packages in versions.map(|version| version.join("site-packages")).filter(|packages| packages.is_dir()) {
        let [given, hook] = [&packages, hook].map(|path| serde_json::json!(path.to_string_lossy()));
        let line =
            format!("import site, sys; site.addsitedir({given}); {hook} in sys.path or sys.path.insert(0, {hook})\n");
        fs::create_dir_all(in_ours(&packages)?)?;
        fs::write(in_ours(&packages)?.join("saf.pth"), line)?;
    }
    Ok(())
}

/// A script names its environment, so it is rewritten. Anything else is linked to.
fn copy_program(from: &Path, to: &Path, theirs: &Path, ours: &Path) -> io::Result<()> {
    let mut start = Vec::new();
    let is_text =
        fs::File::open(from).and_then(|file| file.take(64).read_to_end(&mut start)).is_ok() && !start.contains(&0);
    if !is_text {
        return link(from, to);
    }
    let [given, real, ours] =
        [theirs, &dunce::canonicalize(theirs)?, ours].map(|it| it.as_os_str().as_encoded_bytes().to_vec());
    let text = fs::read(from)?;
    fs::write(to, text.replace(if text.contains_str(&real) { real } else { given }, ours))?;
    fs::set_permissions(to, fs::metadata(from)?.permissions())
}
