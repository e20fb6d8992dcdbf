"""Small files, and what was read from them in a form that is easy to compare."""

import io
import json

import xlsxwriter

from reviewkit.formats.batch import File, ReadOptions
from reviewkit.formats.read import read

LONG = "item_id,metric,rater,kind,score\n"


def file(content, name="data.csv"):
    """Text, bytes, or records to write as JSON or JSONL."""
    if isinstance(content, File):
        return content
    if not isinstance(content, str | bytes):
        lines = name.endswith(".jsonl")
        name = name if lines else "data.json"
        content = "\n".join(map(json.dumps, content)) if lines else json.dumps(content, indent=1)
    return File(name, content.encode() if isinstance(content, str) else content)


def xlsx(**sheets):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for n, row in enumerate(rows):
                sheet.write_row(n, 0, row)
    return File("data.xlsx", out.getvalue())


def attempt(*contents, **options):
    return read([file(content) for content in contents], ReadOptions(**options))


def batch(*contents, **options):
    return attempt(*contents, **options).check()


def problems(*contents, **options):
    return "\n".join(map(str, attempt(*contents, **options).problems))


def long(people, judge=(), metric="tone"):
    rows = [f'q{n},{metric},r1,human,"{score}"' for n, score in enumerate(people)]
    return LONG + "\n".join(rows + [f'q{n},{metric},bot,judge,"{score}"' for n, score in enumerate(judge)])


def said(table, *columns):
    """Each row's columns, then its value or else its outcome."""
    scores = table["value"].astype(object).where(table["outcome"] == "scored", table["outcome"])
    rows = zip(*(table[column] for column in columns), scores, strict=True)
    return [row if columns else row[0] for row in rows]
