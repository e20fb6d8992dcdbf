"""Joining results to items by content. Bedrock keeps neither the order of rows nor any id in them."""

from hashlib import blake2b
from typing import Any

import orjson

from reviewkit.domain.items import Item, ranked

Manifest = dict[str, dict[str, list[str]]]
"""For each `key` and then each `detail`, the ids of the items that share that row's scores."""


def digest(value: Any) -> str:
    return blake2b(orjson.dumps(value, option=orjson.OPT_SORT_KEYS), digest_size=10).hexdigest()


def key(item: Item, *, generated: bool) -> str:
    """The questions and answers, or the questions alone where Bedrock writes the answers."""
    said = [turn["text"] for turn in item.history if not generated or turn["role"] == "user"]
    said.append(item.prompt or "")
    if not generated:
        said += sorted((response.text or "").strip() for response in item.responses)
    return digest([text.strip() for text in said])


def detail(item: Item, *, generated: bool) -> str:
    """Whatever else can change a score. It matters only between rows with the same key."""
    sources = {
        r.system: [
            (r.text or "").strip(),
            [p["text"].strip() for p in ranked(r.passages)],
            [
                [c["text"], sorted({r.passages[n - 1]["text"].strip() for n in c["passages"]})]
                for c in r.citations
            ],
        ]
        for r in ([] if generated else item.responses)
    }
    return digest(
        [[t.strip() for t in item.references], [t.strip() for t in item.reference_contexts], sources]
    )


def item_ids(manifest: Manifest, echoed: Item, *, generated: bool) -> list[str] | None:
    """None for a row that was not sent; empty for a turn that was sent only to lead up to a later one."""
    rows = manifest.get(key(echoed, generated=generated), {})
    return next(iter(rows.values())) if len(rows) == 1 else rows.get(detail(echoed, generated=generated))
