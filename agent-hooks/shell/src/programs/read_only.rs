//! The allowlists. A call that is not on them may change things.
//!
//! A program on a list can still turn out to write: any write that its handler records, such as that
//! of `sed -i` or `sort -o`, makes the command not read-only.

use super::call::Call;
use super::rule;
use crate::shell::{Shell, glob};
use crate::text::{FETCHED, UNKNOWN, listed};

/// Programs that change nothing, whatever their arguments.
pub const TOOLS: &str = "cat head tail wc nl tac rev cut paste join comm cmp diff column fold fmt expand unexpand od \
    hexdump strings tr grep egrep fgrep zcat jq ls dir stat du df pwd echo printf basename dirname realpath readlink \
    which whereis type whoami id groups uname arch nproc uptime free ps pgrep seq expr cal printenv locale getconf tty \
    md5sum sha1sum sha224sum sha256sum sha384sum sha512sum b2sum shasum cksum true false test [ : sleep cd pushd popd \
    exit return break continue wait set shift read local } get-content get-childitem get-item get-location \
    set-location select-string test-path resolve-path join-path split-path write-output write-host select-object \
    sort-object where-object foreach-object measure-object format-table format-list out-string out-null \
    convertfrom-json convertto-json get-filehash get-command get-date get-process findstr";

const CHANGE_ONLY_NAMED_FILES: &str = "chmod cp ln mkdir mv rm rmdir sed tee touch truncate unlink";

/// A program, the actions that only read (a choice for each word), and which options they may have.
type Action = (&'static str, &'static str, Flags);

