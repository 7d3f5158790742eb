"""Which reader a JSON record belongs to. The first that fits wins, so the loosest signs come last."""

from collections.abc import Callable, Iterable
from typing import Any

from reviewapp.formats import native
from reviewapp.formats.files import File, Part
from reviewapp.formats.readers import atif, swe_agent
from reviewapp.formats.shape import Attachment, Run
from reviewapp.formats.values import Json

Item = Run | Part | Attachment
Sign = Callable[[Json], bool]
RecordReader = Callable[[Json, File], Iterable[Item]]
StreamReader = Callable[[Iterable[Any], File], Iterable[Item]]

# A record that is whole in itself.
_WHOLE: list[tuple[Sign, RecordReader]] = [
    (atif.matches, atif.read),
    (swe_agent.matches, swe_agent.read),
    (native.matches, native.read),
]
# A record that is one of the many that make up a run.
_STREAMS: list[tuple[Sign, StreamReader]] = []


def stream_reader(value: Any) -> StreamReader | None:
    if not isinstance(value, dict) or (native.matches(value) and "steps" in value):
        return None
    return next((read for matches, read in _STREAMS if matches(value)), None)


def record_reader(value: Any) -> RecordReader | None:
    if not isinstance(value, dict):
        return None
    return next((read for matches, read in _WHOLE if matches(value)), None)


def holds_many_runs(reader: StreamReader) -> bool:
    return False
