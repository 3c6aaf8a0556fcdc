//! `verify` commands test the change, even if `PATH` or an installed package points at the user's own clone.

use serde_json::json;

use crate::gaffer_kit::GafferProject;
use crate::kit::{Run, Team, Worktree};

const PYPROJECT: &str = "[project]\nname = 'shop'\nversion = '1'\n";
const IGNORED: (&str, &str) = (".gitignore", "*.egg-info\n__pycache__\nbuild\n.venv\n");
const IN_VENV: &str = "PATH=$PWD/.venv/bin:$PATH";

/// Makes `.venv`, which borrows pip and setuptools so that it needs no network, and runs `pip install WHAT`.
fn pip_install(clone: &Worktree, what: &str) {
    let packages = "-c 'import site; print(site.getsitepackages()[0])'";
    clone.sh("python3 -m venv --without-pip .venv").ok();
    clone.sh(&format!("python3 {packages} > \"$(.venv/bin/python {packages})/tools.pth\"")).ok();
    clone.sh(&format!(".venv/bin/python -m pip install -q --no-index --no-build-isolation {what}")).ok();
}

fn verifying(command: &str, files: &[(&str, &str)]) -> Team {
    let settings = json!({"verify": [{"id": "test", "run": ["sh", "-c", command]}]}).to_string();
    Team::with(&[&[(".safrs/saf.json", &*settings), IGNORED], files].concat())
}

/// Commits `change` on a branch, and runs the gate on that while the clone is on `main`.
fn gate_after(clone: &Worktree, environment: &str, change: &str) -> Run {
    let commit = format!("git switch -qC work main && {change} && git add -A && git commit -qm Work");
    clone.sh(&format!("{commit} && git switch -q main")).ok();
    clone.sh(&format!("{environment} saf gate verification --head work"))
}

#[test]
#[ignore = "needs the packages that tests/tools.sh installs"]
fn an_installed_python_project_is_imported_from_the_change() {
    // setuptools adds a `src` directory to the path, and gives any other layout a finder.
    for (package, install) in [("lib/shop", "-e ./lib"), ("app/src/shop", "-e ./app"), ("app/src/shop", "./app")] {
        let [pyproject, init, cart] = [
            format!("{}/pyproject.toml", &package[..3]),
            format!("{package}/__init__.py"),
            format!("{package}/cart.py"),
        ];
        let files = [(&*pyproject, PYPROJECT), (&init, ""), (&cart, "TOTAL = 1\n")];
        let ana = verifying("python -c 'import shop.cart'", &files).member("ana");
        pip_install(&ana, install);
        gate_after(&ana, IN_VENV, &format!("echo 'def (' > {cart}")).exits(1).says("SyntaxError");
        gate_after(&ana, IN_VENV, &format!("rm {cart}")).exits(1).says("No module named");
        let honest = format!("echo 'from .tax import RATE' > {cart} && echo 'RATE = 2' > {package}/tax.py");
        gate_after(&ana, IN_VENV, &honest).ok();
    }
}

#[test]
#[ignore = "needs the packages that tests/tools.sh installs"]
fn what_setup_installs_is_verified_and_stays_out_of_the_users_environment() {
    let step = |line: &str| json!([{"id": "a", "run": ["sh", "-c", line]}]);
    let install = step("python -m pip install -q --no-index --no-build-isolation -e ./app");
    let settings = json!({"setup": install, "verify": step("python -c 'import shop'")}).to_string();
    let files =
        [(".safrs/saf.json", &*settings), IGNORED, ("app/pyproject.toml", PYPROJECT), ("app/src/shop/__init__.py", "")];
    let ana = Team::with(&files).member("ana");
    pip_install(&ana, "--help");
    gate_after(&ana, IN_VENV, "echo 'def (' > app/src/shop/__init__.py").exits(1).says("SyntaxError");
    ana.sh("ls .venv/lib/*/site-packages").says("tools.pth").never_says("shop");
}

