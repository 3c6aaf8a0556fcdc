//! Programs that run the command in their arguments.

use saf_rules::autonomy::is_agent;
use saf_rules::secrets::is_credential_path;

use super::call::Call;
use super::handler::{Handler, Program, Wrapper, WrapperKind};
use super::shells::run_line;
use super::tools;
use crate::shell::{Shell, flow};
use crate::text::{listed, unknown};

const fn transparent(valued: &'static str, operands: usize) -> Handler {
    Handler::Wraps(Wrapper { valued, operands, kind: WrapperKind::Transparent })
}

const fn wraps(valued: &'static str, operands: usize) -> Handler {
    Handler::Wraps(Wrapper { valued, operands, kind: WrapperKind::MayChangeThings })
}

const PACKAGE_OPTIONS: &str = "-p --package --from --with --python --spec -w --workspace --registry --index-url";

pub const PROGRAMS: &[Program] = &[
    ("env cross-env", Handler::Runs(env)),
    ("command", Handler::Runs(command)),
    ("xargs gxargs parallel", Handler::Runs(xargs)),
    ("timeout gtimeout", transparent("-s --signal -k --kill-after", 1)),
    ("nice stdbuf", transparent("-n --adjustment -i -o -e", 0)),
    ("time", Handler::Runs(time)),
    ("builtin noglob { ! coproc", transparent("", 0)),
    ("sudo doas pkexec run0", wraps("-u --user -g --group -h --host -p -C -D --chdir -r -t -U", 0)),
    ("exec", wraps("-a", 0)),
    (
        "nohup setsid unbuffer chronic busybox toybox caffeinate winpty corepack shx proxychains torsocks call",
        wraps("", 0),
    ),
    ("ionice strace ltrace valgrind xvfb-run faketty systemd-run", wraps("-c -n -o -e -p -s -u", 0)),
    ("flock chroot taskset chrt gosu su-exec faketime", wraps("-w -E --timeout", 1)),
    ("wsl", wraps("-d --distribution -u --user --cd", 0)),
    ("sshpass", wraps("-p -f", 0)),
    ("dotenv env-cmd", wraps("-e -f -c -v --file", 0)),
    (
        "npx pnpx bunx uvx",
        Handler::Wraps(Wrapper { valued: PACKAGE_OPTIONS, operands: 0, kind: WrapperKind::PackageRunner }),
    ),
];

/// Programs with a subcommand that runs a command: the words of that subcommand, and the options that take a value.
const LAUNCHERS: &[(&str, &str, &str)] = &[
    ("npm pnpm yarn bun", "exec|dlx|x", "-p --package -w --workspace --filter -F -C --dir --prefix --cwd"),
    ("uv", "run", UV_OPTIONS),
    ("uv", "tool run", UV_OPTIONS),
    ("poetry pipenv pdm hatch rye pipx pixi dotenvx", "run", "--spec -e --environment -C --directory -f"),
    ("conda mamba micromamba", "run", "-n --name -p --prefix --cwd"),
    ("bundle rbenv pyenv asdf composer", "exec", ""),
    ("op doppler infisical railway", "run", "--env-file -c --config -p --project -e --env -s --service"),
    ("rustup", "run *", ""),
    ("direnv aws-vault", "exec *", ""),
    ("yarn", "workspace *", ""),
    ("saf", "workspace run", ""),
];
const UV_OPTIONS: &str = "--with --python -p --project --directory --package --extra --group --env-file --from \
    --with-requirements --index";
/// These run a package's program by its bare name, as in `pnpm prisma migrate reset`.
const SCRIPT_RUNNERS: &str = "pnpm yarn bun";

pub fn run_wrapped(shell: &mut Shell, call: &Call, wrapper: Wrapper) -> String {
    if wrapper.kind != WrapperKind::Transparent {
        shell.findings.may_change_things();
    }
    let options = call.leading_options(wrapper.valued);
    let own = &call.args[..call.args.len() - options.rest.len()];
    own.iter().filter(|word| is_credential_path(word)).for_each(|word| shell.mention(word));
    let command = options.rest.get(wrapper.operands..).unwrap_or_default();
    match command {
        [flag, line] if flag == "-c" => run_line(shell, line, call.input),
        [line, ..] if call.name == "npx" && options.has("-c --call") => run_line(shell, line, call.input),
        [] if call.name == "sudo" && options.has("-s -i") => shell.run_program(&["sh".to_owned()], call.input),
        [dashes, command @ ..] if dashes == "--" => run_in_environment(shell, command, call.input),
        _ if wrapper.kind == WrapperKind::PackageRunner => run_package(shell, command, call.input),
        _ => run_in_environment(shell, command, call.input),
    }
}

/// Runs a command that may start with `NAME=value` words.
fn run_in_environment(shell: &mut Shell, words: &[String], input: Option<&str>) -> String {
    let settings: Vec<_> = words.iter().map_while(|word| word.split_once('=')).collect();
    if settings.is_empty() {
        return shell.run_program(words, input);
    }
    shell.findings.may_change_things();
    shell.subshell(|shell| {
        settings.iter().for_each(|(name, value)| shell.scope.set(name, vec![(*value).to_owned()]));
        shell.run_program(&words[settings.len()..], input)
    })
}

/// Runs a command whose program may be a package, such as `@scope/name@1.2`.
fn run_package(shell: &mut Shell, words: &[String], input: Option<&str>) -> String {
    let Some((package, args)) = words.split_first() else { return unknown() };
    if package.starts_with("http://") || package.starts_with("https://") {
        shell.findings.contacts(package);
        shell.findings.opaque("a script is run straight from a download");
    }
    let name = package.trim_start_matches('@').split(['@', '=']).next().unwrap_or(package);
    let name = match name {
        "changesets/cli" => "changeset",
        "railway/cli" => "railway",
        _ => name,
    };
    let args = args.strip_prefix(&["--".to_owned()]).unwrap_or(args);
    run_in_environment(
        shell,
        &[&[if package.contains('=') && !package.contains("==") { package } else { name }.to_owned()], args].concat(),
        input,
    )
}

