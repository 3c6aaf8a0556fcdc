//! The stable problem codes, and what `saf explain` says of each.

use std::fmt;

use serde::{Deserialize, Serialize, Serializer};

macro_rules! codes {
    ($($variant:ident $name:literal $explanation:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
        pub enum Code {
            $(#[serde(rename = $name)] $variant,)*
        }

        impl Code {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            /// One line on what the code means, then what to do about it.
            pub fn explanation(self) -> &'static str {
                match self {
                    $(Self::$variant => $explanation,)*
                }
            }
        }
    };
}

codes! {
    OutOfScope "OUT_OF_SCOPE"
    "A changed path is outside the task's scopes.\n\
     Each commit is judged by itself: both ends of a rename count, and so does a change that a later commit\n\
     takes back. Widen the task with `saf task amend --scope PATH`, or leave the path out of the commit."

    ScopeHeld "SCOPE_HELD"
    "A path or scope overlaps another worker's live lease.\n\
     This holds for work without a lease too. Leave the path out, wait for the lease to end, or work with its\n\
     holder after `saf task join ID`. `saf task sweep` closes tasks whose branch has been merged."

    RiskExceedsContract "RISK_EXCEEDS_CONTRACT"
    "The real diff is riskier than the task's contract.\n\
     A directory scope may hold sensitive paths, which `.safrs/sensitive-paths.json` lists. Raise the risk with\n\
     `saf task amend --risk TIER`. R2 and R3 work needs review to enter a protected ref."

    BudgetExceeded "BUDGET_EXCEEDED"
    "The task's commits change more files or lines than its contract allows.\n\
     All of its commits count, except what they do to `shared_paths`. Commit less, or go on in a new task.\n\
     The maximums are in `.safrs/automation-policy.json`."

    LeaseExpired "LEASE_EXPIRED"
    "This worktree's lease ran out, or its task was swept.\n\
     `saf task reclaim` takes it again if the scopes are still free. `saf task close` lets go of it.\n\
     Both need the remote. Offline, a person runs `saf task leave`."

    LeaseLost "LEASE_LOST"
    "The task has another holder now, was aborted, or is not in the ledger.\n\
     A holder who was replaced cannot push, and the new holder adopts earlier commits by building on them.\n\
     A push to a branch under `wip/` still works, so the work can be handed over."

    TaskRequired "TASK_REQUIRED"
    "The policy sets `require_task`, and the commit belongs to no task.\n\
     Claim one with `saf task claim --title TITLE --scope PATH`, then commit."

    SecretFound "SECRET_FOUND"
    "The change adds a known token, a private key or a credential file.\n\
     Take it out of the commit: a later commit that deletes it would leave it in the history. Revoke it if it has\n\
     left your machine. Test keys belong under a `secret_allowlist` pattern in `.safrs/saf.json`, which applies\n\
     once the protected branch has it."

    PolicyInvalid "POLICY_INVALID"
    "A policy file in `.safrs/` is unreadable.\n\
     Nothing can be checked under a broken policy, so only a change that does nothing but repair it is let through."

    ProtectedRef "PROTECTED_REF"
    "The push deletes or rewrites a protected ref.\n\
     Build on what the remote has, or push to another branch. `protected_refs` in `.safrs/saf.json` lists them."

    ApprovalRequired "APPROVAL_REQUIRED"
    "R2 or R3 work would enter a protected ref with no approval.\n\
     Push it to a branch, and open a pull request or have a reviewer run `saf approve` on its head.\n\
     If you work alone, `saf init --solo` lets work without a lease through; while the protected branch names no\n\
     reviewer, that change needs no approval itself."

    ApprovalInvalid "APPROVAL_INVALID"
    "An approval does not hold for this change or operation.\n\
     It must be signed by a key in the protected branch's `.safrs/allowed_signers`, name this exact head, diff and\n\
     contract, be neither expired nor revoked, and come from someone who had no part in the change."

    OperationInvalid "OPERATION_INVALID"
    "The operation contract is malformed, edited or expired, or its idempotency key has been used.\n\
     `saf operation prepare FILE` seals it. Each run of an operation needs its own key and approval."

    EvidenceInvalid "EVIDENCE_INVALID"
    "The evidence manifest does not verify, or cannot be sealed without a secret in it."

    GithubUnavailable "GITHUB_UNAVAILABLE"
    "GitHub did not answer, refused the token, or asked saf to wait longer than it will.\n\
     Nothing passes unchecked. Set `GITHUB_TOKEN` to a token that may read the repository, and try again."

    NotFound "NOT_FOUND"
    "There is no record with that id."

    LedgerRewritten "LEDGER_REWRITTEN"
    "The remote's ledger is gone, or no longer contains what this clone has seen.\n\
     A forced or mirroring push does that. `saf doctor --repair` restores it, and keeps claims made since."

    LedgerUnreachable "LEDGER_UNREACHABLE"
    "The remote that holds the ledger did not answer, or would not take the update.\n\
     Claims and pushes always confirm with it; commits do not. It has 20 seconds, or Git's `saf.timeout`."

    LedgerInvalid "LEDGER_INVALID"
    "The ledger holds a record that does not verify, or has a newer format than this saf reads.\n\
     `saf doctor --repair` puts back the records that this clone last verified."

    TaskHeld "TASK_HELD"
    "The task is live, and another worktree holds it.\n\
     A person can help with `saf task join ID`, or take it over with `saf task reclaim ID --force --reason TEXT`."

    WorktreeBound "WORKTREE_BOUND"
    "This worktree already has a task, and a worktree holds one.\n\
     Close it, widen it with `saf task amend`, or claim the new one in another `git worktree`."

    NoTask "NO_TASK"
    "This worktree has no task, or the ledger has none with that id.\n\
     `saf task list --all` shows every task."

    LeaseDenied "LEASE_DENIED"
    "The lease rules do not grant the request, such as a move between two states that have no transition."

    ContractInvalid "CONTRACT_INVALID"
    "The contract is malformed, or asks for something that the policy does not grant.\n\
     `saf schema task-contract` prints its fields."

    InputInvalid "INPUT_INVALID"
    "A file or value given to saf is malformed. The message says where."

    HumanOnly "HUMAN_ONLY"
    "The command is a person's to run, because it loosens the checks or speaks for a reviewer.\n\
     An agent asks its user to run it. `saf override` also needs a terminal and a typed confirmation."

    BudgetBreaker "BUDGET_BREAKER"
    "The task went over a budget, or its breaker was tripped.\n\
     It stays stopped until a person runs `saf budget reset --reason TEXT`."

    ForcePush "FORCE_PUSH"
    "An agent tried a forced, mirroring or deleting push.\n\
     `git push --force-with-lease` to an unprotected branch is allowed."

    HookBypass "HOOK_BYPASS"
    "An agent tried to skip or change the hooks, Git's own files, the ledger or its own hook configuration."

    CredentialAccess "CREDENTIAL_ACCESS"
    "An agent's command would read or write a credential, such as `.env` or a private key.\n\
     Templates such as `.env.example` are fine."

    CredentialRead "CREDENTIAL_READ"
    "An agent tried to read a credential file, by its name or through a symlink."

    CredentialWrite "CREDENTIAL_WRITE"
    "An agent tried to write a credential file, by its name or through a symlink."

    UnrestrictedAutonomy "UNRESTRICTED_AUTONOMY"
    "An agent tried to start an agent with its permission checks off."

    OutsideRepository "OUTSIDE_REPOSITORY"
    "An agent tried to write outside its work tree. Temporary directories are fine."

    ModeReadOnly "MODE_READ_ONLY"
    "This worktree is in `observe` or `plan` mode, and the action is not read-only.\n\
     A person changes that with `saf mode execute`."

    NetworkDenied "NETWORK_DENIED"
    "The task's own contract does not grant this host."

    UnknownEvent "UNKNOWN_EVENT"
    "The agent's hook got a payload that names no action. `saf init --agent NAME` rewrites the hook."

    AdapterDisabled "ADAPTER_DISABLED"
    "`.safrs/adapter-capabilities.json` does not mark this agent `active`, so it may only read."

    DiscardsWork "DISCARDS_WORK"
    "The command may destroy work that Git cannot bring back, so a person decides."

    DbDestructive "DB_DESTRUCTIVE"
    "The command drops or empties data, so a person decides."

    Publication "PUBLICATION"
    "The command publishes, deploys or destroys infrastructure, so a person decides."

    ScopeChange "SCOPE_CHANGE"
    "The action would change the task or the policy that holds the agent, so a person decides."

    CredentialMention "CREDENTIAL_MENTION"
    "A credential's path goes to a program that saf does not know, so a person decides."

    OpaqueCommand "OPAQUE_COMMAND"
    "saf cannot tell what the command would run, as with a download piped to a shell, so a person decides."

    Paused "PAUSED"
    "This worktree is paused, so a person decides every action. `saf resume` ends that."

    StepApproval "STEP_APPROVAL"
    "Approval is per step here, so a person decides every action that is not read-only."

    PlanDeviation "PLAN_DEVIATION"
    "The action is not the next step of the approved plan, so a person decides. `saf plan show` lists the steps."

    SensitiveR2 "SENSITIVE_R2"
    "The write is allowed, but the path is sensitive, and the change will need review."

    VerificationR2 "VERIFICATION_R2"
    "The write is allowed, but the path controls checks, and the change will need review."

    Ok "OK"
    "The guard has no objection."

    RootInvalid "ROOT_INVALID"
    "The workspace's root is not a real directory, or its state directory is a link."

    ConfigInvalid "CONFIG_INVALID"
    "`workspace` or `gaffer` in `.safrs/saf.json` is malformed. The committed file is what counts."

    PathInvalid "PATH_INVALID"
    "The path is empty, holds a NUL, is more than 128 levels deep, or has a name of over 255 bytes."

    PathWindowsNamespace "PATH_WINDOWS_NAMESPACE"
    "The path is in a Windows device or verbatim namespace. Give it from the root."

    PathOutsideRoot "PATH_OUTSIDE_ROOT"
    "The path leaves the workspace's root."

    PathWindowsAds "PATH_WINDOWS_ADS"
    "The path holds a `:`, which on Windows names a hidden stream of another file."

    PathWindowsDevice "PATH_WINDOWS_DEVICE"
    "A part of the path is a Windows device name, or ends in a dot or a space."

    PathReservedInternal "PATH_RESERVED_INTERNAL"
    "The path belongs to Git, or to saf's own state."

    PathSecretLike "PATH_SECRET_LIKE"
    "The path is named like a credential file, so the workspace neither reads nor changes it."

    PathSymlinkEscape "PATH_SYMLINK_ESCAPE"
    "A part of the path is a symbolic link or a junction. Name the real path."

    PathHardlinkDenied "PATH_HARDLINK_DENIED"
    "The file has several links, and another may be outside the root."

    PathNotFile "PATH_NOT_FILE"
    "The path is a special file, or a directory where a file is needed."

    RiskInputInvalid "RISK_INPUT_INVALID"
    "The path, operation, size or policy given to `classify_risk` is invalid."

    PolicyDenied "POLICY_DENIED"
    "The path is `immutable`, or the command destroys work. No flag lifts this."

    BatchInvalid "BATCH_INVALID"
    "The batch is malformed, has no edits, or uses a path twice."

    PreconditionFailed "PRECONDITION_FAILED"
    "A file does not have the expected hash, a source is missing, or a new path exists."

    OperationNotPending "OPERATION_NOT_PENDING"
    "There is no proposal with that id, or it has been used."

    OperationExpired "OPERATION_EXPIRED"
    "The proposal is older than `operation_ttl_ms`. Propose it again."

    OperationNotCommitted "OPERATION_NOT_COMMITTED"
    "The transaction was never committed, or `saf workspace gc` has collected its checkpoint."

    ConflictChangedSincePropose "CONFLICT_CHANGED_SINCE_PROPOSE"
    "A path has changed since the proposal. That edit stands; propose again."

    ReadbackFailed "READBACK_FAILED"
    "A path did not hold what was written to it, so the change was taken back."

    ValidationFailed "VALIDATION_FAILED"
    "A validation command failed, timed out or could not start, so the change was taken back."

    AuditFailed "AUDIT_FAILED"
    "The audit log could not be written, so the change was not kept."

    CommitRecoveryFailed "COMMIT_RECOVERY_FAILED"
    "A failed change could not be taken back whole, and someone else's bytes were left as they are.\n\
     `saf workspace recovery inspect ID` shows the paths, and `recovery rollback ID --keep PATH` finishes it."

    RollbackConflict "ROLLBACK_CONFLICT"
    "A path is no longer as the transaction left it, so nothing was changed."

    RollbackRecoveryFailed "ROLLBACK_RECOVERY_FAILED"
    "A rollback failed midway, and could not be undone. `saf workspace recovery rollback ID` finishes it."

    SnapshotFailed "SNAPSHOT_FAILED"
    "The checkpoint could not be made, so nothing was written."

    SnapshotIntegrityFailed "SNAPSHOT_INTEGRITY_FAILED"
    "The checkpoint's manifest or one of its blobs is missing, linked or altered, so nothing was changed."

    WorkspaceBusy "WORKSPACE_BUSY"
    "Another process is changing this work tree. `--wait SECONDS` waits longer."

    RecoveryRequired "RECOVERY_REQUIRED"
    "An interrupted transaction must be resumed or rolled back first. See `saf workspace recovery status`."

    RollbackInsufficient "ROLLBACK_INSUFFICIENT"
    "The command cannot be rolled back in full, so a person must give `--approve`.\n\
     Declare what it does under `workspace.commands` in `.safrs/saf.json` if it only changes files."

    ReleaseNotAuthorized "RELEASE_NOT_AUTHORIZED"
    "The command changes something outside this machine, so a person must give `--release`."

    CommandFailed "COMMAND_FAILED"
    "The command failed, and its changes to files were taken back."

    IoError "IO_ERROR"
    "The operating system failed to read or write a file."

    GafferNoProvider "GAFFER_NO_PROVIDER"
    "Gaffer has no agent to work with.\n\
     Name one under `gaffer` in `.safrs/saf.json`, and commit that."

    GafferNoVerification "GAFFER_NO_VERIFICATION"
    "Gaffer has no command that would show the work to be right.\n\
     Add one to `verify` in `.safrs/saf.json`, or to the capsule's contract, and commit that."

    CapsuleNotFound "CAPSULE_NOT_FOUND"
    "`HEAD` has no `project.contract.json` for that capsule."

    AdapterUnavailable "ADAPTER_UNAVAILABLE"
    "A provider's program is missing, or `.safrs/adapter-capabilities.json` does not mark it `active`."

    PlanInvalid "PLAN_INVALID"
    "The planner gave no plan, or one with a bad id, dependency or scope."

    ReviewerRequired "REVIEWER_REQUIRED"
    "The work is R2, and `gaffer.reviewer` names no provider."

    TestFailure "TEST_FAILURE"
    "A verification command failed on each of the item's attempts."

    NoChange "NO_CHANGE"
    "The worker said that it was done, and had changed nothing."

    EnvironmentFailure "ENVIRONMENT_FAILURE"
    "A provider exited with an error, timed out, or did not answer as the protocol says."

    CapabilityMismatch "CAPABILITY_MISMATCH"
    "The worker said that it could not finish the item."

    ScopeViolation "SCOPE_VIOLATION"
    "The worker changed a path outside its item's scopes. Its patch is kept with the run."

    SecurityRisk "SECURITY_RISK"
    "The work is R3, adds a secret, or does what the guard would ask about or deny."

    BlockedRequirement "BLOCKED_REQUIREMENT"
    "The worker is blocked, the item's lease was refused or lost, or its change conflicts with another's."

    DependencyFailure "DEPENDENCY_FAILURE"
    "An item that this one depends on was not verified."

    BudgetExhausted "BUDGET_EXHAUSTED"
    "The run has used up a budget, or `max_worker_calls`. Items that were verified stay on its branch."

    FinalVerificationFailed "FINAL_VERIFICATION_FAILED"
    "The items passed verification alone, and fail it together."

    ReviewRejected "REVIEW_REJECTED"
    "The reviewer did not say `SHIP`."

    RunActive "RUN_ACTIVE"
    "Another process is carrying out this run."

    HooksInactive "HOOKS_INACTIVE"
    "Git would not run one of saf's hooks here, or would run an outdated copy.\n\
     `saf init` installs them again, and keeps other hooks running."

    SetupIncomplete "SETUP_INCOMPLETE"
    "Something that saf relies on is not set up, such as Git's `user.email`, or which remote holds the ledger."

    AuditBroken "AUDIT_BROKEN"
    "An entry of the audit log was edited, removed or cut short.\n\
     `saf doctor --repair` keeps that log under another name, and starts a new one."

    Usage "USAGE"
    "The command line is wrong. `saf help COMMAND` shows the flags."

    CannotCheck "CANNOT_CHECK"
    "saf could not read the repository or its own state, so it let nothing through."
}

impl Code {
    pub fn find(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|code| code.name().eq_ignore_ascii_case(name))
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Serialize for Code {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
