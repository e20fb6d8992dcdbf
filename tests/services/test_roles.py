"""Every use case against every role.

`EXPECTED` is written from what each role is for, not read from the decorators. A module has one line:
who may call its use cases, then the exceptions. A module that is missing from it fails the test.
"""

import inspect
import pkgutil
from importlib import import_module

import pytest

from reviewkit import demo, services
from reviewkit.domain.errors import Forbidden
from reviewkit.domain.permissions import Role
from reviewkit.services import access, people
from reviewkit.services.context import Context
from tests.factories import make_person
from tests.team import signed_in

LEAD, OWNER, ADMIN = {"lead"}, {"owner"}, {"admin"}
RATERS = {"reviewer", "lead"}
READERS = {"lead", "owner"}
EVERYONE = {"reviewer", "lead", "owner", "admin"}


def only(roles, names):
    return dict.fromkeys(names.split(), roles)


EXPECTED = {
    "access": (ADMIN, only(EVERYONE, "team_mode sign_out")),
    "adjudication": (LEAD, only(READERS, "disputes")),
    "agents.evaluators": (READERS, only(LEAD, "change create")),
    "agents.planning": (READERS, {}),
    "agents.scoring": (LEAD, {}),
    "agents.traces": (READERS, only(LEAD, "store")),
    "agents.traffic": (READERS, only(LEAD, "create_online start_batches turn")),
    "agents.trajectories": (READERS, only(LEAD, "expect")),
    "approvals": (READERS, only(LEAD, "submit") | only(OWNER, "decide")),
    "audit_log": (ADMIN, {}),
    "bedrock.attaching": (LEAD, {}),
    "bedrock.authoring": (READERS, only(LEAD, "save try_on")),
    "bedrock.following": (LEAD, {}),
    "bedrock.planning": (READERS, {}),
    "bedrock.submissions": (LEAD, only(READERS, "defaults find list_submissions plan_again")),
    "bias": (READERS, {}),
    "calibration": (READERS, only(LEAD, "save_cutoffs")),
    "datasets": (READERS, only(LEAD, "delete_dataset")),
    "demo": (LEAD, {}),
    "evidence": (READERS, {}),
    "exports": (READERS, {}),
    "imports": (LEAD, {}),
    "improve.disagreements": (READERS, only(LEAD, "add_examples")),
    "improve.revising": (LEAD, only(READERS, "prepare")),
    "improve.versions": (READERS, only(LEAD, "apply_remapping")),
    "judges": (LEAD, only(READERS, "list_versions find endpoints")),
    "measures": (READERS, {}),
    "overview": (READERS, {}),
    "pairwise": (READERS, {}),
    "people": (
        ADMIN,
        only(EVERYONE, "me") | only(READERS, "reviewers find_reviewer") | only(LEAD, "add_reviewer"),
    ),
    "reassignment": (LEAD, {}),
    "results.comparing": (READERS, {}),
    "results.corrected": (READERS, only(LEAD, "rate_more")),
    "results.faults": (READERS, {}),
    "results.scores": (READERS, {}),
    "retrieval.filling": (LEAD, {}),
    "retrieval.labels": (READERS, only(LEAD, "save_file remove_file")),
    "retrieval.rankings": (READERS, {}),
    "retrieval.trials": (LEAD, only(READERS, "history")),
    "reviewer_report": (READERS, {}),
    "reviews": (RATERS, {}),
    "rounds": (LEAD, only(READERS, "list_rounds find progress")),
    "rubrics": (LEAD, only(READERS, "list_versions find")),
    "run_plans": (READERS, {}),
    "runs": (READERS, only(LEAD, "start pause resume cancel retry")),
    "samples": (READERS, only(LEAD, "draw")),
    "signoff.approvals": (READERS, only(OWNER, "approve")),
    "signoff.claims": (READERS, {}),
    "signoff.evaluations": (READERS, {}),
    "signoff.limits": (READERS, only(OWNER, "save")),
    "signoff.report": (READERS, {}),
    "signoff.sealed": (READERS, only(LEAD, "draw")),
    "workbooks": (LEAD, {}),
    "workspace": (ADMIN, {}),
}


def use_cases():
    """Each public function whose first parameter is a context, under its module's short name."""
    for package in (services, demo):
        inside = pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
        for module in map(import_module, [package.__name__, *(each.name for each in inside)]):
            for name, function in inspect.getmembers(module, callable):
                own = getattr(function, "__module__", "") == module.__name__ and not inspect.isclass(function)
                if own and not name.startswith("_") and takes_context(function):
                    yield module.__name__.removeprefix("reviewkit.").removeprefix("services."), name, function


def takes_context(function):
    first = next(iter(inspect.signature(function).parameters.values()), None)
    return first and (first.name == "ctx" or first.annotation in (Context, "Context"))


def admits(function, ctx):
    """The guard comes first. Past it, the call trips over its arguments before it can do anything."""
    with pytest.raises((Forbidden, TypeError)) as stopped:
        function(ctx, no_such_argument=None)
    return stopped.type is TypeError


def test_every_use_case_admits_the_roles_that_it_is_for_and_nobody_else(ctx):
    visitors = {role.value: signed_in(ctx, role.value, role) for role in Role}
    visitors["without a role"] = make_person(ctx, "imported", *Role)
    visitors["removed"] = signed_in(ctx, "removed", *Role)
    visitors["signed out"] = signed_in(ctx, "signed out", *Role)
    visitors["in a solo tab"] = Context(ctx.db, ctx.settings, ctx.person_id, operator="solo")
    with ctx.db.write() as conn:
        conn.exec_driver_sql("UPDATE person SET roles = '[]' WHERE name = 'imported'")
    people.edit(ctx, visitors["removed"].person_id, active=False)
    access.sign_out(visitors["signed out"])

    faults = []
    for module, name, function in use_cases():
        usual, exceptions = EXPECTED.get(module, ({"(add this module to EXPECTED)"}, {}))
        expected = exceptions.get(name, usual)
        admitted = {who for who, visitor in visitors.items() if admits(function, visitor)}
        if admitted == visitors.keys():
            faults.append(f"{module}.{name} is unguarded")
        elif admitted != expected:
            faults.append(f"{module}.{name} admits {sorted(admitted)}, not {sorted(expected)}")
    assert not faults, "\n".join(faults)


def test_the_table_names_only_use_cases_that_exist():
    found = {(module, name) for module, name, _ in use_cases()}
    assert EXPECTED.keys() <= {module for module, _ in found}
    assert {(module, name) for module, (_, exceptions) in EXPECTED.items() for name in exceptions} <= found
