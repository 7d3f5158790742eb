"""Turn a stored version's rows into the rubric that `scoring` applies, and back."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from uuid import UUID

from reviewapp.inputs import is_storable, storable
from reviewapp.rubrics.models import Category, Metric, RubricVersion
from scoring.answers import Answer
from scoring.base import InputError
from scoring.rubric import Metric as MetricSpec
from scoring.rubric import Rubric


@dataclass(frozen=True)
class Contract:
    """A published version."""

    rubric: Rubric
    number: int | None
    meanings: dict[str, str]

    def __str__(self) -> str:
        return f"{self.rubric.name} v{self.number}"

    def carried_from(self, earlier: "Contract") -> set[str]:
        """The metrics that mean what they meant."""
        return {key for key, meaning in self.meanings.items() if earlier.meanings.get(key) == meaning}

    def carry(self, answers: Mapping[str, Answer], given_under: "Contract") -> dict[str, Answer]:
        """The answers that still hold here: those to metrics that mean what they meant."""
        return {
            k: a for k, a in answers.items() if k in self.meanings and self.meanings[k] == given_under.meanings.get(k)
        }


@lru_cache(maxsize=256)
def contract_of(version_id: UUID) -> Contract:
    version = RubricVersion.objects.exclude(status=RubricVersion.Status.DRAFT).get(id=version_id)
    meanings = dict(Metric.objects.filter(version=version).values_list("key", "meaning"))
    return Contract(Rubric.model_validate(definition_of(version)), version.number, meanings)


def definition_of(version: RubricVersion) -> dict[str, Any]:
    """The version in the shape of a rubric file. A draft's may not be valid yet."""
    metrics: dict[int, list[dict[str, Any]]] = {}
    for row in Metric.objects.filter(version=version).values("category_id", *MetricSpec.model_fields):
        metrics.setdefault(row.pop("category_id"), []).append(row)
    categories = [
        {"key": category.key, "title": category.title, "metrics": metrics.get(category.pk, [])}
        for category in Category.objects.filter(version=version)
    ]
    return {"name": version.name, "title": version.title, "description": version.description, "categories": categories}


def refuse_unstorable(rubric: Rubric) -> None:
    if not is_storable(rubric.model_dump(mode="json")):
        raise InputError(f"The text of rubric {rubric.name} holds a NUL character, which cannot be stored. Remove it.")


def write_rows(draft: RubricVersion, rubric: Rubric, meanings: Mapping[str, str]) -> None:
    for position, spec in enumerate(rubric.categories):
        category = Category.objects.create(version=draft, key=spec.key, title=spec.title, position=position)
        Metric.objects.bulk_create(
            Metric(
                version=draft,
                category=category,
                position=n,
                meaning=meanings.get(m.key, ""),
                **m.model_dump(mode="json"),
            )
            for n, m in enumerate(spec.metrics)
        )


def last_version(name: str) -> RubricVersion | None:
    """The highest number, even if it is retired."""
    return RubricVersion.objects.filter(name=name, number__isnull=False).order_by("-number").first()


def find_version(reference: str, *, even_retired: bool = False) -> RubricVersion:
    """`NAME` is its latest published version, and `NAME@2` that one, which with `even_retired` may be retired."""
    name, _, number = storable(reference).partition("@")
    published = RubricVersion.objects.filter(status=RubricVersion.Status.PUBLISHED)
    versions = RubricVersion.objects.all() if number and even_retired else published
    matches = versions.filter(name=name).order_by("-number")
    if number:
        matches = matches.filter(number=int(number)) if number.isdecimal() and len(number) < 9 else matches.none()
    if version := matches.first():
        return version
    if (last := last_version(name)) and (number or last.status == RubricVersion.Status.RETIRED):
        usable = ", ".join(f"{name}@{v.number}" for v in published.filter(name=name).order_by("number"))
        advice = f"Choose from {usable}." if usable else "Every version is retired: publish a new one."
        raise InputError(f"There is no published version {reference!r}. {advice}")
    names = ", ".join(sorted(set(published.values_list("name", flat=True))))
    raise InputError(
        f"There is no published rubric {reference!r}. Choose from {names}, or add one with `rubric import`."
    )
