"""`reviewapp compare`: two stored batches, paired by task."""

from collections.abc import Iterable, Iterator

import click

from reviewapp.cli.database import database, project_option
from reviewapp.display.text import reveal
from scoring.base import canonical_json
from scoring.comparison import Comparison, RunVerdict
from scoring.wording import some_of

MOST_TASKS = 30


@click.command("compare")
@click.argument("baseline")
@click.argument("candidate")
@project_option
@click.option("--json", "as_json", is_flag=True, help="Print drift.json.")
def command(baseline: str, candidate: str, project_name: str | None, as_json: bool) -> None:
    """Compare two batches, task by task. It exits 0 whatever the result: only a policy's baseline gates."""
    with database() as actor:
        from reviewapp.projects.batches import find_batch
        from reviewapp.reports.pairing import compare_batches

        comparison = compare_batches(*(find_batch(actor, name, project_name) for name in (baseline, candidate)))
    if as_json:
        click.echo(canonical_json(comparison))
    else:
        for line in _lines(comparison):
            click.echo(reveal(line).replace("\n", " "))


def _lines(comparison: Comparison) -> Iterator[str]:
    from reviewapp.reports.figures import change, level, p_value

    yield f"{comparison.candidate.name} against the baseline {comparison.baseline.name}"
    yield comparison.message
    yield from (f"Warning: {caveat.message}" for caveat in comparison.caveats)
    if not comparison.pass_rate:
        return
    width = max(len(difference.label) for difference in comparison.differences)
    row = f"{{:<{width}}}  {{:>8}}  {{:>9}}  {{:>10}}  {{:>16}}  {{:>7}}  {{}}".format
    families = {"": (comparison.pass_rate,), "Metrics": comparison.metrics}
    if len(comparison.categories) < len(comparison.metrics):
        families["Categories"] = comparison.categories
    for title, differences in families.items():
        yield ""
        yield row(title, "Baseline", "Candidate", "Difference", "95% interval", "p", "Result")
        for d in differences:
            is_rate = d is comparison.pass_rate
            moved, lower, upper = (change(value, is_rate) for value in (d.difference, d.lower, d.upper))
            levels = level(d.baseline, is_rate), level(d.candidate, is_rate)
            yield row(d.label, *levels, moved, f"{lower} to {upper}", p_value(d.p_adjusted), d.result)
    changed = comparison.changed_tasks
    yield ""
    yield f"Tasks that changed verdict: {len(changed):,}"
    for task in changed[:MOST_TASKS]:
        yield f"  {task.direction:<6}  {task.task_id}: {_verdicts(task.baseline)} → {_verdicts(task.candidate)}"
    if len(changed) > MOST_TASKS:
        yield f"  and {len(changed) - MOST_TASKS:,} more, which --json lists"


def _verdicts(runs: Iterable[RunVerdict]) -> str:
    return some_of([run.rubric_verdict for run in runs], 5)
