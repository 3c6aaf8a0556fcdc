//! A verification tests the checkout of the change, wherever the user's environment leads.

use serde_json::json;

use crate::gaffer_kit::Crew;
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
fn a_python_that_cannot_be_redirected_fails_with_the_cause() {
    for (python, cause) in [("python -I", "`-I`"), ("PYTHONPATH=docs python", "`PYTHONPATH`")] {
        let files = [("app/pyproject.toml", PYPROJECT), ("app/src/shop/__init__.py", "")];
        let ana = verifying(&format!("{python} -c 'import shop'"), &files).member("ana");
        pip_install(&ana, "-e ./app");
        gate_after(&ana, IN_VENV, "echo 'def (' > app/src/shop/__init__.py").exits(1).says(cause);
    }
}

#[test]
#[ignore = "needs the packages that tests/tools.sh installs"]
fn gaffer_does_not_pass_work_that_cannot_be_imported() {
    let files = [IGNORED, ("app/pyproject.toml", PYPROJECT), ("app/src/shop/__init__.py", "")];
    let crew = Crew::with(json!({}), &files);
    pip_install(&crew.ana, "-e ./app");
    crew.home.write("verify.sh", format!("{}/.venv/bin/python -c 'import shop'", crew.ana.dir.display()));
    crew.solo("app/src/", "echo 'def (' > app/src/shop/__init__.py").blocked("TEST_FAILURE");
    crew.solo("app/src/", "echo 'TOTAL = 1' > app/src/shop/__init__.py").ready();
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
