//! Tells which hook Git started saf as, and runs the hooks that Git would have run without saf.

mod process;

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};

use crate::install::layout::HooksDir;
use crate::install::{files, forward_target, kept, names, seat};

/// A start of saf under the name of a hook.
#[derive(Debug)]
pub struct Invocation {
    hook: &'static str,
    program: PathBuf,
}

impl Invocation {
    /// `None` if saf was started as itself. A suffix is ignored, since hook managers add one.
    pub fn from_program(argv0: &OsStr) -> Option<Self> {
        let name = Path::new(argv0).file_name()?.to_str()?;
        let hook = names::known_hook(name.split('.').next()?)?;
        // On Windows the hook is a file of its own, and argv[0] may lack the directory.
        let program = if cfg!(windows) { std::env::current_exe() } else { std::path::absolute(argv0) };
        Some(Self { hook, program: program.unwrap_or_else(|_| argv0.into()) })
    }

    pub fn hook(&self) -> &str {
        self.hook
    }

    /// Whether this is a clone's own `pre-receive`, which saf stands in for only to pass it on.
    pub fn is_only_forwarded(&self) -> bool {
        self.hook == names::SERVER_HOOK
            && self.program.parent().and_then(HooksDir::recognize).is_some_and(|dir| dir.forwards())
    }

    /// Runs the hook that was here before saf and returns its exit code, 0 if there is none.
    /// Without `stdin` it inherits ours.
    pub fn run_previous(&self, args: &[OsString], stdin: Option<&[u8]>) -> io::Result<i32> {
        let Some(dir) = self.program.parent().and_then(HooksDir::recognize) else { return Ok(0) };
        let previous = self.previous_hooks(&dir)?;
        let mut code = 0;
        for hook in &previous {
            if code == 0 {
                code = process::run(hook, args, stdin)?;
            }
        }
        // lefthook reinstalls itself over saf whenever it runs with a changed configuration. It may
        // do so from a hook that saf is not part of, so look once in every commit as well.
        if !previous.is_empty() || self.hook == "prepare-commit-msg" {
            seat::retake_displaced(&dir);
        }
        Ok(code)
    }

    fn previous_hooks(&self, dir: &HooksDir) -> io::Result<Vec<PathBuf>> {
        if self.is_called_by_previous_hook(dir) {
            return Ok(Vec::new());
        }
        let mut hooks = Vec::from_iter(files::runnable(&dir.kept().join(self.hook)));
        if dir.forwards() {
            let target = forward_target::current(dir.layout()).map_err(io::Error::other)?;
            hooks.extend(files::runnable(&target.join(self.hook)));
        } else if !hooks.is_empty() {
            // Siblings come and go after the install. A read-only repository keeps the ones it has.
            let _ = kept::mirror_siblings(dir);
        }
        Ok(hooks)
    }

    /// A wrapper may call a renamed link to saf. Once saf runs that wrapper, chaining would never end.
    fn is_called_by_previous_hook(&self, dir: &HooksDir) -> bool {
        let name = self.program.file_name();
        let is_renamed = name != names::program(Path::new(self.hook)).file_name();
        is_renamed && seat::held(dir, self.hook).is_some_and(|seat| seat.file_name() != name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_name_of_a_hook_is_an_invocation() {
        let hook = |program: &str| Invocation::from_program(program.as_ref()).map(|invocation| invocation.hook);
        assert_eq!(hook(".git/hooks/pre-commit"), Some("pre-commit"));
        assert_eq!(hook("/r/.git/hooks/pre-push.legacy"), Some("pre-push"));
        assert_eq!(hook("hooks/commit-msg.exe"), Some("commit-msg"));
        for program in ["saf", "saf.exe", "/opt/pre-commit/saf-0.2", "", ".."] {
            assert_eq!(hook(program), None);
        }
    }
}
