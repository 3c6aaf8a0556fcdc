//! GitHub's replies, cut down to the fields that matter. `github_descriptions.mjs` checks them.

use serde_json::{Value, json};

use super::github::{GitHub, Reply};

pub const GATES: [&str; 8] = ["contract", "lease", "risk", "budgets", "verification", "review", "evidence", "platform"];

pub fn pull_request(head: &str, base: &str) -> Value {
    json!({
        "number": 7, "node_id": "PR_7", "state": "open", "draft": false, "commits": 1, "user": {"login": "ana"},
        "head": {"ref": "work", "sha": head}, "base": {"ref": "main", "sha": base},
    })
}

/// A higher `id` is submitted later.
pub fn review(id: u32, login: &str, state: &str, commit: &str) -> Value {
    json!({
        "id": id, "user": {"login": login}, "state": state, "commit_id": commit,
        "submitted_at": format!("2025-01-04T09:{:02}:{:02}Z", id / 60, id % 60),
        "html_url": format!("https://github.example/acme/shop/pull/7#pullrequestreview-{id}"),
    })
}

pub fn branch(tip: &str, has_classic_protection: bool) -> Value {
    json!({"name": "main", "commit": {"sha": tip}, "protected": true, "protection": {"enabled": has_classic_protection}})
}

pub fn rules() -> Value {
    let checks = GATES.map(|gate| json!({"context": format!("safrs.{gate}")}));
    json!([
        {"type": "non_fast_forward", "ruleset_id": 42},
        {"type": "pull_request", "ruleset_id": 42,
         "parameters": {"require_code_owner_review": true, "dismiss_stale_reviews_on_push": true}},
        {"type": "required_status_checks", "ruleset_id": 42, "parameters": {"required_status_checks": checks}},
    ])
}

pub fn classic_protection() -> Value {
    json!({
        "required_status_checks": {"contexts": ["build"], "checks": [{"context": "lint", "app_id": null}]},
        "enforce_admins": {"enabled": false},
        "allow_force_pushes": {"enabled": false},
        "required_pull_request_reviews": {
            "require_code_owner_reviews": true, "dismiss_stale_reviews": false,
            "bypass_pull_request_allowances": {"users": [{"login": "bob"}], "teams": [], "apps": [{"slug": "releaser"}]},
        },
    })
}

impl GitHub {
    /// A well-protected repository whose `main` is at `tip`, as its administrator sees it.
    pub fn show_everything(&self, tip: &str) -> &Self {
        let on = json!({"status": "enabled"});
        let security = json!({"secret_scanning": on, "secret_scanning_push_protection": on});
        self.repo("", json!({"full_name": "acme/shop", "default_branch": "main", "security_and_analysis": security}))
            .repo("/branches/main", branch(tip, false))
            .repo("/rules/branches/main", rules())
            .repo("/rulesets/42", json!({"id": 42, "bypass_actors": [], "updated_at": "2025-01-04T10:00:00.000+01:00"}))
            .repo("/dependency-graph/compare/main...main", json!([]))
            .repo("/vulnerability-alerts", Reply::new(204, Value::Null))
            .repo("/code-scanning/analyses", json!([{"id": 1}]))
            .on("/user", json!({"login": "founder"}))
    }

    /// The same repository as a workflow's token sees it.
    pub fn hide_settings(&self) -> &Self {
        let refusal = || Reply::error(403, "Resource not accessible by integration");
        self.repo("", json!({"full_name": "acme/shop", "default_branch": "main"}))
            .repo("/rulesets/42", json!({"id": 42, "updated_at": "2025-01-04T09:00:00Z"}))
            .repo("/branches/main/protection", refusal())
            .repo("/vulnerability-alerts", refusal())
            .repo("/code-scanning/analyses", refusal())
            .on("/user", refusal())
    }

    pub fn person(&self, login: &str, permission: &str, email: Option<&str>) -> &Self {
        self.repo(&format!("/collaborators/{login}/permission"), json!({"permission": permission}))
            .on(&format!("/users/{login}"), json!({"login": login, "email": email}))
    }

    pub fn team(&self, slug: &str, members: &[(&str, &str)]) -> &Self {
        for (login, state) in members {
            self.on(&format!("/orgs/acme/teams/{slug}/memberships/{login}"), json!({"state": state}));
        }
        self.on(&format!("/orgs/acme/teams/{slug}"), json!({"slug": slug}))
    }
}
