//! The three workflows of `saf init --github`, and the grants that the policy must hold for them.

use std::path::Path;

use saf_engine::{CommandResult, Context, Error, Result, work_tree_policy};
use saf_report::Problem;
use saf_rules::code::Code;
use saf_rules::document;
use saf_rules::policy::PolicyFile;
use serde_json::{Map, Value, json};

const DIRECTORY: &str = ".github/workflows";

/// A placeholder line in each template, and the steps that replace it and build `saf`.
const INSTALL: (&str, &str) = ("      # install saf\n", include_str!("../workflows/install-steps.yml"));
const DEFAULT_BRANCHES: &str = r#"["main","master"]"#;

struct Workflow {
    name: &'static str,
    template: &'static str,
    /// The scopes in which it asks for `write`.
    writes: &'static [&'static str],
}

const WORKFLOWS: [Workflow; 3] = [
    Workflow { name: "safrs-pr-gates.yml", template: include_str!("../workflows/safrs-pr-gates.yml"), writes: &[] },
    Workflow {
        name: "safrs-task-control.yml",
        template: include_str!("../workflows/safrs-task-control.yml"),
        writes: &["contents"],
    },
    Workflow {
        name: "safrs-publish.yml",
        template: include_str!("../workflows/safrs-publish.yml"),
        writes: &["contents", "pull-requests"],
    },
];

#[derive(Default)]
pub struct Installed {
    /// From the repository root.
    pub written: Vec<String>,
    /// The workflows that differ from this version's, and were left alone.
    pub kept: Vec<String>,
}

pub fn install(cx: &Context) -> CommandResult<Installed> {
    let root = cx.work_dir()?;
    let tree = cx.repo().objects().tree_of(cx.repo().refs().head()?)?;
    // A tracked file may be absent from a sparse checkout.
    let current = |path: &str| match std::fs::read(root.join(path)) {
        Ok(content) => Ok(Some(content)),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(cx.repo().objects().file_at(tree, path)?),
        Err(error) => Err(Error::new(format!("cannot read `{path}`: {error}"))),
    };
    let policy = work_tree_policy(root)?;
    let protected = policy.settings.protected_ref_names().filter_map(|name| name.strip_prefix("refs/heads/"));
    let branches = Vec::from_iter(protected);
    let branches = if branches.is_empty() { DEFAULT_BRANCHES.to_owned() } else { json!(branches).to_string() };

    let mut installed = Installed::default();
    for workflow in &WORKFLOWS {
        let path = workflow.path();
        let text = workflow.template.replace(INSTALL.0, INSTALL.1).replace(DEFAULT_BRANCHES, &branches);
        match current(&path)? {
            None => installed.write(root, path, &text)?,
            Some(content) if String::from_utf8_lossy(&content).lines().eq(text.lines()) => {}
            Some(_) => installed.kept.push(path),
        }
    }
    for (file, grant) in [(PolicyFile::Automation, grant_writes as Grant), (PolicyFile::Settings, allow_contents_write)]
    {
        let invalid = |cause: String| Problem::new(Code::PolicyInvalid, cause).at(file.path());
        let content = current(&file.path())?.unwrap_or_else(|| file.default_text().into());
        let before: Map<String, Value> = document::from_bytes(&content).map_err(|error| invalid(error.0))?;
        let mut keys = before.clone();
        grant(&mut keys).map_err(invalid)?;
        if keys != before {
            installed.write(root, file.path(), &format!("{:#}\n", Value::Object(keys)))?;
        }
    }
    Ok(installed)
}

impl Workflow {
    fn path(&self) -> String {
        format!("{DIRECTORY}/{}", self.name)
    }
}

impl Installed {
    fn write(&mut self, root: &Path, path: String, text: &str) -> Result<()> {
        saf_store::replace_file(&root.join(&path), text.as_bytes())?;
        self.written.push(path);
        Ok(())
    }
}

type Grant = fn(&mut Map<String, Value>) -> std::result::Result<(), String>;

fn grant_writes(policy: &mut Map<String, Value>) -> std::result::Result<(), String> {
    let grants = object_at(policy, "workflow_write_permissions")?;
    for workflow in &WORKFLOWS {
        for scope in workflow.writes {
            object_at(grants, &workflow.path())?.insert((*scope).to_owned(), json!("write"));
        }
    }
    Ok(())
}

fn allow_contents_write(settings: &mut Map<String, Value>) -> std::result::Result<(), String> {
    let allowed = object_at(settings, "checks")?.entry("contents_write").or_insert(json!([]));
    let allowed = allowed.as_array_mut().ok_or("`checks.contents_write` must be an array")?;
    for workflow in WORKFLOWS.iter().filter(|workflow| workflow.writes.contains(&"contents")) {
        let path = json!(workflow.path());
        if !allowed.contains(&path) {
            allowed.push(path);
        }
    }
    Ok(())
}

fn object_at<'a>(
    keys: &'a mut Map<String, Value>,
    key: &str,
) -> std::result::Result<&'a mut Map<String, Value>, String> {
    keys.entry(key).or_insert(json!({})).as_object_mut().ok_or_else(|| format!("`{key}` must be an object"))
}
