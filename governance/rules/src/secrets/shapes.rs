//! The formats of known tokens, shared by redaction and the commit scan.

use super::RedactionVersion::{self, V1, V2};
use super::bytes::{is_alphanumeric, is_base64url, is_word};

/// A kind of token: one of `prefixes`, then a run of bytes from `alphabet`.
pub struct Shape {
    pub kind: &'static str,
    /// If a prefix starts with another shape's prefix, only the longer is tried at that place.
    pub prefixes: &'static [&'static str],
    pub alphabet: fn(u8) -> bool,
    pub body: Body,
    /// The first version of the redaction rules that has it.
    pub since: RedactionVersion,
    /// Whether it is meant to be public, as in a web page. Such a key is redacted, but a commit may hold it.
    pub publishable: bool,
}

/// What the run after the prefix must be like.
pub enum Body {
    AtLeast(usize),
    Between(usize, usize),
    UppercaseExactly(usize),
}

use Body::{AtLeast, Between, UppercaseExactly};

const fn secret(
    kind: &'static str,
    since: RedactionVersion,
    prefixes: &'static [&'static str],
    alphabet: fn(u8) -> bool,
    body: Body,
) -> Shape {
    Shape { kind, prefixes, alphabet, body, since, publishable: false }
}

fn is_url_path(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'/'
}

const GITHUB: &[&str] = &["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"];
const GITLAB: &[&str] = &["glpat-", "gldt-", "glrt-", "glptt-", "glcbt-", "gloas-", "glsoat-"];
const LIVE_OR_TEST: &[&str] = &["sk-live-", "sk-test-", "rk-live-", "rk-test-"];
const OPENAI: &[&str] = &["sk-proj-", "sk-svcacct-", "sk-admin-"];
const SLACK: &[&str] = &["xoxa-", "xoxb-", "xoxc-", "xoxe-", "xoxp-", "xoxr-", "xoxs-", "xapp-"];
const SLACK_HOOKS: &[&str] = &["hooks.slack.com/services/", "hooks.slack.com/triggers/", "hooks.slack.com/workflows/"];
const STRIPE: &[&str] = &["sk_live_", "sk_test_", "rk_live_", "rk_test_"];

#[rustfmt::skip]
pub const SHAPES: &[Shape] = &[
    secret("a GitHub token",               V1, GITHUB,       is_word,         AtLeast(20)),
    secret("an AWS access key id",         V1, &["AKIA"],    is_alphanumeric, UppercaseExactly(16)),
    secret("an AWS access key id",         V2, &["ASIA"],    is_alphanumeric, UppercaseExactly(16)),
    secret("a secret API key",             V1, LIVE_OR_TEST, is_base64url,    AtLeast(16)),
    secret("a Stripe key",                 V2, STRIPE,       is_alphanumeric, AtLeast(16)),
    secret("a Stripe webhook secret",      V2, &["whsec_"],  is_alphanumeric, AtLeast(24)),
    secret("a Slack token",                V2, SLACK,        is_base64url,    AtLeast(16)),
    secret("a Slack webhook",              V2, SLACK_HOOKS,  is_url_path,     AtLeast(28)),
    secret("a GitLab token",               V2, GITLAB,       is_base64url,    AtLeast(20)),
    secret("an npm token",                 V2, &["npm_"],    is_alphanumeric, Between(36, 36)),
    // The `A` starts every encoded macaroon, and tells a token from a cache key like `pypi-3f9c`.
    secret("a PyPI token",                 V2, &["pypi-A"],  is_base64url,    AtLeast(32)),
    secret("a Google API key",             V2, &["AIza"],    is_base64url,    Between(35, 40)),
    secret("a Google OAuth client secret", V2, &["GOCSPX-"], is_base64url,    AtLeast(24)),
    secret("a Google OAuth token",         V2, &["ya29."],   is_base64url,    AtLeast(30)),
    secret("an Anthropic key",             V2, &["sk-ant-"], is_base64url,    AtLeast(20)),
    secret("an OpenAI key",                V2, OPENAI,       is_base64url,    AtLeast(20)),
    secret("an OpenAI key",                V2, &["sk-"],     is_alphanumeric, AtLeast(32)),
    Shape {
        publishable: true,
        ..secret("a publishable key", V1, &["pk-live-", "pk-test-"], is_base64url, AtLeast(16))
    },
];

impl Body {
    pub fn accepts(&self, run: &[u8]) -> bool {
        match *self {
            AtLeast(min) => run.len() >= min,
            Between(min, max) => (min..=max).contains(&run.len()),
            UppercaseExactly(len) => run.len() == len && !run.iter().any(u8::is_ascii_lowercase),
        }
    }
}
