//! A project whose Gaffer provider is a shell script. A test writes its answers and its work to files in `~`.

use std::ops::Deref;

use serde_json::{Value, json};

use crate::kit::{Run, Team, Worktree};

const PROVIDER: &str = r#"request=$(cat)
printf '%s\n' "$request" >> ~/requests
field() { printf '%s\n' "$request" | sed -n "s/.*$1\"\([A-Za-z0-9-]*\)\".*/\1/p"; }
wait_for() { for _ in $(seq 1200); do [ -e ~/$1 ] && return; sleep 0.05; done; exit 1; }
role=$(field '"role":') class=$(field '"class":')
[ $role = worker ] || exec cat ~/$role
. ~/$(field '"item":{"id":').sh
echo '{"status": "complete"}'
"#;

pub struct GafferProject {
    pub team: Team,
    pub ana: Worktree,
    pub home: Worktree,
}

impl GafferProject {
    pub fn new() -> Self {
        Self::with(json!({}), &[])
    }

    /// With more `gaffer` settings and files. Verification is `~/verify.sh`.
    pub fn with(more: Value, files: &[(&str, &str)]) -> Self {
        Self::with_settings(json!({}), more, files)
    }

    /// With the keys of `top` added to `saf.json` too.
    pub fn with_settings(top: Value, more: Value, files: &[(&str, &str)]) -> Self {
        let mut gaffer =
            json!({"providers": {"script": {"command": ["sh", "provider.sh"]}}, "workers": {"STRONG": "script"}});
        gaffer.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        let mut settings = json!({"verify": [{"id": "test", "run": ["sh", "verify.sh"]}], "gaffer": gaffer});
        settings.as_object_mut().unwrap().extend(top.as_object().unwrap().clone());
        let settings = settings.to_string();
        let own = [(".safrs/saf.json", &*settings), ("provider.sh", PROVIDER), ("verify.sh", ". ~/verify.sh\n")];
        let team = Team::with(&[&own, files].concat());
        let (ana, home) = (team.member("ana"), team.directory("home"));
        home.write("verify.sh", "true").write("requests", "");
        Self { team, ana, home }
    }

    /// Each item is its id, its scope, what it depends on, and what its worker does.
    pub fn plan(&self, items: &[(&str, &str, &[&str], &str)]) -> &Self {
        let items = items.iter().map(|(id, scope, depends_on, script)| {
            self.home.write(&format!("{id}.sh"), script);
            json!({"id": id, "objective": format!("Do {id}"), "scopes": [scope], "depends_on": depends_on})
        });
        self.home.write("planner", json!({"items": Vec::from_iter(items)}).to_string());
        self
    }

    pub fn solo(&self, scope: &str, script: &str) -> &Self {
        self.plan(&[("solo", scope, &[], script)])
    }

    pub fn gaffer(&self, words: &str) -> Run {
        self.sh(&format!("mkdir -p ~/tmp && TMPDIR=~/tmp saf gaffer {words} --json"))
    }

    #[track_caller]
    pub fn ready(&self) -> Value {
        let result = self.gaffer("run Work").ok().json();
        assert_eq!((&result["ok"], &result["status"]), (&json!(true), &json!("READY")));
        self.assert_cleaned_up();
        result
    }

    #[track_caller]
    pub fn blocked(&self, code: &str) -> Value {
        let result = self.gaffer("run Work").exits(1).json();
        assert_eq!((&result["ok"], &result["status"]), (&json!(false), &json!("BLOCKED")), "{result:#}");
        assert_eq!(result["problems"][0]["code"], code, "{result:#}");
        self.assert_cleaned_up();
        result
    }

    #[track_caller]
    pub fn interrupted(&self, exit: i32, code: &str) -> Value {
        let result = self.gaffer("run Work").exits(exit).json();
        assert_eq!(
            (text(&result["status"]), text(&result["problems"][0]["code"])),
            ("INTERRUPTED", code),
            "{result:#}"
        );
        result
    }

    #[track_caller]
    pub fn resumed(&self, result: &Value) -> Value {
        self.gaffer(&format!("resume {}", text(&result["run_id"]))).ok().json()
    }

    #[track_caller]
    pub fn assert_cleaned_up(&self) {
        assert!(!self.tasks().iter().any(|task| task["actor"] == "ana@example.com"), "a lease is left");
        assert_eq!(self.out("git worktree list | wc -l"), "1");
        assert_eq!(self.out("ls ~/tmp"), "");
    }

    pub fn requests(&self, role: &str) -> Vec<Value> {
        let all = self.home.read("requests");
        all.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).filter(|it| it["role"] == role).collect()
    }

    /// The files that a run's branch has changed.
    pub fn changed(&self, result: &Value) -> String {
        self.out(&format!("git diff --name-only HEAD {} | xargs", text(&result["branch"])))
    }
}

impl Deref for GafferProject {
    type Target = Worktree;

    fn deref(&self) -> &Worktree {
        &self.ana
    }
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// Each item's state, with its failure class if it has one.
pub fn states(result: &Value) -> Vec<String> {
    let word =
        |item: &Value| format!("{} {}", text(&item["state"]), item["failure_class"].as_str().unwrap_or_default());
    result["items"].as_array().unwrap().iter().map(|item| word(item).trim().to_owned()).collect()
}
