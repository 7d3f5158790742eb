import importlib
import re
from pathlib import Path

PAGE = (Path(__file__).resolve().parents[1] / "docs/interfaces.md").read_text()


def test_every_listed_python_name_can_be_imported():
    rows = re.findall(r"^\| (`scoring\..*?) \| (.*?) \|$", PAGE, re.MULTILINE)
    assert rows
    for modules, groups in rows:
        for module, names in zip(re.findall("`(.*?)`", modules), groups.split(";"), strict=True):
            assert [n for n in re.findall("`(.*?)`", names) if not hasattr(importlib.import_module(module), n)] == []


def test_the_example_runs():
    exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], {})
