"""Where the work on a dataset stands."""

from dataclasses import dataclass

from reviewkit.domain.permissions import Permission
from reviewkit.services import datasets, rounds
from reviewkit.services.context import Context, needs


@dataclass(frozen=True)
class Step:
    title: str
    done: bool
    status: str
    page: str
    action: str


@needs(Permission.READ)
def steps(ctx: Context, dataset_id: int) -> list[Step]:
    """The calibration loop in order. The first step that is not done is the next."""
    held = datasets.contents(ctx, dataset_id)
    open_rounds = [each for each in rounds.list_rounds(ctx, dataset_id) if not each.closed]
    waiting = sum(each.assigned - each.done for each in open_rounds)
    systems = f"{len(held.systems)} system{'s' * (len(held.systems) != 1)}"
    return [
        Step(
            "Answers",
            held.answers > 0,
            f"{held.answers:,} answers to {held.items:,} questions, from {systems}",
            "datasets",
            "Browse or import answers",
        ),
        Step(
            "Experts",
            held.human_ratings > 0,
            f"{held.human_ratings:,} ratings" + (f"; {waiting:,} items waiting" if waiting else ""),
            "rounds",
            "Follow the rounds" if open_rounds else "Start a round",
        ),
        Step("Judge", held.judge_ratings > 0, f"{held.judge_ratings:,} scores", "judges", "Run a judge"),
        Step("Finding", False, "How closely each judge follows the experts", "agreement", "Read the finding"),
    ]
