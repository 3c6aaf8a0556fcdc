//! What the tests of the installer share.

use crate::kit::{Team, Worktree, fake_token};

/// A clone on a branch of its own, before `saf init`.
pub fn plain_clone(team: &Team, name: &str) -> Worktree {
    let clone = team.directory(name);
    clone.sh("git clone -q \"$(cd ../origin.git && pwd)\" . && git switch -qc work").ok();
    clone.identify(name);
    clone
}

impl Worktree {
    /// Puts an executable shell script at `path`, in place of any link.
    pub fn script(&self, path: &str, body: &str) {
        self.write("script.tmp", format!("#!/bin/sh\n{body}\n"));
        self.sh(&format!("mkdir -p \"$(dirname '{path}')\" && chmod +x script.tmp && mv -f script.tmp '{path}'")).ok();
    }

    /// What hooks have appended to `~/log` since the last call.
    pub fn take_log(&self) -> String {
        self.out("touch ~/log && cat ~/log && rm ~/log")
    }

    /// What hooks log during one commit.
    #[track_caller]
    pub fn commit_log(&self) -> String {
        self.take_log();
        self.commit("notes.txt").passes();
        self.take_log()
    }

    /// Every name, link target and content below `paths`.
    pub fn listing(&self, paths: &str) -> String {
        let files = "-type f -exec cksum {} ';' -perm -100 -exec echo executable {} ';'";
        self.out(&format!("find {paths} -print '(' -type l -exec readlink {{}} ';' -o {files} ')' | sort"))
    }

    /// saf checks a commit and a push, once each, and doctor agrees.
    #[track_caller]
    pub fn assert_hooks_active(&self) {
        self.assert_doctor_sees_the_hooks();
        self.write("leak.txt", fake_token()).sh("git add leak.txt").ok();
        let commit = self.sh("git commit -qm Leak");
        // Git says "aborted by" if `pre-commit` missed the secret and only `reference-transaction` found it.
        commit.refused("SECRET_FOUND").never_says("aborted by");
        self.sh_without_hooks("git commit -qm Leak").ok();
        let push = self.sh("git push -q origin HEAD:refs/heads/leak");
        push.refused("SECRET_FOUND");
        for (hook, run) in [("pre-commit", commit), ("pre-push", push)] {
            // If a hook file calls saf itself, the configured hook still runs too, because that file may skip its call.
            let is_called = self.sh(&format!("grep -q 'saf hook' .git/hooks/{hook}")).code == Some(0);
            let expected = 1 + usize::from(is_called && self.has_configured_hooks());
            assert_eq!(run.stderr.matches("SECRET_FOUND ").count(), expected, "{run}");
        }
        self.sh_without_hooks("git reset -q --hard HEAD~").ok();
        self.take_log();
    }

    /// Doctor finishes its checks, and finds no fault in the hooks. It may find others.
    #[track_caller]
    pub fn assert_doctor_sees_the_hooks(&self) {
        let doctor = self.sh("saf doctor");
        assert!(matches!(doctor.never_says("HOOKS_INACTIVE").code, Some(0 | 1)), "{doctor}");
    }

    /// Whether this Git has hooks in its configuration, which no other tool can displace.
    pub fn has_configured_hooks(&self) -> bool {
        self.sh("git hook list pre-commit").code != Some(129)
    }

    /// Doctor names the fault, and its fix works.
    #[track_caller]
    pub fn assert_doctor_fixes(&self, fault: &str) {
        let doctor = self.sh("saf doctor");
        // Where configured hooks run, a fault in the files is only a warning.
        assert!(doctor.says(fault).code == Some(1) || self.has_configured_hooks(), "{doctor}");
        self.sh(doctor.says("fix: saf init").stderr.split("fix: ").nth(1).unwrap().lines().next().unwrap()).ok();
        self.assert_hooks_active();
    }
}
