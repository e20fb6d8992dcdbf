"""What retrieval is scored from: TREC's two files, and a question's reference sources and filter."""

import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.retrieval import check_k
from reviewkit.domain.retrieval_filters import Filter, as_filter
from reviewkit.domain.retrieval_labels import Label
from reviewkit.formats import limits
from reviewkit.formats.batch import File
from reviewkit.formats.cells import as_list, quoted, structure, text_of
from reviewkit.formats.containers import decode

_QRELS = ("question", "0", "document", "grade")
_RUN = ("question", "Q0", "document", "rank", "score", "name")
_BEIR = ("question", "document", "grade")
_BEIR_HEADER = re.compile(r"query.id\s+corpus.id\s+score\b")
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2}|[eE]-\d{3})?$"
# A comma can be part of a name, so it separates only after a file's extension.
_BETWEEN_SOURCES = re.compile(r"[;|\n]|(?:(?<=\.\w{2})|(?<=\.\w{3})|(?<=\.\w{4})),")


def read_qrels(file: File, encoding: str | None = None) -> pd.DataFrame:
    """question, document and grade. BEIR's three columns are read too, when they have its header."""
    text = _text(file, encoding)
    beir = _BEIR_HEADER.match(text)
    table = _table(file.name, "#" + text if beir else text, _BEIR if beir else _QRELS, "grade")
    labels: pd.DataFrame = table.to_pandas().drop_duplicates(["question", "document", "grade"])
    for row in labels[labels.duplicated(["question", "document"])].head(1).itertuples():
        message = f"An earlier line gives {quoted(row.document)} another grade for this question. Keep one."
        raise _refusal(file.name, row.line, message)
    return labels.drop(columns="line")


def read_run(file: File, k: int, encoding: str | None = None) -> pd.DataFrame:
    """question, rank, document and score of each question's first k results.

    As in trec_eval, the rank column is ignored: scores decide, and then the later document id comes first.
    """
    check_k(k)
    table = _table(file.name, _text(file, encoding), _RUN, "score")
    asked = table["question"].combine_chunks().dictionary_encode().indices
    scores = table["score"].cast("float32", safe=False)  # the precision at which trec_eval sees a tie
    keys = pa.table({"asked": asked, "score": scores, "document": table["document"]})
    order = pc.sort_indices(
        keys, [("asked", "ascending"), ("score", "descending"), ("document", "descending")]
    )
    sizes = np.bincount(asked.to_numpy())
    rank = np.arange(len(table)) - np.repeat(sizes.cumsum() - sizes, sizes) + 1
    top: pd.DataFrame = table.drop_columns("line").take(order.filter(rank <= k)).to_pandas()
    return top.assign(rank=rank[rank <= k])


def reference_sources(value: Any) -> list[Label]:
    """From names, or objects with a source, a grade and any metadata that a result must have."""
    value = structure(value)
    entries = _BETWEEN_SOURCES.split(value) if isinstance(value, str) else as_list(value)
    labels = [_label(entry) for entry in entries if entry != {}]
    return list({label.document: label for label in labels if label.document}.values())


def filter_from(text: str) -> Filter | None:
    """A filter as someone typed it."""
    value = structure(text.strip())
    if value and isinstance(value, str):
        raise ReviewkitError('The filter is not valid JSON. The simplest looks like {"tenant": "acme"}.')
    return as_filter(value)


def _label(entry: Any) -> Label:
    if not isinstance(entry, dict):
        return Label(text_of(entry).strip())
    rest = dict(entry)
    source, grade, metadata = rest.pop("source", None), rest.pop("grade", 1), rest.pop("metadata", {})
    if not isinstance(grade, int | float) or not isinstance(metadata, dict):
        raise ReviewkitError('A reference source looks like {"source": "a.pdf", "grade": 2, "version": 3}.')
    return Label(text_of(source).strip(), grade, rest | metadata)


def _text(file: File, encoding: str | None) -> str:
    if len(file.data) > limits.MAX_FILE_BYTES:
        raise ReviewkitError(f"{file.name}: {limits.TOO_LARGE}")
    text = decode(file, encoding)
    return text if "\n" in text else text.replace("\r", "\n")


def _table(name: str, text: str, fields: tuple[str, ...], figure: str) -> pa.Table:
    """The columns line, question, document and `figure`, which is a number."""
    lines = pc.ascii_trim_whitespace(pc.split_pattern(pa.array([text], pa.large_string()), "\n").flatten())
    used = pc.and_(pc.not_equal(lines, ""), pc.invert(pc.starts_with(lines, "#")))
    numbers = pc.indices_nonzero(used).to_numpy() + 1
    if not len(numbers):
        raise ReviewkitError(f"{name}: The file is empty. Export it again.")
    rows = pc.ascii_split_whitespace(lines.filter(used))
    widths = pc.list_value_length(rows).to_numpy()
    for at in np.flatnonzero(widths != len(fields))[:1]:
        message = (
            f"It should have {len(fields)} values between spaces ({' '.join(fields)}), not {widths[at]}."
        )
        raise _refusal(name, numbers[at], message)
    question, document, values = (
        pc.list_element(rows, fields.index(field)) for field in ("question", "document", figure)
    )
    if (at := pc.index(pc.match_substring_regex(values, _NUMBER), False).as_py()) >= 0:
        raise _refusal(name, numbers[at], f"The {figure} {quoted(values[at])} is not a number.")
    return pa.table(
        {"line": numbers, "question": question, "document": document, figure: values.cast("float64")}
    )


def _refusal(name: str, line: object, message: str) -> ReviewkitError:
    return ReviewkitError(f"{name}, line {line}: {message}")
