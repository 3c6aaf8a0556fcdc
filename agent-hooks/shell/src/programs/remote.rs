//! Programs that run a command on another host or in a container.

use super::call::Call;
use super::shells::run_line;
use super::{Does, Program, is_known_program, rule, run, sql, tools};
use crate::shell::Shell;
use crate::text::{file_name, listed, unknown};

const SSH_OPTIONS: &str = "-b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w";
const DOCKER_OPTIONS: &str = "-e --env --env-file -u --user -w --workdir -v --volume --mount -p --publish --name \
    --network --net --entrypoint --platform -l --label -m --memory --cpus --gpus --add-host -h --hostname --restart \
    --pull --index --cap-add --device --shm-size --link --tmpfs";
const DOCKER_GLOBALS: &str =
    "-f --file -p --project-name --profile --env-file -H --host -c --context --project-directory";

pub const PROGRAMS: &[Program] = &[
    ("ssh", Does::Prints(ssh)),
    ("docker podman nerdctl docker-compose podman-compose", Does::Prints(docker)),
    ("kubectl oc k", Does::Prints(kubectl)),
    ("heroku", Does::Acts(heroku)),
    ("ssh-keygen", Does::Acts(ssh_keygen)),
    // These use a key, and show none of it.
    ("ssh-add ssh-copy-id ssh-keyscan", Does::Nothing),
];

pub fn elsewhere<T>(shell: &mut Shell, run: impl FnOnce(&mut Shell) -> T) -> T {
    shell.subshell(|shell| {
        shell.scope.is_remote = true;
        shell.scope.variables.clear();
        run(shell)
    })
}

fn ssh(shell: &mut Shell, call: &Call) -> String {
    let Some((host, rest)) = call.leading_options(SSH_OPTIONS).rest.split_first() else { return unknown() };
    shell.contacts(host);
    elsewhere(shell, |shell| match call.with_args(rest).leading_options(SSH_OPTIONS).rest {
        [] => run_line(shell, call.input.unwrap_or_default(), None),
        command => run_line(shell, &command.join(" "), call.input),
    })
}

fn docker(shell: &mut Shell, call: &Call) -> String {
    let mut rest = call.leading_options(DOCKER_GLOBALS).rest;
    if rest.first().is_some_and(|group| listed("compose container", group)) {
        rest = call.with_args(&rest[1..]).leading_options(DOCKER_GLOBALS).rest;
    }
    let Some((_, args)) = rest.split_first().filter(|(action, _)| listed("exec run", action)) else {
        tools::mention_paths(shell, call.args);
        return unknown();
    };
    let options = call.with_args(args).leading_options(DOCKER_OPTIONS);
    let command = options.rest.get(1..).unwrap_or_default();
    tools::mention_paths(shell, &call.args[..call.args.len() - command.len()]);
    // Without a program, the arguments go to the image's own, which is usually its namesake.
    let image = options.rest.first().and_then(|image| file_name(image).split([':', '@']).next());
    let namesake = image.filter(|image| match command.first() {
        Some(first) => first.starts_with('-') || !is_known_program(first) && rule::knows(image),
        None => false,
    });
    let program = options.value("--entrypoint").or(namesake).map(str::to_owned);
    let command: Vec<String> = program.into_iter().chain(command.iter().cloned()).collect();
    elsewhere(shell, |shell| run(shell, &command, call.input))
}

fn kubectl(shell: &mut Shell, call: &Call) -> String {
    let (own, command) = call.split_at_dashes();
    tools::mention_paths(shell, own);
    if command.is_empty() { unknown() } else { elsewhere(shell, |shell| run(shell, command, call.input)) }
}

fn heroku(shell: &mut Shell, call: &Call) {
    let options = call.options("-a --app -r --remote -c --command");
    match options.operands[..] {
        ["run", ref command @ ..] => _ = elsewhere(shell, |shell| run_line(shell, &command.join(" "), call.input)),
        ["pg:psql" | "psql", ..] => options.values("-c --command").iter().for_each(|text| sql::check(shell, text)),
        _ => {}
    }
}

fn ssh_keygen(shell: &mut Shell, call: &Call) {
    let options = call.options("-f -t -b -C -N -P -R -F -Y -n -I -s");
    if !options.has("-l -y -F -Y -e -L") {
        options.values("-f").iter().for_each(|file| shell.write(file));
    }
}