#[derive(Clone, Copy)]
pub enum Flags {
    /// Any but these and their abbreviations.
    Except(&'static str),
    /// These alone, and no further operand unless one of the second list is there.
    Only(&'static str, &'static str),
}
use Flags::{Except, Only};

const ANY: Flags = Except("");
const BARE: Flags = Only("--json", "");
const GIT_READS: &str = "status|log|show|diff|blame|annotate|shortlog|describe|rev-parse|rev-list|ls-files|ls-tree|\
    cat-file|merge-base|show-ref|for-each-ref|name-rev|check-ignore|check-attr|check-ref-format|count-objects|\
    diff-tree|diff-index|diff-files|whatchanged|cherry|range-diff|show-branch|version|var";
const REF_FILTERS: &str = "-l --list --contains --no-contains --merged --no-merged --points-at";
const REF_LISTING: &str = "-a --all -r --remotes -v --verbose --show-current --sort --format --color --no-color --column \
    -l --list --contains --no-contains --merged --no-merged --points-at -n";
const CONFIG_READS: &str = "--get --get-all --get-regexp -l --list";
const CONFIG_OPTIONS: &str =
    "--get --get-all --get-regexp -l --list --global --local --system --show-origin --show-scope";

#[rustfmt::skip]
pub const ACTIONS: &[Action] = &[
    ("git", GIT_READS, Except("--output --ext-diff")),
    ("git", "grep", Except("-O --open-files-in-pager")),
    ("git", "branch|tag", Only(REF_LISTING, REF_FILTERS)),
    ("git", "stash|worktree|notes list", Except("--output --ext-diff")),
    ("git", "stash|reflog show", Except("--output --ext-diff")),
    ("git", "reflog", Only("-n --date --oneline --all", "-n")),
    ("git", "remote", Only("-v --verbose", "")),
    ("git", "remote get-url", ANY),
    ("git", "submodule status", ANY),
    ("git", "config", Only(CONFIG_OPTIONS, CONFIG_READS)),
    ("git", "config get|list|*.*", Only(CONFIG_OPTIONS, "")),
    ("git", "config get *.*", Only(CONFIG_OPTIONS, "")),
    ("git", "symbolic-ref HEAD", Only("--short -q --quiet", "")),
    ("saf", "status|check|explain|board|log|schema|canon|help", ANY),
    ("saf", "task|budget|plan|approval|evidence list|show|verify", ANY),
    ("saf", "mode|doctor|allow", BARE),
    ("saf", "undo", Only("--list --dry-run --json", "--dry-run")),
    ("saf", "guard", Except("--agent")),
    ("saf", "workspace status|policy|lease|transactions", BARE),
    ("find", "", Except("-delete -exec -execdir -ok -okdir -fprint -fprint0 -fprintf -fls")),
    ("fd fdfind", "", Except("-x -X --exec --exec-batch")),
    ("rg", "", Except("--pre --hostname-bin")),
    ("sort", "", Except("-o --output --compress-program")),
    ("sed", "", Except("-i -I --in-place -f --file")),
    ("awk gawk mawk uniq xxd base64", "", ANY),
    ("yq", "", Except("-i --inplace --in-place -s --split-exp")),
    ("tree", "", Except("-o -R")),
    ("file", "", Except("-C --compile")),
    ("date", "", Only("-u --utc -I -R --iso-8601", "")),
    ("date", "+*", Only("-u --utc", "")),
    ("hostname", "", Only("-f -s -I", "")),
    ("npm pnpm", "ls|list|why|explain|root|prefix", ANY),
    ("pip", "list|show|freeze", Except("-o --outdated -u --uptodate --log --python")),
    ("docker podman", "ps|images|logs|inspect|version|info", ANY),
    ("git saf node npm pnpm yarn bun deno python pip uv cargo rustc ruby make docker tsc", "", Only("--version -V", "")),
    ("go", "version", BARE),
];

/// Actions that show what they would do, and the options that make them so.
#[rustfmt::skip]
pub const DRY_RUNS: &[(&str, &str)] = &[
    ("git", "clean|add|rm|mv|push|prune -n|--dry-run !--no-dry-run !-e !--exclude !-o !--exec !--receive-pack"),
    ("git", "commit|fetch --dry-run !--no-dry-run !-m !--message !--upload-pack"),
    ("git", "apply --check|--stat !--apply"),
    ("saf", "workspace apply --dry-run"),
    ("npm pnpm", "publish|pack|install|ci|uninstall|update|prune --dry-run !--no-dry-run"),
    ("cargo", "publish|update|clean --dry-run"),
    ("pip", "install --dry-run"),
    ("terraform tofu", "plan|validate|show !-out !-generate-config-out"),
    ("pulumi", "preview"),
    ("kubectl", "apply|create|delete|replace|patch --dry-run=client|--dry-run=server"),
    ("kubectl", "diff"),
    ("helm", "install|upgrade|uninstall --dry-run !--post-renderer"),
    ("aws", "s3 --dryrun"),
    ("rsync patch", "--dry-run"),
    ("remove-item copy-item move-item", "-whatif"),
];

/// Notes whether the call is read-only, a preview, or neither.
pub fn classify(shell: &mut Shell, call: &Call) {
    if listed(TOOLS, call.name) {
        return;
    }
    // A word that we cannot see may be any option.
    let is_plain = !call.args.iter().any(|arg| arg.starts_with([UNKNOWN, FETCHED]));
    let is_dry_run = |(programs, pattern): &(&str, &str)| {
        let is_turned_off = call.args.iter().any(|arg| arg == "--" || arg == "false" || arg.ends_with("=false"));
        listed(programs, call.name) && !is_turned_off && rule::matches(pattern, call.args)
    };
    if is_plain && ACTIONS.iter().any(|action| allows(action, call)) {
        return;
    }
    if is_plain && DRY_RUNS.iter().any(is_dry_run) {
        shell.findings.only_previews();
    } else {
        shell.findings.may_change_things();
        if !is_plain || !listed(CHANGE_ONLY_NAMED_FILES, call.name) {
            shell.findings.may_change_unnamed_files(&shell.scope.cwd);
        }
    }
}

fn allows((programs, words, flags): &Action, call: &Call) -> bool {
    if !listed(programs, call.name) {
        return false;
    }
    let mut args = call.args;
    for choices in words.split_whitespace() {
        let skipped = args.iter().take_while(|arg| listed("--json --global --local --short", arg)).count();
        let Some((word, rest)) = args[skipped..].split_first() else { return false };
        if word.starts_with('-') || !choices.split('|').any(|choice| glob::matches(choice, word)) {
            return false;
        }
        args = rest;
    }
    let options = call.with_args(args).options("");
    match flags {
        // `find` has long options with one dash, and no clusters.
        Except(excluded) if call.name == "find" => !args.iter().any(|arg| listed(excluded, arg)),
        Except(excluded) => !options.has_abbreviated(excluded),
        Only(allowed, with_operands) => {
            let is_allowed = |flag: &str| listed(allowed, flag) || flag[1..].parse::<u8>().is_ok();
            let says_something = match *words {
                "undo" => options.has("--list --dry-run"),
                _ => !words.is_empty() || !args.is_empty() || listed("date hostname", call.name),
            };
            says_something
                && options.flags.iter().all(|(flag, _)| is_allowed(flag))
                && (options.operands.is_empty() || options.has(with_operands))
        }
    }
}
