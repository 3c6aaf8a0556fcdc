//! `gaffer` and `verify` in `.safrs/saf.json`, as they are frozen when a run starts.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::path::Path;

use saf_engine::{CommandError, CommandResult};
use saf_report::Problem;
use saf_rules::budget::{DIMENSIONS, SPEND};
use saf_rules::code::Code;
use saf_rules::document;
use saf_rules::policy::{Policy, VerifyCommand};
use serde::{Deserialize, Serialize};

use crate::built_in::BuiltIn;
use crate::capsule::Capsule;
use crate::item::Class;
use crate::provider::Provider;

pub const SETTINGS_FILE: &str = ".safrs/saf.json";
pub const EDIT_SETTINGS: &str = "${EDITOR:-vi} \"$(git rev-parse --show-toplevel)/.safrs/saf.json\"";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Written {
    providers: BTreeMap<String, WrittenProvider>,
    workers: BTreeMap<Class, String>,
    planner: Option<String>,
    reviewer: Option<String>,
    budgets: BTreeMap<String, u64>,
    max_parallel: Option<NonZeroU64>,
    max_attempts: Option<NonZeroU64>,
    max_worker_calls: Option<NonZeroU64>,
    timeout_seconds: Option<NonZeroU64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenProvider {
    command: Option<Vec<String>>,
    builtin: Option<BuiltIn>,
    model: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Settings {
    pub economy: Provider,
    pub strong: Provider,
    pub planner: Provider,
    pub reviewer: Option<Provider>,
    /// Each with the directory that it runs in.
    pub verify: Vec<(String, VerifyCommand)>,
    pub budgets: BTreeMap<String, u64>,
    pub max_parallel: u64,
    pub max_attempts: u64,
    pub max_worker_calls: u64,
    pub timeout_seconds: u64,
}

fn invalid(fault: impl std::fmt::Display) -> CommandError {
    Problem::new(Code::ConfigInvalid, format!("in `gaffer`: {fault}")).at(SETTINGS_FILE).fix(EDIT_SETTINGS).into()
}

impl Settings {
    /// The providers are the protected branch's if it has any, though `HEAD` may add a reviewer.
    /// Each limit is the lower of its and `HEAD`'s.
    pub fn of(policy: &Policy, root: &Path, capsule: Option<&Capsule>) -> CommandResult<Self> {
        let versions = policy
            .settings
            .gaffer
            .versions()
            .iter()
            .filter(|version| version.as_object().is_some_and(|it| !it.is_empty()));
        let versions: Vec<Written> =
            versions.map(|version| document::from_value(version).map_err(invalid)).collect::<CommandResult<_>>()?;
        let Some((written, strong)) = versions.iter().find_map(|it| Some((it, it.workers.get(&Class::Strong)?))) else {
            let example = r#"{"providers": {"claude": {"builtin": "claude"}}, "workers": {"STRONG": "claude"}}"#;
            let message = format!("no provider is the STRONG worker; set `gaffer` to {example}, and commit that");
            return Err(Problem::new(Code::GafferNoProvider, message).at(SETTINGS_FILE).fix(EDIT_SETTINGS).into());
        };
        let provider = |name: Option<&String>| written.provider(name.unwrap_or(strong), policy, root);
        let least = |limit: fn(&Written) -> Option<NonZeroU64>, default| {
            versions
                .iter()
                .map(|it| limit(it).map_or(default, NonZeroU64::get))
                .min()
                .unwrap_or(default)
                .min(saf_canon::MAX_SAFE_INTEGER)
        };
        let mut budgets = BTreeMap::new();
        for (name, limit) in versions.iter().flat_map(|version| &version.budgets) {
            if !DIMENSIONS.contains(&name.as_str()) || (*limit == 0 && name != SPEND) {
                return Err(invalid(format!("`budgets.{name}` must be a known budget, from 1 up")));
            }
            budgets.entry(name.clone()).and_modify(|kept: &mut u64| *kept = (*kept).min(*limit)).or_insert(*limit);
        }
        let general = policy.settings.verify.iter().map(|command| (String::new(), command.clone()));
        let own = capsule
            .iter()
            .flat_map(|capsule| capsule.commands.iter().map(|command| (capsule.path.clone(), command.clone())));
        let verify = Vec::from_iter(general.chain(own));
        if verify.is_empty() {
            let message = r#"nothing would verify the work; set `verify` to [{"id": "test", "run": ["make", "test"]}] or the like, and commit that"#;
            return Err(Problem::new(Code::GafferNoVerification, message).at(SETTINGS_FILE).fix(EDIT_SETTINGS).into());
        }
        Ok(Self {
            economy: provider(written.workers.get(&Class::Economy))?,
            strong: provider(None)?,
            planner: provider(written.planner.as_ref())?,
            reviewer: versions
                .iter()
                .find_map(|it| Some(it.provider(it.reviewer.as_ref()?, policy, root)))
                .transpose()?,
            verify,
            budgets,
            max_parallel: least(|it| it.max_parallel, 4),
            max_attempts: least(|it| it.max_attempts, 2),
            max_worker_calls: least(|it| it.max_worker_calls, 12),
            timeout_seconds: least(|it| it.timeout_seconds, 1800),
        })
    }

    pub fn worker(&self, class: Class) -> &Provider {
        match class {
            Class::Economy => &self.economy,
            Class::Strong => &self.strong,
        }
    }
}

impl Written {
    fn provider(&self, name: &str, policy: &Policy, root: &Path) -> CommandResult<Provider> {
        let unknown = || {
            Problem::new(Code::GafferNoProvider, format!("`gaffer.providers` has no `{name}`"))
                .at(SETTINGS_FILE)
                .fix(EDIT_SETTINGS)
        };
        let (mut argv, built_in) = match self.providers.get(name).ok_or_else(unknown)? {
            WrittenProvider { command: Some(argv), builtin: None, model: None } if !argv.is_empty() => {
                (argv.clone(), None)
            }
            WrittenProvider { command: None, builtin: Some(built_in), model } => {
                let model = model.iter().flat_map(|model| ["--model", model]);
                ([built_in.name()].into_iter().chain(model).map(str::to_owned).collect(), Some(*built_in))
            }
            _ => {
                return Err(invalid(format!(
                    "the provider `{name}` needs a `command`, or a `builtin` and perhaps a `model`"
                )));
            }
        };
        let unavailable =
            |why: String| Problem::new(Code::AdapterUnavailable, format!("the provider `{name}` cannot run: {why}"));
        if built_in.is_some_and(|built_in| !policy.adapters.is_active(built_in.name())) {
            let why = "`.safrs/adapter-capabilities.json` does not mark it `active`".to_owned();
            return Err(unavailable(why).fix(EDIT_SETTINGS.replace("saf.json", "adapter-capabilities.json")).into());
        }
        let program = which::which_in(&argv[0], std::env::var_os("PATH"), root);
        let missing = |_| unavailable(format!("there is no program `{}` that may be run", argv[0])).fix(EDIT_SETTINGS);
        argv[0] = root.join(program.map_err(missing)?).to_string_lossy().into_owned();
        Ok(Provider { name: name.to_owned(), argv, built_in })
    }
}
