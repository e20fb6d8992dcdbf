"""How commands reach the workspace."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from reviewkit.services.context import Context


def context() -> "Context":
    """Whoever can reach the database is trusted, so commands act as the operator."""
    from reviewkit.domain.settings import load_settings
    from reviewkit.services.context import open_workspace
    from reviewkit.services.keypresses import empty_inbox

    ctx = open_workspace(load_settings())
    empty_inbox(ctx.db)  # what a server left there when it was killed
    return ctx


def open_dataset(name: str) -> "tuple[Context, int]":
    """The workspace, and the id of the dataset with this name."""
    from reviewkit.services import datasets

    ctx = context()
    return ctx, datasets.find(ctx, name).id
