"""Who may do what. Services enforce this table; pages read it only to hide controls."""

from collections.abc import Iterable
from enum import Enum, StrEnum


class Role(StrEnum):
    REVIEWER = "reviewer"
    LEAD = "lead"
    OWNER = "owner"
    ADMIN = "admin"


class Permission(Enum):
    """Each value completes the sentence "You may not …"."""

    RATE = "rate answers"
    READ = "see datasets, rubrics and results"
    EDIT = "change datasets, rubrics, rounds or judges"
    APPROVE = "approve rubrics or judges"
    ADMINISTER = "manage people or settings"


GRANTS = {
    Role.REVIEWER: {Permission.RATE},
    Role.LEAD: {Permission.RATE, Permission.READ, Permission.EDIT},
    Role.OWNER: {Permission.READ, Permission.APPROVE},
    Role.ADMIN: {Permission.ADMINISTER},
}


def allows(roles: Iterable[Role], permission: Permission) -> bool:
    return any(permission in GRANTS[role] for role in roles)
