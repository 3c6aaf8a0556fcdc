//! A directory that a run is confined to, as `HEAD` has it.

use std::collections::BTreeMap;

use saf_engine::{CommandResult, Context};
use saf_repo::Id;
use saf_report::Problem;
use saf_rules::code::Code;
use saf_rules::document;
use saf_rules::policy::VerifyCommand;
use saf_rules::risk::Risk;
use saf_rules::scope::Scope;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const CONTRACT: &str = "project.contract.json";
const VERIFYING: [&str; 4] = ["lint", "typecheck", "test", "build"];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Capsule {
    pub id: String,
    pub path: String,
    pub risk: Risk,
    pub commands: Vec<VerifyCommand>,
}

#[derive(Deserialize)]
struct Contract {
    risk: Option<Risk>,
    #[serde(default)]
    commands: BTreeMap<String, Option<Command>>,
}

#[derive(Deserialize)]
struct Command {
    program: Option<String>,
    args: Option<Vec<String>>,
}

fn read<T: DeserializeOwned>(cx: &Context, commit: Id, path: &str) -> CommandResult<Option<T>> {
    let content = cx.repo().objects().file_at(cx.repo().objects().commit(commit)?.tree, path)?;
    let read = content.map(|content| document::from_bytes(&content)).transpose();
    Ok(read.map_err(|error| Problem::new(Code::InputInvalid, error).at(path))?)
}

impl Capsule {
    pub fn find(cx: &Context, commit: Id, id: &str) -> CommandResult<Self> {
        let policy: Value = read(cx, commit, ".safrs/policy.json")?.unwrap_or_default();
        let root = policy["repository"]["project_capsule_root"].as_str().unwrap_or("projects");
        let absent = || {
            let message = format!("`HEAD` has no `{root}/{id}/{CONTRACT}`");
            Problem::new(Code::CapsuleNotFound, message).fix(format!("git ls-files ':/*{CONTRACT}'"))
        };
        let place: Scope = format!("{root}/{id}/").parse().map_err(|_| absent())?;
        let path = place.as_str().trim_end_matches('/').to_owned();
        let contract: Contract = read(cx, commit, &format!("{path}/{CONTRACT}"))?.ok_or_else(absent)?;
        let commands = VERIFYING.into_iter().filter_map(|name| {
            let Command { program, args } = contract.commands.get(name)?.as_ref()?;
            let run = Vec::from_iter([program.as_ref()?].into_iter().chain(args.iter().flatten()));
            document::from_value(&json!({"id": name, "run": run, "timeout_seconds": u32::MAX})).ok()
        });
        Ok(Self {
            id: id.trim_matches('/').to_owned(),
            path,
            risk: contract.risk.unwrap_or_default(),
            commands: commands.collect(),
        })
    }

    pub fn contains(&self, scope: &Scope) -> bool {
        scope.as_str().starts_with(&format!("{}/", self.path))
    }
}
