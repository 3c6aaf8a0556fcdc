//! What the workspace's tests share.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::kit::{Run, SAF, Team, Worktree, eventually};

/// A clone whose committed `workspace` settings are these.
pub fn clone_with(settings: Value) -> Worktree {
    Team::with(&[(".safrs/saf.json", &json!({"workspace": settings}).to_string())]).member("ana")
}

pub fn write(path: &str, content: &str) -> Value {
    json!({"kind": "write_file", "path": path, "content": content})
}

pub fn batch(edits: &[Value]) -> Value {
    json!({"version": 1, "edits": edits})
}

pub fn validated(edits: &[Value], script: &str) -> Value {
    json!({"version": 1, "edits": edits, "validate": [{"argv": ["sh", "-c", script]}]})
}

impl Worktree {
    pub fn workspace(&self, words: &str) -> Run {
        self.sh(&format!("saf workspace --json {words}"))
    }

    pub fn apply(&self, batch: &Value, flags: &str) -> Run {
        self.write("../batch.json", batch.to_string()).workspace(&format!("apply ../batch.json {flags}"))
    }

    pub fn propose(&self, batch: &Value) -> String {
        self.write("../batch.json", batch.to_string()).workspace("propose --batch ../batch.json").ok().id()
    }

    /// Starts `saf workspace WORDS`, whose command must touch `../started`, and waits for that.
    pub fn start(&self, words: &[&str]) -> Child {
        let child = self.command(SAF).arg("workspace").args(words).stdout(Stdio::null()).spawn().unwrap();
        eventually(|| self.dir.join("../started").exists());
        child
    }

    /// Every path but `.git`, with its mode and content.
    pub fn contents(&self) -> BTreeMap<String, (u32, String)> {
        fn visit(directory: &Path, prefix: &str, found: &mut BTreeMap<String, (u32, String)>) {
            for entry in directory.read_dir().unwrap().map(Result::unwrap) {
                let (name, about) = (entry.file_name().into_string().unwrap(), entry.metadata().unwrap());
                if name != ".git" && name != ".safrs-control-plane" {
                    let content = if about.is_file() { std::fs::read(entry.path()).unwrap() } else { Vec::new() };
                    found.insert(
                        format!("{prefix}{name}"),
                        (about.permissions().mode(), String::from_utf8_lossy(&content).into()),
                    );
                    if about.is_dir() {
                        visit(&entry.path(), &format!("{prefix}{name}/"), found);
                    }
                }
            }
        }
        let mut found = BTreeMap::new();
        visit(&self.dir, "", &mut found);
        found
    }
}

impl Run {
    pub fn id(&self) -> String {
        self.json()["id"].as_str().unwrap_or_else(|| panic!("{self}")).to_owned()
    }

    /// It exited with `exit`, and its first problem has this code.
    #[track_caller]
    pub fn fails(&self, exit: i32, code: &str) -> &Self {
        assert_eq!(self.exits(exit).json()["problems"][0]["code"], code, "{self}");
        self
    }
}
