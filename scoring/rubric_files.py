"""Rubrics as files: YAML and JSON both ways, and a contract from a spreadsheet."""

import json
import re
from typing import Any, Literal

import yaml
from pydantic import ValidationError

from scoring.base import InputError, describe_errors
from scoring.documents import read_document
from scoring.rubric import Rubric


def read_rubric(data: bytes, filename: str) -> Rubric:
    try:
        return Rubric.model_validate(read_document(data, filename).value)
    except ValidationError as error:
        raise InputError(describe_errors(error, filename)) from None


def write_rubric(rubric: Rubric, format: Literal["yaml", "json"] = "yaml") -> str:
    """Text that `read_rubric` reads back as the same rubric. Fields at their default are left out."""
    fields = rubric.model_dump(exclude_defaults=True)
    if format == "json":
        return json.dumps(fields, indent=2, ensure_ascii=False) + "\n"
    return yaml.dump(fields, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=116)


def rubric_json_schema() -> dict[str, Any]:
    """The schema of a rubric file, which allows shorter spellings than the stored rubric has."""
    schema = Rubric.model_json_schema()
    category, metric = (schema["$defs"][name]["properties"] for name in ("Category", "Metric"))
    scalar = {"type": ["string", "number", "boolean"]}
    values = {"anyOf": [scalar, {"type": "array", "items": scalar, "minItems": 1}]}
    condition = {"type": "object", "minProperties": 1, "additionalProperties": values}
    metric["applicable"]["anyOf"] = [{"type": "boolean"}, condition]
    metric["anchors"]["propertyNames"] = {"pattern": "^[0-3]$"}
    schema["properties"]["categories"]["minItems"] = category["metrics"]["minItems"] = 1
    schema["properties"]["$schema"] = {"type": "string", "description": "For editors; Reviewapp ignores it."}
    for key in (schema["properties"]["name"], category["key"], metric["key"]):
        key.update(minLength=1, maxLength=64, pattern=r"^[^\s_.-]\S*$")
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def ignore_aliases(self, data: Any) -> bool:
        return True


def _represent_text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    # Only double quotes keep Unicode's other line breaks; elsewhere PyYAML reads them back as spaces.
    style = '"' if re.search("[\x85\u2028\u2029]", text) else "|" if "\n" in text else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _represent_text)
