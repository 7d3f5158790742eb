"""The way in: files become runs and attachments that are safe to store and show."""

from collections.abc import Iterator
from pathlib import Path

from reviewapp.formats.attachments import read_content
from reviewapp.formats.cleaning import clean
from reviewapp.formats.files import File
from reviewapp.formats.json_files import explain, read_json_file
from reviewapp.formats.masking import mask_attachment, mask_run
from reviewapp.formats.shape import Attachment, Failure, Found, FoundRun


def read_path(path: Path) -> Iterator[Found]:
    for each in sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]:
        file = File(each, each.relative_to(path.parent).as_posix())
        try:
            for found in read_json_file(file):
                if isinstance(found, FoundRun):
                    clean(found.run)
                    found = FoundRun(found.source, mask_run(found.run), found.original_name, found.original)
                yield found
        except Exception as error:
            yield Failure(file.source, explain(error))


def read_attachment(name: str, data: bytes) -> Attachment:
    attachment = read_content(name, data)
    clean(attachment)
    return mask_attachment(attachment)
