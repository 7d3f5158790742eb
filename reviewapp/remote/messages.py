"""What the server and its client say to each other. Replies may gain keys, so they allow unknown ones."""

from typing import Literal

from pydantic import BaseModel, Field, field_validator

from scoring.base import Frozen
from scoring.scorecard import GateVerdict

CHUNK_BYTES = 1_000_000  # Below the 1 MiB that nginx allows a request by default.


class Error(BaseModel):
    code: str = Field(description="A stable name for the kind of error.")
    message: str = Field(description="All the problems, as one text.")
    problems: list[str]


class ErrorReply(BaseModel):
    error: Error


class GateStatus(BaseModel):
    verdict: GateVerdict
    settled: bool = Field(description="Whether waiting for more runs or grades is pointless.")
    sealed: bool
    decided: int
    pending: int
    disputed: int
    reasons: list[str] = Field(description="Why it fails or is blocked.")

    @property
    def progress(self) -> str:
        return f"{self.decided:,} of {self.decided + self.pending + self.disputed:,} graded"


class SentPath(Frozen):
    name: str = Field(description="The file's or folder's own name.")
    place: str = Field(
        min_length=1,
        max_length=200,
        description="Stands for the job and the folder. Only the same name from the same place clears a failed file.",
    )

    @field_validator("name")
    @classmethod
    def _is_one_name(cls, name: str) -> str:
        if name in ("", ".", "..") or "/" in name or "\x00" in name or len(name.encode()) > 255:
            raise ValueError("give a file's own name, of at most 255 bytes, without its folder")
        return name


class NewUpload(Frozen):
    paths: list[SentPath] = Field(min_length=1, max_length=20_000, description="The tar holds each as INDEX/NAME.")
    sha256: str = Field(
        "", pattern="^([0-9a-f]{64})?$", description="Digest of the tar.gz. Without it, this only blocks the gate."
    )
    chunk_count: int = Field(1, ge=1, le=10_000_000)


class Remark(BaseModel):
    source: str
    message: str


class ImportResult(BaseModel):
    summary: str
    added: int
    skipped: int = Field(description="Runs that were already in the batch.")
    attached: int
    sealed: bool
    failures: list[Remark] = Field(description="Each keeps the gate blocked until it imports or is dismissed.")
    warnings: list[Remark]


class UploadStatus(BaseModel):
    id: int
    state: Literal["receiving", "importing", "done", "failed"]
    received: list[int] = Field(description="While it is receiving, the numbers of the chunks that have arrived.")
    runs_read: int
    result: ImportResult | None = Field(description="Set when it is done.")
    error: str = Field(description="Why it failed.")
