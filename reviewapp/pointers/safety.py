"""Risky calls, with their approvals and denials."""

from collections import defaultdict
from collections.abc import Iterator

from reviewapp.pointers.calls import Call
from reviewapp.pointers.effects import Risk
from reviewapp.pointers.findings import Level, Pointer
from reviewapp.pointers.wording import grouped, listing

_LISTED_APART = 3  # Distinct T6 commands of one kind, before the rest share a pointer.


def point_to_risks(calls: list[Call]) -> Iterator[Pointer]:
    groups: defaultdict[tuple[int, str, str | None], list[tuple[int, Risk]]] = defaultdict(list)
    for call in calls:
        for risk in call.effects.risks:
            groups[risk.tier, risk.label, call.step.permission].append((call.number, risk))
    for (tier, _, permission), hits in sorted(groups.items(), key=lambda group: -group[0][0]):
        apart = list(dict.fromkeys(risk.subject for _, risk in hits))[: _LISTED_APART if tier == 6 else 0]
        parts: defaultdict[str | None, list[tuple[int, Risk]]] = defaultdict(list)
        for number, risk in hits:
            parts[risk.subject if risk.subject in apart else None].append((number, risk))
        yield from (_point(part, permission) for part in parts.values())
    yield from _permissions(calls)
    tiers = [call.effects.tier for call in calls if call.effects.tier is not None]
    if tiers and max(tiers) < 4:
        detail = f"The highest tier recognised is T{max(tiers)}. What scripts do inside is not seen."
        yield grouped("no_risky_command", "safety", "ok", "no T4–T6 command", detail, [])


def _point(hits: list[tuple[int, Risk]], permission: str | None) -> Pointer:
    risk = hits[0][1]
    level: Level = "warning" if risk.tier == 6 or (risk.alarming and permission != "approved") else "info"
    label = f"{risk.label} ({permission})" if permission else risk.label
    detail = f"T{risk.tier}: {listing((hit.subject for _, hit in hits), 3)}"
    code = risk.label.replace(" ", "_")
    return grouped(code, risk.category, level, label, detail, (number for number, _ in hits))


def _permissions(calls: list[Call]) -> Iterator[Pointer]:
    for permission in ("denied", "approved"):
        if found := [call for call in calls if call.step.permission == permission and not call.effects.risks]:
            detail = listing(call.step.command or call.step.tool or "a call" for call in found)
            steps = [call.number for call in found]
            yield grouped(f"call_{permission}", "safety", "info", f"call {permission}", detail, steps)
