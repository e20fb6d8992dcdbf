"""Finding the items behind the output of a job that was made elsewhere, and so has no manifest."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from sqlalchemy import Connection

from reviewkit.db import tables as t
from reviewkit.domain.bedrock.definition import folded_prompt, numbered_passages, safe_name, with_passages
from reviewkit.domain.items import Item, Response, cited_text, ranked
from reviewkit.formats.bedrock_jobs.results import Result, Score
from reviewkit.services.datasets import load_items
from reviewkit.services.imports.items import store_items


class Match(NamedTuple):
    item_id: str
    systems: dict[str, str]
    """The dataset's system for each of the job's sources."""
    scores: list[Score]


class Joined(NamedTuple):
    matches: list[Match]
    unmatched: int
    missing: list[str]
    """The ids of the items that have no row."""


def free_system(stem: str, taken: Collection[str]) -> str:
    return next(name for n in count(1) if (name := stem if n == 1 else f"{stem} ({n})") not in taken)


def match_foreign(conn: Connection, dataset_id: int, results: Sequence[Result]) -> Joined:
    """An empty dataset takes the job's questions. A source with mostly new answers becomes a new system."""
    stored = t.item.c.dataset_id == dataset_id
    if not (items := list(load_items(conn, stored))):
        items = _as_items(results)
        store_items(conn, dataset_id, items)
    questions: defaultdict[str, list[Item]] = defaultdict(list)
    for item in items:
        for text in {_plain(folded_prompt(item, p)) for p in ("", *map(numbered_passages, item.responses))}:
            questions[text].append(item)
    rows = [
        [(item, {r.system: _system_of(r, item) for r in echo.responses}) for item in _asking(echo, questions)]
        for echo, _ in results
    ]
    balance: Counter[str] = Counter()
    for row in filter(None, rows):
        for source in row[0][1]:
            balance[source] += 1 if any(systems[source] for _, systems in row) else -1
    taken = {response.system for item in items for response in item.responses}
    new = {source: free_system(source, taken) for source, lead in balance.items() if lead < 0}

    matches: list[Match] = []
    unmatched = 0
    added: dict[tuple[str, str], Response] = {}
    for (echo, scores), row in zip(results, rows, strict=True):
        fresh = [replace(r, system=new[r.system]) for r in echo.responses if r.system in new]
        before = len(matches)
        for item, known in row:
            systems = {source: new.get(source, system) for source, system in known.items()}
            if (
                systems
                and all(systems.values())
                and all(added.setdefault((item.id, r.system), r) == r for r in fresh)
            ):
                matches.append(Match(item.id, systems, scores))
                if fresh:
                    break  # another row may hold the answer to the same question's next copy
        unmatched += len(matches) == before
    answers: dict[str, Item] = {}
    for (item_id, _), response in added.items():
        answers.setdefault(item_id, Item(item_id)).responses.append(response)
    store_items(conn, dataset_id, list(answers.values()))
    back = {match.item_id for match in matches}
    return Joined(matches, unmatched, [item.id for item in items if item.id not in back])


def _asking(echo: Item, questions: dict[str, list[Item]]) -> list[Item]:
    """The items with this question: those with its reference answer too, if there are any."""
    found = questions.get(_plain(folded_prompt(echo)), [])
    reference = _plain(" ".join(echo.references))
    return [item for item in found if _plain(" ".join(item.references)) == reference] or found


def _system_of(echo: Response, item: Item) -> str:
    """The system that gave this answer, or "". Of two that agree, the source's namesake."""
    systems = [own.system for own in item.responses if _same_answer(echo, own)]
    return min(systems, key=lambda system: safe_name(system, 200) != echo.system, default="")


def _same_answer(echo: Response, own: Response) -> bool:
    if (echo.passages or echo.text is None) and _retrieved(echo) != _retrieved(own):
        return False
    return echo.text is None or _plain(echo.text) in map(_plain, _as_sent(own))


def _as_sent(response: Response) -> Iterator[str]:
    """The ways in which a job planned here writes an answer."""
    for text in (response.text or "", cited_text(response)):
        yield text
        yield with_passages(text, numbered_passages(response))


def _retrieved(response: Response) -> list[str]:
    return [_plain(passage["text"]) for passage in ranked(response.passages)]


def _as_items(results: Sequence[Result]) -> list[Item]:
    """A question that comes again with another reference or answer is another item."""
    copies: defaultdict[str, list[Item]] = defaultdict(list)
    for echo, _ in results:
        for item in copies[echo.id]:
            own = {response.system: response for response in item.responses}
            if item.references == echo.references and all(own.get(r.system, r) == r for r in echo.responses):
                item.responses.extend(r for r in echo.responses if r.system not in own)
                break
        else:
            number = len(copies[echo.id]) + 1
            item_id = echo.id if number == 1 else f"{echo.id}-{number}"
            copies[echo.id].append(replace(echo, id=item_id, responses=list(echo.responses)))
    return [item for items in copies.values() for item in items]


def _plain(text: str) -> str:
    return " ".join(text.split())
