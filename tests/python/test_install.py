"""Each way to install gives a working saf, in a clean environment outside the checkout."""

import os
import subprocess
import sys
import venv

import pytest
from vectors import ROOT

SCRIPTS = "Scripts" if os.name == "nt" else "bin"
EXE = ".exe" if os.name == "nt" else ""

# What is tested here is the packaging, so the builds share their dependencies and skip optimization.
QUICK_BUILD = {
    "CARGO_TARGET_DIR": str(ROOT / "target" / "packaging"),
    "CARGO_PROFILE_RELEASE_OPT_LEVEL": "0",
    "CARGO_PROFILE_RELEASE_LTO": "off",
    "CARGO_PROFILE_RELEASE_CODEGEN_UNITS": "16",
}


def run(*command, cwd):
    done = subprocess.run(
        command, check=False, cwd=cwd, env={**os.environ, **QUICK_BUILD}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(_):
    [built] = (ROOT / "target" / "wheel").glob("*-cp310-abi3-*.whl")
    return built


def sdist(directory):
    build = f"import sys; sys.path.insert(0, 'pyext/build-backend'); import backend; backend.build_sdist({str(directory)!r})"
    run(sys.executable, "-c", build, cwd=ROOT)
    [built] = directory.glob("*.tar.gz")
    return built


def git_url(_):
    return f"git+{ROOT.as_uri()}"


def assert_native_saf_works(saf, directory):
    assert saf.stat().st_size > 1_000_000 and not saf.read_bytes().startswith(b"#!")
    assert "SCOPE_HELD" in run(saf, "demo", cwd=directory)


@pytest.mark.parametrize("source", [wheel, sdist, git_url])
def test_pip_install(source, tmp_path):
    venv.create(tmp_path / "clean", with_pip=True)
    python, saf = (tmp_path / "clean" / SCRIPTS / f"{name}{EXE}" for name in ("python", "saf"))
    run(python, "-m", "pip", "install", "--no-cache-dir", source(tmp_path), cwd=tmp_path)

    assert_native_saf_works(saf, tmp_path)
    assert len(run(saf.with_name(f"safrs-check{EXE}"), cwd=tmp_path).splitlines()) == 17
    (tmp_path / "value.json").write_text('{"b": [1.0], "a": null}')
    program = """
import importlib.resources, safrs_canon
assert {"py.typed", "_native.pyi"} <= {file.name for file in importlib.resources.files(safrs_canon).iterdir()}
print(safrs_canon.digest_canonical({"a": None, "b": (1,)}))
"""
    assert run(python, "-c", program, cwd=tmp_path) == run(saf, "canon", "--digest", "value.json", cwd=tmp_path)


def test_cargo_install(tmp_path):
    run("cargo", "install", "--locked", "--path", ROOT / "cli", "--root", tmp_path, cwd=tmp_path)
    assert_native_saf_works(tmp_path / "bin" / f"saf{EXE}", tmp_path)
