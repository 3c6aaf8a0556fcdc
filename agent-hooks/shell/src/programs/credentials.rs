//! Commands that print a stored credential without naming its file.

use super::rule::Rule;

const PRINTS: &str = "prints a stored credential";

#[rustfmt::skip]
pub const RULES: &[Rule] = &[
    ("gh glab fly flyctl", "auth token", PRINTS),
    ("gh glab", "auth status -t|--show-token", PRINTS),
    ("gh", "auth git-credential get", PRINTS),
    ("gh", "config get oauth_token", PRINTS),
    ("git", "credential fill", PRINTS),
    ("git", "credential-* .. get", PRINTS),
    ("security", "find-generic-password|find-internet-password -w|-g", PRINTS),
    ("security", "dump-keychain|export", PRINTS),
    ("secret-tool", "lookup|search", PRINTS),
    ("keyring", "get", PRINTS),
    ("gpg gpg2", "--export-secret-*", PRINTS),
    ("aws", "configure export-credentials", PRINTS),
    ("aws", "configure get *secret*|*token*", PRINTS),
    ("aws", "secretsmanager get-secret-value|batch-get-secret-value", PRINTS),
    ("aws", "ssm get-parameter* --with-decryption", PRINTS),
    ("aws", "sts get-session-token", PRINTS),
    ("gcloud", "auth .. print-access-token|print-identity-token|print-refresh-token", PRINTS),
    ("gcloud", "secrets versions access", PRINTS),
    ("az", "account get-access-token", PRINTS),
    ("az", "keyvault secret show|download", PRINTS),
    ("kubectl oc k", "config view --raw|--flatten", PRINTS),
    ("kubectl oc k", "get secret|secrets|secret/* -o=yaml|-o=json*|-o=go-template*|-oyaml|-ojson*|--output=yaml|--output=json*", PRINTS),
    ("oc", "whoami -t|--show-token", PRINTS),
    ("heroku", "auth:token", PRINTS),
    ("npm pnpm yarn", "config get *_auth*|*npmauthtoken*|*_password", PRINTS),
    ("vault", "print token", PRINTS),
    ("vault", "kv get", PRINTS),
    ("op", "read", PRINTS),
    ("op", "item get --reveal", PRINTS),
    ("pass gopass", "show", PRINTS),
    ("bw", "get|export", PRINTS),
    ("doppler", "secrets get|download", PRINTS),
    ("docker-credential-desktop docker-credential-osxkeychain docker-credential-pass docker-credential-wincred", "get", PRINTS),
    ("git-credential-manager git-credential-store git-credential-osxkeychain", "get", PRINTS),
];
