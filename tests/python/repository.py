"""A real Git repository for the checkers, cut off from this machine's configuration."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

from safrs_canon import digest_canonical, write_form
from vectors import ROOT, rows

PIN = "a" * 40
RECORDS = json.loads((ROOT / "governance/rules/tests/records.json").read_bytes())
WORKFLOW = ".github/workflows/ci.yml"
CAPSULE = "projects/shop/project.contract.json"
REGISTRY = ".safrs/document-registry.json"


class Repository:
    def __init__(self, root, initialize=True):
        self.root = root
        root.mkdir(exist_ok=True)
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith(("GIT", "SAF"))}
        self.environment |= {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CEILING_DIRECTORIES": str(root.parent),
        }
        if initialize:
            self.run("git init -qb main", "git config user.name ana", "git config user.email ana@example.com")

    def attempt(self, *words, stdin=None):
        return subprocess.run(
            words, cwd=self.root, env=self.environment, input=stdin, capture_output=True, encoding="utf-8", check=False
        )

    def run(self, *lines):
        for line in lines:
            done = self.attempt(*shlex.split(line))
            assert done.returncode == 0, f"{line}\n{done.stdout}{done.stderr}"
        return done.stdout.strip()

    def commit(self):
        configured = "-c hook.saf-pre-commit.enabled=false -c hook.saf-reference-transaction.enabled=false"
        self.run("git add -A", f"git -c core.hooksPath=/dev/null {configured} commit -qm Change")
        return self.run("git rev-parse HEAD")

    def write(self, path, content):
        """Writes text or bytes as they are, removes the file for `None`, and writes anything else as JSON."""
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            file.unlink()
        else:
            text = content if isinstance(content, str | bytes) else json.dumps(content, indent=1) + "\n"
            file.write_bytes(text if isinstance(text, bytes) else text.encode())
        return self

    def read(self, path):
        return (self.root / path).read_bytes().decode()

    def set(self, path, place, value, digest=None):
        """Sets the value at `a/0/b` in a JSON file; `...` removes it. With `digest`, that field is made right again."""
        document = json.loads(self.read(path))
        *above, last = [int(part) if part.isdigit() else part for part in place.split("/")]
        holder = document
        for part in above:
            holder = holder.setdefault(part, {}) if isinstance(holder, dict) else holder[part]
        if value is ...:
            del holder[last]
        else:
            holder[last] = value
        return self.write(path, resealed(document, digest) if digest else document)

    def check(self, *words):
        done = self.attempt(sys.executable, "-m", "safrs_checks", "--json", *words)
        assert "Traceback" not in done.stderr and "crashed" not in done.stdout, done.stdout + done.stderr
        answer = json.loads(done.stdout)
        statuses = {check["status"] for check in answer["checks"]}
        assert done.returncode == (3 if "error" in statuses else int("fail" in statuses))
        assert answer["ok"] == (done.returncode == 0)
        return answer

    def passes(self, name, *words):
        [result] = self.check(name, *words)["checks"]
        assert result["status"] == "pass", result
        return result

    def fails(self, name, path, cause, *words, code=None):
        [result] = self.check(name, *words)["checks"]
        named = [it for it in result["problems"] if path in it.get("path", "") and cause in it["message"]]
        assert result["status"] == "fail" and named, result
        assert named[0]["code"] == (code or name.upper()), result
        return result


def resealed(record, field):
    rest = {key: value for key, value in record.items() if key != field}
    return write_form(rest | {field: digest_canonical(rest)})


def workflow(*steps, top=""):
    listed = "".join(f"      - {step}\n" for step in steps)
    return f"on: push\n{top}jobs:\n  test:\n    runs-on: linux\n    steps:\n{listed}"


def governed(repository):
    """Gives every checker that reads files an input that passes, and commits that."""
    repository.run("saf init --github")
    human = {"human_review": True, "human_authorization": True}
    document = {"type": "guide", "status": "ACTIVE", "scope": "all"}
    files = {
        ".safrs/policy.json": {
            "risk_tiers": {"R0": {"mutation": False}, "R1": {}, "R2": {"human_review": True}, "R3": human},
            "forbidden_by_default": ["read-production-secrets", "direct-production-deploy", "self-authorize-R3"],
            "execution_isolation": {"parallel_mutation": "dedicated-worktree"},
            "tool_inventory": ".safrs/tool-inventory.json",
            "ignored": 0.5,
        },
        REGISTRY: {
            "version": 1,
            "allowed_status": ["ACTIVE", "SUPERSEDED"],
            "allowed_type": ["guide"],
            "allowed_scope": ["all"],
            "documents": [
                {"id": "more", "path": "docs/més.md", "normativity": "MAY", **document},
                {"id": "rules", "path": "docs/rules.md", "normativity": "MUST", "read_order": 1, **document},
            ],
        },
        "docs/rules.md": "",
        "docs/més.md": "",
        "AGENTS.md": "<!-- SAFRS:ROUTING:BEGIN -->\n- MUST `docs/rules.md` (all)\n- MAY `docs/més.md` (all)\n"
        "<!-- SAFRS:ROUTING:END -->\n",
        ".safrs/schemas/contract.json": repository.run("saf schema task-contract"),
        ".safrs/contracts/a.json": write_form(rows("contracts")[0]["contract"]),
        ".safrs/approvals/a.json": write_form(RECORDS["approval-record"]),
        ".safrs/evidence/a.json": write_form(RECORDS["evidence-manifest"]),
        WORKFLOW: workflow(f"uses: actions/checkout@{PIN} # v7", "run: make"),
        ".agents/HANDOFF.md": "Nothing is under way.\n",
        ".agents/PROGRESS.md": "- [x] Wrote `docs/més.md`\n- [ ] Write `docs/later.md`\n",
        CAPSULE: {"schemaVersion": 1, "id": "shop", "repository": "git@example.com:acme/shop.git"},
        "projects/shop/README.md": "# Shop\n",
        "projects/shop/package.json": {"name": "shop", "scripts": {"test": "cd src && node ../test.js > /dev/null"}},
        "projects/shop/Cargo.toml": '[dependencies]\ncore = { path = "core" }\n',
        "projects/_template/project.contract.json": {"id": "<replace-id>"},
        "tools/lint/project.contract.json": {"schemaVersion": 1, "id": "tools/lint"},
    }
    for path, content in files.items():
        repository.write(path, content)
    repository.commit()
    return repository
