"""How commands reach the workspace."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from reviewkit.services.context import Context


def context() -> "Context":
    """Whoever can reach the database is trusted, so commands act as the operator."""
    from reviewkit.domain.settings import load_settings
    from reviewkit.services.context import open_workspace

    return open_workspace(load_settings())


def open_dataset(name: str) -> "tuple[Context, int]":
    """The workspace, and the id of the dataset with this name."""
    from reviewkit.services import datasets

    ctx = context()
    return ctx, datasets.find(ctx, name).id
