//! Builds each starting state once per test process, and gives later tests a copy of it.

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Read;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use super::Sandbox;

const SAF_HOOK: &str = env!("CARGO_BIN_EXE_saf-hook");
/// Stands for the sandbox's path in a stored file, so that the file suits any sandbox.
const ROOT: &str = "<SANDBOX>";

#[derive(Hash)]
enum Content {
    Directory,
    Link(PathBuf),
    Text(String),
    Binary(Vec<u8>),
    /// A clone's copy of `saf-hook`, which is too large to keep in memory for each clone.
    HookProgram,
}

/// Each path in a sandbox with its mode and content. A directory sorts before what it holds.
type Files = BTreeMap<PathBuf, (u32, Content)>;

impl Sandbox {
    /// Fills the directories `outputs`, by calling `build` or by copying what an earlier call built.
    /// `build` may depend only on `key` and on the directories `inputs`. Returns whether they were copied.
    pub(super) fn build_once(&self, key: impl Hash, inputs: &[&str], outputs: &[&str], build: impl FnOnce()) -> bool {
        static BUILT: Mutex<BTreeMap<u64, Arc<OnceLock<Files>>>> = Mutex::new(BTreeMap::new());
        let mut hasher = DefaultHasher::new();
        (key, outputs, self.read_files(inputs)).hash(&mut hasher);
        let slot = BUILT.lock().unwrap().entry(hasher.finish()).or_default().clone();

        let mut is_copy = true;
        let files = slot.get_or_init(|| {
            is_copy = false;
            build();
            self.read_files(outputs)
        });
        if is_copy {
            self.write_files(files);
        }
        is_copy
    }

    fn read_files(&self, directories: &[&str]) -> Files {
        let mut files = Files::new();
        let mut pending = Vec::from_iter(directories.iter().map(PathBuf::from));
        while let Some(name) = pending.pop() {
            let path = self.root.join(&name);
            // A Git process that outlives its command may remove a lock file at any time.
            let Ok(metadata) = path.symlink_metadata() else { continue };
            let content = if metadata.is_dir() {
                pending.extend(path.read_dir().unwrap().map(|entry| name.join(entry.unwrap().file_name())));
                Content::Directory
            } else if metadata.is_symlink() {
                Content::Link(path.read_link().unwrap())
            } else if name.ends_with("bin/saf") && metadata.len() == Path::new(SAF_HOOK).metadata().unwrap().len() {
                Content::HookProgram
            } else if name.extension().is_some_and(|extension| extension == "lock") && name.iter().any(is_git_dir) {
                continue;
            } else {
                match String::from_utf8(fs::read(&path).unwrap()) {
                    Ok(text) => Content::Text(text.replace(self.root.to_str().unwrap(), ROOT)),
                    Err(binary) => Content::Binary(binary.into_bytes()),
                }
            };
            files.insert(name, (metadata.permissions().mode(), content));
        }
        files
    }

    fn write_files(&self, files: &Files) {
        for (name, (mode, content)) in files {
            let path = self.root.join(name);
            match content {
                Content::Link(target) => {
                    symlink(target, &path).unwrap();
                    continue;
                }
                Content::Directory => fs::create_dir_all(&path).unwrap(),
                Content::Text(text) => {
                    let text = text.replace(ROOT, self.root.to_str().unwrap());
                    if mode & 0o100 == 0 {
                        fs::write(&path, text).unwrap()
                    } else {
                        write_program(&path, text.as_bytes())
                    }
                }
                Content::Binary(bytes) => fs::write(&path, bytes).unwrap(),
                Content::HookProgram => write_program(&path, File::open(SAF_HOOK).unwrap()),
            }
            fs::set_permissions(&path, Permissions::from_mode(*mode)).unwrap();
        }
    }
}

/// Writes an executable file, and returns once it can be run.
///
/// A child process that another test starts meanwhile inherits the open file for a moment, and until it lets go,
/// running the file fails with "Text file busy". The child inherits the lock too, so waiting for the lock is enough.
pub fn write_program(path: &Path, mut content: impl Read) {
    let mut file = File::create(path).unwrap();
    file.lock().unwrap();
    std::io::copy(&mut content, &mut file).unwrap();
    file.set_permissions(Permissions::from_mode(0o755)).unwrap();
    drop(file);
    File::open(path).unwrap().lock_shared().unwrap();
}

fn is_git_dir(name: &std::ffi::OsStr) -> bool {
    name.as_encoded_bytes().ends_with(b".git")
}