/// Follows `uv run …` and its like. Returns false if the call is not of that kind.
pub fn run_launched(shell: &mut Shell, call: &Call) -> bool {
    for (_, subcommand, valued) in LAUNCHERS.iter().filter(|(programs, ..)| listed(programs, call.name)) {
        let rest = subcommand.split(' ').try_fold(call.args, |args, term| {
            let (word, rest) = call.with_args(args).leading_options(valued).rest.split_first()?;
            (term == "*" || term.split('|').any(|choice| choice == word)).then_some(rest)
        });
        let Some(rest) = rest else { continue };
        let command = call.with_args(rest).leading_options(valued).rest;
        tools::mention_paths(shell, &call.args[..call.args.len() - command.len()]);
        match command.first() {
            Some(script) if script.ends_with(".py") && !script.contains("://") || script == "-" => {
                shell.run_program(&[&["python".to_owned()], command].concat(), call.input)
            }
            _ if subcommand.starts_with("workspace *") => {
                shell.run_program(&[&[call.name.to_owned()], command].concat(), call.input)
            }
            _ => run_package(shell, command, call.input),
        };
        return true;
    }
    let command = call.leading_options("--filter -F -C --dir --cwd").rest;
    let is_program =
        |name: &String| shell.has_hazard_rule(name) && name != "format" || listed("rimraf shx", name) || is_agent(name);
    let runs_program = listed(SCRIPT_RUNNERS, call.name) && command.first().is_some_and(is_program);
    if runs_program {
        shell.run_program(command, call.input);
    }
    runs_program
}

fn env(shell: &mut Shell, call: &Call) -> String {
    let options = call.leading_options("-u --unset -C --chdir -S --split-string");
    let command = options.rest.strip_prefix(&["-".to_owned()]).unwrap_or(options.rest);
    if command.is_empty() && options.flags.is_empty() {
        return unknown();
    }
    shell.subshell(|shell| {
        options.value("-C --chdir").into_iter().for_each(|directory| shell.change_directory(directory));
        match options.value("-S --split-string") {
            Some(line) => run_line(shell, &format!("{line} {}", command.join(" ")), call.input),
            None => run_in_environment(shell, command, call.input),
        }
    })
}

fn command(shell: &mut Shell, call: &Call) -> String {
    let options = call.leading_options("");
    if options.has("-v -V") { options.rest.join("\n") } else { shell.run_program(options.rest, call.input) }
}

fn time(shell: &mut Shell, call: &Call) -> String {
    let options = call.leading_options("-f --format -o --output");
    options.values("-o --output").iter().for_each(|file| shell.write(file));
    match options.rest.strip_prefix(&["{".to_owned()]).unwrap_or(options.rest) {
        words @ [first, ..] if !first.contains('=') => flow::call(shell, words, call.input),
        words => run_in_environment(shell, words, call.input),
    }
}

fn xargs(shell: &mut Shell, call: &Call) -> String {
    let options = call.leading_options(
        "-I -J -n -P -L -d -a -s -E -j --jobs --max-args --max-procs --arg-file --delimiter --process-slot-var",
    );
    let mut parts = options.rest.splitn(2, |word| word == ":::");
    let (command, listed_items) = (parts.next().unwrap_or_default(), parts.next());
    options.values("-a --arg-file").iter().for_each(|file| shell.read(file));
    let given = options.value("-a --arg-file").map_or(call.input.map(str::to_owned), |file| shell.content(file));
    let input = listed_items.map(|items| items.join("\n")).or(given).unwrap_or_else(unknown);
    let is_parallel = call.name == "parallel";
    let placeholder = options.value("-I -J --replace").or((options.has("-i --replace") || is_parallel).then_some("{}"));
    let by_line = placeholder.is_some() || options.has("-0 --null -d --delimiter");
    let items = input.split(|c: char| c == '\n' || !by_line && c.is_whitespace()).filter(|item| !item.is_empty());
    if is_parallel {
        shell.findings.may_change_things();
    }
    match placeholder
        .filter(|placeholder| !placeholder.is_empty() && command.iter().any(|word| word.contains(placeholder)))
    {
        _ if command.is_empty() && is_parallel => run_line(shell, &input, None),
        _ if command.is_empty() => input,
        Some(placeholder) => shell.repeat(items, |shell, item| {
            let Some(words) = fill_in(shell, command, placeholder, item) else { return unknown() };
            if is_parallel && words.len() > 1 {
                // With `--quote`, the words stay as they are.
                shell.run_program(&words, None);
            }
            if is_parallel { run_line(shell, &words.join(" "), None) } else { shell.run_program(&words, None) }
        }),
        None => {
            // Input that is not known may be several words, as when `git checkout` gets files and not a branch.
            let items = items.flat_map(|item| std::iter::repeat_n(item, if item == unknown() { 2 } else { 1 }));
            shell.run_program(&command.iter().cloned().chain(items.map(str::to_owned)).collect::<Vec<_>>(), None)
        }
    }
}

/// Puts `item` wherever `command` has the placeholder, unless that is more than the analysis can afford.
pub fn fill_in(shell: &mut Shell, command: &[String], placeholder: &str, item: &str) -> Option<Vec<String>> {
    let size = command.iter().map(|word| word.len() + word.matches(placeholder).count() * item.len()).sum();
    shell.spend(size).then(|| command.iter().map(|word| word.replace(placeholder, item)).collect())
}
