"""The review records and publication, as Python calls them."""

import json

import pytest
import safrs_canon as canon
from vectors import ROOT, name_of, rows

EXAMPLES = json.loads((ROOT / "governance/rules/tests/records.json").read_bytes())
PUBLICATION = {row["name"]: row for row in rows("publication")}
VERIFIERS = {
    "approval-record": canon.verify_approval_record,
    "evidence-manifest": canon.verify_manifest,
    "platform-attestation": canon.verify_attestation,
    "run-contract": canon.verify_run_contract,
    "operation-contract": canon.verify_operation_contract,
}


@pytest.mark.parametrize("row", rows("evidence"), ids=name_of)
def test_evidence_vectors(row):
    assert (canon.verify_manifest(row["manifest"]) == []) == row["valid"]


@pytest.mark.parametrize("row", PUBLICATION.values(), ids=name_of)
def test_publication_vectors(row):
    verdict = canon.evaluate_publication(row["pull_request"], row["evidence"], row["platform"])
    assert verdict["eligible"] == (verdict["missingGates"] == []) == row["eligible"]


def test_publication_says_what_is_missing():
    pull_request = PUBLICATION["R1 green"]["pull_request"]
    assert canon.evaluate_publication(pull_request=pull_request, evidence=None, platform=None) == {
        "eligible": False,
        "risk": None,
        "missingGates": ["evidence: there is none", "platform: there is none"],
        "headSha": pull_request["head_sha"],
        "action": "enable_auto_merge",
    }


def test_approvals_and_attestations_of_the_vectors():
    def problems(name):
        return "\n".join(canon.verify_approval_record(PUBLICATION[name]["pull_request"]["approvals"][0]))

    assert problems("R2 approved") == problems("approval expired") == ""
    assert "self-review" in problems("self-review") and "revoked" in problems("approval revoked")
    platform = PUBLICATION["R1 green"]["platform"]
    assert canon.verify_attestation(platform) == []
    assert "attestation_digest" in canon.verify_attestation({**platform, "code_scanning": False})[0]


@pytest.mark.parametrize("schema", VERIFIERS)
def test_a_verifier_takes_only_its_own_record(schema):
    verify, record = VERIFIERS[schema], EXAMPLES[schema]
    assert [name for name, example in EXAMPLES.items() if not verify(example)] == [schema]
    assert verify([]) == ["expected a JSON object"]
    [problem] = verify({**record, "DB_PASSWORD=hunter2": 1})
    assert "hunter2" not in problem
    with pytest.raises(canon.CanonError):
        verify({**record, "schema_version": 1.5})


def test_an_operations_digest_leaves_out_its_status_only():
    operation = EXAMPLES["operation-contract"]
    assert canon.verify_operation_contract({**operation, "status": "APPROVED"}) == []
    assert canon.verify_operation_contract({**operation, "parameters": {}}) == [
        "`operation_digest` does not match the record",
        "`parameters_digest` does not match `parameters`",
    ]
