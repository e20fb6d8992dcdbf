"""`reviewkit demo`."""

from reviewkit.cli.output import AsJson, answer
from reviewkit.cli.workspace import context


def demo(as_json: AsJson = False) -> None:
    """Load the demo into the workspace."""
    from reviewkit.demo import DATASET, load

    loaded = load(context())
    said = (
        f"“{DATASET}” is {'now' if loaded else 'already'} in the workspace. Open it with `reviewkit serve`."
    )
    answer({"dataset": DATASET, "loaded": loaded}, said, as_json)
