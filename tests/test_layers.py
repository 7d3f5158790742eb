"""Imports point one way: pages, API and commands → actions → models and scoring."""

import ast
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
SOURCES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path.read_text(encoding="utf-8")
    for package in ("scoring", "reviewapp")
    for path in (ROOT / package).rglob("*.py")
}


def within(name, *packages):
    return any(f"{name}.".startswith(f"{package}.") for package in packages)


@cache
def imports_of(module):
    """Inside functions too, and with the packages above each name, which Python loads first."""
    names = set()
    for node in ast.walk(ast.parse(SOURCES[module])):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{module} has a relative import"
            names.update(f"{node.module}.{alias.name}" for alias in node.names)
    return {name.rsplit(".", cut)[0] for name in names for cut in range(name.count(".") + 1)}


def reached_from(*packages):
    """Every name that the packages import, directly or through our other modules."""
    waiting, reached = [module for module in SOURCES if within(module, *packages)], set()
    assert waiting
    while waiting:
        new = imports_of(waiting.pop()) - reached
        reached |= new
        waiting += new & SOURCES.keys()
    return reached


@pytest.mark.parametrize(
    "package", ["scoring", "reviewapp.formats", "reviewapp.pointers", "reviewapp.display", "reviewapp.remote"]
)
def test_a_pure_package_imports_no_django(package):
    assert "django" not in reached_from(package)


def test_scoring_stands_without_the_app():
    assert "reviewapp" not in reached_from("scoring")


def test_no_model_or_action_imports_a_page_an_endpoint_or_a_command():
    above = {module for module, text in SOURCES.items() if "@allow(" in text or "@router." in text}
    above |= {module for module in SOURCES if within(module, "reviewapp.cli")}
    below = {module for module, text in SOURCES.items() if module.endswith(".models") or "trail.append(" in text}
    assert {"reviewapp.reports.dashboard", "reviewapp.api.run_routes"} <= above
    assert below & above == set()
    assert reached_from(*below) & above == set()
