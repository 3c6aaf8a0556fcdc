//! Tells which hook Git started saf as, and runs the hooks that Git would have run without saf.

pub(crate) mod lfs;
mod process;

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use saf_repo::Repo;

use crate::install::hooks_path::active_directory;
use crate::install::layout::HooksDir;
use crate::install::{self, files, forward_target, names, placement, previous};

/// One run of saf as a Git hook.
#[derive(Debug)]
pub struct Invocation<'a> {
    hook: &'static str,
    /// The file that Git ran; `None` for a configured hook.
    file: Option<PathBuf>,
    args: &'a [OsString],
}

impl<'a> Invocation<'a> {
    /// Parses `saf --hook FILE ARGS…`, `saf --configured-hook NAME ARGS…`, or the command line of a link to saf that
    /// has a hook's name. `None` for an ordinary command.
    pub fn parse(command_line: &'a [OsString]) -> Option<Self> {
        let (path, is_file, args) = match command_line {
            [_, flag, name, args @ ..] if flag == "--hook" || flag == "--configured-hook" => {
                (PathBuf::from(name), flag == "--hook", args)
            }
            // On Windows, argv[0] may lack the directory.
            [_, args @ ..] if cfg!(windows) => (std::env::current_exe().ok()?, true, args),
            [link, args @ ..] => (link.into(), true, args),
            [] => return None,
        };
        // Ignore the extension, since hook managers rename hooks to `NAME.legacy` and the like.
        let hook = names::known_hook(path.file_name()?.to_str()?.split('.').next()?)?;
        Some(Self { hook, file: is_file.then(|| std::path::absolute(&path).unwrap_or(path)), args })
    }

    pub fn hook(&self) -> &str {
        self.hook
    }

    pub(crate) fn args(&self) -> &[OsString] {
        self.args
    }

    fn dir(&self) -> Option<HooksDir> {
        HooksDir::recognize(self.file.as_ref()?.parent()?)
    }

    /// Whether this is the `pre-receive` in a clone's forwarding directory. The clone is no saf server, so saf checks
    /// nothing and only runs the user's hook.
    pub(crate) fn is_only_forwarded(&self) -> bool {
        self.hook == names::SERVER_HOOK && self.dir().is_some_and(|dir| dir.forwards())
    }

    /// Whether this is a configured hook, and Git will also start saf's hook file. The check is then left to the hook
    /// file, because only that can run the previous hook and the check in the right order.
    pub(crate) fn is_redundant(&self) -> bool {
        let has_saf_file = |dir: HooksDir| {
            placement::runs_saf(&dir, self.hook) && (!dir.forwards() || self.hook != names::SERVER_HOOK)
        };
        self.file.is_none() && active_directory().and_then(|path| HooksDir::recognize(&path)).is_some_and(has_saf_file)
    }

    /// Runs the hooks that were here before saf, and returns the first exit code that is not 0.
    /// Without `input` they inherit our stdin.
    pub(crate) fn run_previous(&self, input: Option<&[u8]>) -> io::Result<i32> {
        let previous = self.previous_hooks()?;
        let mut code = 0;
        for hook in previous.iter().filter(|hook| !lfs::is_left_over(hook)) {
            code = process::run(hook, self.args, input)?;
            if code != 0 {
                break;
            }
        }
        // Repair the install now, because lefthook overwrites saf's hooks whenever it runs with a changed
        // configuration.
        if !previous.is_empty() && input.is_none() && names::HOOKS.contains(&self.hook) {
            let _ = Repo::discover().map(|repo| self.restore(&repo));
        }
        Ok(code)
    }

    /// For `pre-push`: runs Git LFS, unless another hook does.
    pub(crate) fn run_lfs(&self, repo: &Repo, input: &[u8]) -> io::Result<i32> {
        let mut others = self.previous_hooks()?;
        if self.file.is_none() {
            // After a configured hook, Git runs the hook file itself.
            others.extend(active_directory().map(|dir| dir.join(self.hook)));
        }
        lfs::upload(repo, &others, self.args, input)
    }

    /// Reinstalls saf's hooks if another tool has replaced them, and installs LFS's. An error is ignored, since
    /// `install::inspect` reports what is left wrong.
    pub(crate) fn restore(&self, repo: &Repo) {
        let _ = install::restore(repo);
        if let Some(dir) = self.dir().filter(|dir| dir.path().is_dir()) {
            let _ = lfs::install_other_hooks(repo, &dir);
        }
    }

    fn previous_hooks(&self) -> io::Result<Vec<PathBuf>> {
        let Some(dir) = self.dir().filter(|dir| !self.is_called_by_previous_hook(dir)) else { return Ok(Vec::new()) };
        let mut hooks = Vec::from_iter(files::runnable(&dir.previous_hooks_dir().join(self.hook)));
        if dir.forwards() {
            let target = forward_target::current(dir.layout()).map_err(|error| io::Error::other(error.to_string()))?;
            hooks.extend(files::runnable(&target.join(self.hook)));
        } else if !hooks.is_empty() {
            // Files may have been added to the hooks directory since the install. In a read-only repository this fails,
            // and the old links still work.
            let _ = previous::link_siblings(&dir);
        }
        Ok(hooks)
    }

    /// Whether this process was started by the previous hook. Some tools rename saf's file, and install a wrapper that
    /// calls it. After the next `saf init`, that wrapper is the previous hook, and running it again from here would
    /// loop for ever.
    fn is_called_by_previous_hook(&self, dir: &HooksDir) -> bool {
        let name = self.file.as_ref().and_then(|file| file.file_name());
        let is_renamed = name != names::program(Path::new(self.hook)).file_name();
        is_renamed && placement::saf_file(dir, self.hook).is_some_and(|file| file.file_name() != name)
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn only_the_name_of_a_hook_is_an_invocation() {
        let hook = |words: &[&str]| {
            let words = Vec::from_iter(words.iter().map(OsString::from));
            Invocation::parse(&words).map(|invocation| (invocation.hook, invocation.args.len()))
        };
        assert_eq!(hook(&[".git/hooks/pre-commit"]), Some(("pre-commit", 0)));
        assert_eq!(hook(&["saf", "--hook", "/r/.git/hooks/pre-push.legacy", "a", "b"]), Some(("pre-push", 2)));
        assert_eq!(hook(&["saf", "--configured-hook", "commit-msg", "file"]), Some(("commit-msg", 1)));
        for program in ["saf", "saf.exe", "/opt/pre-commit/saf-0.2", "", ".."] {
            assert_eq!(hook(&[program, "status"]), None);
        }
    }
}
