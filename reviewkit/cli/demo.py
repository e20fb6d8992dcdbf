"""`reviewkit demo`."""

from reviewkit.cli.output import AsJson, print_json, say
from reviewkit.cli.workspace import context


def demo(as_json: AsJson = False) -> None:
    """Load the demo into the workspace."""
    from reviewkit.demo import DATASET, load

    loaded = load(context())
    if as_json:
        print_json({"dataset": DATASET, "loaded": loaded})
    else:
        say(
            f"“{DATASET}” is {'now' if loaded else 'already'} in the workspace. "
            "Open it with `reviewkit serve`."
        )
