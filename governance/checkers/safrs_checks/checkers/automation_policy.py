"""The automation policy, the adapters, the schemas and the workflows' write grants are valid."""

from safrs_canon import verify_automation_policy

from ..documents import Fields
from ..project import Project
from ..report import Report
from ..write_grants import check_write_grants
from ..yaml_files import members_in

AUTOMATION = ".safrs/automation-policy.json"
ADAPTERS = ".safrs/adapter-capabilities.json"
DIALECT = "https://json-schema.org/draft/2020-12/schema"


def check(project: Project, report: Report) -> bool:
    if not (project.exists(AUTOMATION) or project.exists(ADAPTERS)):
        return False
    with report.catch_errors(AUTOMATION):
        if policy := project.document(AUTOMATION):
            with report.catch_errors(AUTOMATION):
                report.fail_each(AUTOMATION, verify_automation_policy(policy.value))
        check_write_grants(project, policy or Fields(AUTOMATION, {}), report)
    with report.catch_errors(ADAPTERS):
        if capabilities := project.document(ADAPTERS):
            _check_adapters(capabilities, report)
    for path in project.listing(".safrs/schemas", ".json"):
        with report.catch_errors(path):
            if schema := project.document(path):
                _check_schema(schema, report)
    return True


def _check_adapters(capabilities: Fields, report: Report) -> None:
    if capabilities.required("version", int) != 1:
        report.fail(ADAPTERS, "`version` must be 1")
    adapters = Fields(ADAPTERS, capabilities.required("adapters", dict), "adapters")
    for name in adapters.value:
        with report.catch_errors():
            adapter = adapters.child(name)
            activation = adapter.required("activation", str)
            if activation not in ("active", "read_only", "read_only_disabled"):
                report.fail(ADAPTERS, f"`{adapter.name('activation')}` has the unknown value `{activation}`")
            if not adapter.required("enforceable_pre_action_hooks", bool) and activation == "active":
                report.fail(ADAPTERS, f"`{name}` is active without enforceable pre-action hooks")


def _check_schema(schema: Fields, report: Report) -> None:
    if (schema.optional("$schema", str) or "").rstrip("#") != DIALECT:
        report.fail(schema.path, "`$schema` must name JSON Schema 2020-12")
    for key, part in members_in(schema.value):
        is_record = isinstance(part, dict) and part.get("type") == "object" and "properties" in part
        # A member of `allOf` must stay open, or it would refuse the properties of the other members.
        if part is schema.value or (is_record and key != "allOf"):
            closers = (part.get("additionalProperties"), part.get("unevaluatedProperties"))
            if not any(closer is False for closer in closers):
                report.fail(schema.path, f"`{key or '$'}` is open: set `additionalProperties` to false")
