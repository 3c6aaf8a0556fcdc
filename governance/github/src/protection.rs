//! What protects a branch: its rulesets and its classic branch protection, which add up.

use std::collections::BTreeSet;

use saf_engine::CommandResult;
use serde_json::{Value, json};

use crate::address::escape;
use crate::client::Client;
use crate::unavailable;

/// Only what was seen is set.
#[derive(Default)]
pub struct Protection {
    /// Of what every reader of the repository sees, so that two tokens agree on it.
    pub ruleset_digest: String,
    pub required_checks: BTreeSet<String>,
    pub code_owner_review: bool,
    pub stale_review_dismissal: bool,
    pub force_push_blocked: bool,
    pub bypass_actors: BTreeSet<String>,
    /// The rulesets or the classic protection whose bypass lists the token may not see.
    pub unseen: Vec<String>,
    /// Whether something unseen may protect more than is set here.
    pub may_be_stricter: bool,
}

impl Protection {
    pub fn read(client: &Client, branch: &str) -> CommandResult<Self> {
        let mut protection = Self::default();
        protection.add_rulesets(client, &escape(branch))?;
        protection.add_classic(client, &escape(branch))?;
        Ok(protection)
    }

    fn add_rulesets(&mut self, client: &Client, branch: &str) -> CommandResult<()> {
        let path = client.in_repository(&format!("/rules/branches/{branch}"));
        let page = client.first_page(&path)?;
        let mut rules: Vec<Value> = if page.is_withheld() {
            self.unseen.push("the rulesets".to_owned());
            self.may_be_stricter = true;
            Vec::new()
        } else {
            client.list_from(&path, page)?
        };
        rules.sort_by_key(|rule| (rule["ruleset_id"].as_u64(), rule["type"].to_string()));
        rules.iter().for_each(|rule| self.add_rule(rule));

        let mut changed_at = Vec::new();
        for id in BTreeSet::from_iter(rules.iter().map(|rule| rule["ruleset_id"].to_string())) {
            let ruleset = client.get_if_shown(&client.in_repository(&format!("/rulesets/{}", escape(&id))))?;
            let ruleset: Value = ruleset.unwrap_or_default();
            match ruleset["bypass_actors"].as_array() {
                Some(actors) => self.bypass_actors.extend(actors.iter().map(|actor| {
                    let kind = actor["actor_type"].as_str().unwrap_or("Actor");
                    let number = actor["actor_id"].as_u64().map(|number| format!(" {number}")).unwrap_or_default();
                    format!("{kind}{number} (ruleset {id})")
                })),
                None => self.unseen.push(format!("who may bypass ruleset {id}")),
            }
            // The time shows an edit even to a token that sees no bypass list. Its offset may vary.
            let time = ruleset["updated_at"].as_str().and_then(|time| time.parse::<jiff::Timestamp>().ok());
            changed_at.push(time.map(jiff::Timestamp::as_second));
        }
        self.ruleset_digest = saf_canon::digest(&json!({"rules": rules, "changed_at": changed_at}))
            .map_err(|error| unavailable(format!("the rulesets have no canonical form: {error}")))?;
        Ok(())
    }

    fn add_rule(&mut self, rule: &Value) {
        let parameters = &rule["parameters"];
        match rule["type"].as_str() {
            Some("non_fast_forward") => self.force_push_blocked = true,
            Some("pull_request") => {
                self.code_owner_review |= parameters["require_code_owner_review"] == true;
                self.stale_review_dismissal |= parameters["dismiss_stale_reviews_on_push"] == true;
            }
            Some("required_status_checks") => {
                self.required_checks.extend(each(&parameters["required_status_checks"], "/context"));
            }
            _ => {}
        }
    }

    fn add_classic(&mut self, client: &Client, branch: &str) -> CommandResult<()> {
        let path = client.in_repository(&format!("/branches/{branch}"));
        let summary: Value = client.get(&path)?;
        if summary["protected"] == false || summary["protection"]["enabled"] == false {
            return Ok(());
        }
        let path = format!("{path}/protection");
        let reply = client.look(&path)?;
        if reply.is_withheld() {
            if reply.message() != "Branch not protected" {
                self.unseen.push("the classic branch protection".to_owned());
                self.may_be_stricter = true;
            }
            return Ok(());
        }
        let classic: Value = client.data(&path, &reply)?;
        let (checks, reviews) = (&classic["required_status_checks"], &classic["required_pull_request_reviews"]);
        self.required_checks.extend(each(&checks["contexts"], "").chain(each(&checks["checks"], "/context")));
        self.code_owner_review |= reviews["require_code_owner_reviews"] == true;
        self.stale_review_dismissal |= reviews["dismiss_stale_reviews"] == true;
        self.force_push_blocked |= classic["allow_force_pushes"]["enabled"] == false;
        if classic["enforce_admins"]["enabled"] != true {
            self.bypass_actors.insert("administrators (branch protection)".to_owned());
        }
        for (list, name) in [("users", "/login"), ("teams", "/slug"), ("apps", "/slug")] {
            let names = each(&reviews["bypass_pull_request_allowances"][list], name);
            self.bypass_actors.extend(names.map(|name| format!("{name} (branch protection)")));
        }
        Ok(())
    }
}

/// The text at `pointer` in each item of `list`.
fn each(list: &Value, pointer: &str) -> impl Iterator<Item = String> {
    list.as_array().into_iter().flatten().filter_map(move |item| Some(item.pointer(pointer)?.as_str()?.to_owned()))
}
