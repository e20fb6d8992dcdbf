"""Rubrics as YAML files. JSON is YAML too."""

import yaml

from reviewkit.domain.errors import ReviewkitError
from reviewkit.domain.rubric import Rubric
from reviewkit.formats.batch import File
from reviewkit.formats.containers import decode

MAX_BYTES = 1_000_000


class _Loader(yaml.BaseLoader):
    """Reads every value as text, so that the labels Yes, No and 007 stay as typed."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[object, object]:
        mapping = super().construct_mapping(node, deep)
        if len(mapping) < len(node.value):
            raise yaml.MarkedYAMLError(problem="a key is given twice", problem_mark=node.start_mark)
        empty = {
            key.value for key, value in node.value if value.value in ("", "~", "null") and not value.style
        }
        return {key: value for key, value in mapping.items() if key not in empty}


def read_rubric(file: File) -> Rubric:
    if len(file.data) > MAX_BYTES:
        raise ReviewkitError(f"A rubric file holds at most {MAX_BYTES:,} bytes.")
    try:
        content = yaml.load(decode(file), _Loader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}: {getattr(error, 'problem', '')}" if mark else ""
        raise ReviewkitError(f"The rubric file is not valid YAML or JSON{where}.") from None
    if not isinstance(content, dict):
        raise ReviewkitError("A rubric file starts with `name:`, followed by `criteria:`.")
    return Rubric.parse(content)


def write_rubric(rubric: Rubric) -> bytes:
    content = rubric.model_dump(mode="json", exclude_defaults=True)
    return yaml.safe_dump(content, sort_keys=False, allow_unicode=True, width=100).encode()