#[test]
#[ignore = "needs the packages that tests/tools.sh installs"]
fn python_is_redirected_however_it_is_started() {
    let inner = "subprocess.run([sys.executable, '-Ic', 'import shop'], env={}, check=True)";
    let commands = [
        "python -X dev -I -c 'import shop'",
        "PYTHONPATH=docs python -B -c 'import shop'",
        &format!("python -c \"import subprocess, sys; {inner}\""),
        "env -i \"$(command -v shop)\"",
        "python -m pip install -q --no-index --no-build-isolation -e ./app && python -c 'import shop'",
    ];
    let verify = Vec::from_iter(
        commands.iter().zip(1..).map(|(run, id)| json!({"id": format!("run{id}"), "run": ["sh", "-c", run]})),
    );
    let settings = json!({"verify": verify}).to_string();
    let pyproject = format!("{PYPROJECT}scripts.shop = 'shop:main'\n");
    let files = [
        (".safrs/saf.json", &*settings),
        IGNORED,
        ("app/pyproject.toml", &pyproject),
        ("app/src/shop/__init__.py", "main = int\n"),
    ];
    let ana = Team::with(&files).member("ana");
    pip_install(&ana, "-e ./app");
    let broken = gate_after(&ana, IN_VENV, "echo 'def (' > app/src/shop/__init__.py");
    assert_eq!(broken.exits(1).json()["errors"].as_array().unwrap().len(), commands.len(), "{broken}");
    let spaced = format!("mkdir ~/'my tmp' && TMPDIR=~/'my tmp' {IN_VENV}");
    gate_after(&ana, &spaced, "echo >> app/src/shop/__init__.py").ok();
    ana.sh(".venv/bin/shop").ok();
}

#[test]
#[ignore = "needs the packages that tests/tools.sh installs"]
fn an_ignored_module_is_imported_only_if_it_is_generated() {
    let files = [
        ("app/pyproject.toml", PYPROJECT),
        ("app/src/shop/__init__.py", ""),
        ("app/.gitignore", "_*.py\n!__init__.py\n"),
    ];
    let ana = verifying("python -c 'import shop'", &files).member("ana");
    pip_install(&ana, "-e ./app");
    ana.write("app/src/shop/_version.py", "# Generated by the build\n").write("app/src/shop/_forgotten.py", "");
    gate_after(&ana, IN_VENV, "echo 'import shop._version' > app/src/shop/__init__.py").ok();
    gate_after(&ana, IN_VENV, "echo 'import shop._forgotten' > app/src/shop/__init__.py").exits(1).says("another's");
}

#[test]
#[ignore = "needs the packages that tests/tools.sh installs"]
fn any_other_python_that_ignores_the_hook_fails_with_the_cause() {
    let ana = verifying("PYTHONPATH=docs python3 -c 'import shop'", &[("app/shop.py", "")]).member("ana");
    let user_site = "$(~/base -m site --user-site)";
    ana.sh(&format!("ln -s $(python3 -c 'import os, sys; print(os.path.realpath(sys.executable))') ~/base && mkdir -p ~/bin {user_site}")).ok();
    ana.sh(&format!("echo $PWD/app > {user_site}/shop.pth && ln -s ~/base ~/bin/python3")).ok();
    gate_after(&ana, "PATH=~/bin:$PATH", "echo 'def (' > app/shop.py").exits(1).says("`PYTHONPATH`");
}

#[test]
#[ignore = "needs the packages that tests/tools.sh installs"]
fn gaffer_does_not_pass_work_that_cannot_be_imported() {
    let files = [IGNORED, ("app/pyproject.toml", PYPROJECT), ("app/src/shop/__init__.py", "")];
    let project = GafferProject::with(json!({}), &files);
    pip_install(&project.ana, "-e ./app");
    project.home.write("verify.sh", format!("{}/.venv/bin/python -c 'import shop'", project.ana.dir.display()));
    project.solo("app/src/", "echo 'def (' > app/src/shop/__init__.py").blocked("TEST_FAILURE");
    project.solo("app/src/", "echo 'TOTAL = 1' > app/src/shop/__init__.py").ready();
}

#[test]
fn a_variable_or_a_link_that_leads_to_the_clone_leads_to_the_change() {
    for (command, environment) in [
        (". check.sh", "PATH=$PWD/tools:$PATH"),
        (". \"$PROJECT/tools/check.sh\"", "PROJECT=$PWD"),
        (". check.sh", "mkdir -p ~/bin && ln -sf $PWD/tools/check.sh ~/bin && PATH=~/bin:$PATH"),
    ] {
        // `.` looks a file up on `PATH`.
        let ana = verifying(command, &[("tools/check.sh", "true\n")]).member("ana");
        gate_after(&ana, environment, "echo false > tools/check.sh").exits(1);
        gate_after(&ana, environment, "echo : > tools/check.sh").ok();
    }
}
