"""Codex CLI's saved rollouts and its `exec --json` output."""

from collections.abc import Iterable, Iterator
from typing import Any

from reviewapp.formats.calls import shell_line
from reviewapp.formats.files import File
from reviewapp.formats.readers.chat import add_message
from reviewapp.formats.shape import Run
from reviewapp.formats.transcript import Transcript, add_usage
from reviewapp.formats.values import Json, dig, first, integer, label, mapping, moment, present, raw, text_of

_EXEC_EVENTS = ("thread.started", "turn.started", "turn.completed", "item.started", "item.updated", "item.completed")
# Releases before 0.40 or so wrap each event in `msg`.
_OLD_ITEMS = {"agent_message": "agent_message", "agent_reasoning": "reasoning", "error": "error"}
_OLD_ITEMS |= {"exec_command_begin": "command_execution", "exec_command_end": "command_execution"}


def matches_rollout(record: Json) -> bool:
    return "payload" in record and record.get("type") in ("session_meta", "response_item", "turn_context", "event_msg")


def matches_exec(record: Json) -> bool:
    return record.get("type") in _EXEC_EVENTS or ("id" in record and isinstance(dig(record, "msg", "type"), str))


def read_rollout(values: Iterable[Any], file: File) -> Iterator[Run]:
    transcript = Transcript()
    session: Json = {}
    context: Json = {}
    usage = report = status = None
    exit_codes: dict[str | None, Any] = {}
    for record in transcript.records(list(values)):
        kind, payload = record.get("type"), mapping(record.get("payload"))
        event = payload.get("type")
        transcript.timestamp = moment(record.get("timestamp"))
        if kind == "session_meta":
            session = session or payload
        elif kind == "turn_context":
            context = payload
        elif kind == "response_item":
            call_id = label(payload.get("call_id"))
            if call_id in exit_codes and (step := transcript.waiting(call_id)):
                step.exit_code = integer(exit_codes.pop(call_id))
            if event != "ghost_snapshot":
                add_message(transcript, payload)
        elif kind == "compacted":
            transcript.event(text_of(payload.get("message")) or "Earlier history was compacted.")
        elif kind != "event_msg":
            transcript.unknown(kind, record)
        elif event == "token_count":
            usage = dig(payload, "info", "total_token_usage") or usage
        elif event == "exec_command_end":
            exit_codes[label(payload.get("call_id"))] = payload.get("exit_code")
        elif event == "task_complete":
            report, status = text_of(payload.get("last_agent_message")), "completed"
        elif event in ("error", "turn_aborted"):
            report, status = None, event
            transcript.event(text_of(first(payload, "message", "reason")) or event, is_error=True)
    session_id = label(session.get("id"))
    yield transcript.run(
        "codex",
        f"codex-{session_id[:8]}" if session_id else file.stem,
        agent="codex",
        agent_version=label(session.get("cli_version")),
        model=label(context.get("model")),
        target=label(session.get("cwd") or context.get("cwd")),
        report=report,
        status=status,
        metadata=present(session_id=session_id, approval_policy=context.get("approval_policy")),
        usage=add_usage([usage]),
    )


def read_exec(values: Iterable[Any], file: File) -> Iterator[Run]:
    transcript = Transcript()
    items: dict[object, Json] = {}
    thread = usage = status = None
    turn = 0  # item ids start again when a thread is resumed
    for index, record in enumerate(transcript.records(list(values))):
        kind, item, old = record.get("type"), mapping(record.get("item")), mapping(record.get("msg"))
        if item:
            items[turn, label(item.get("id")) or index] = item
        elif kind == "thread.started":
            if thread and thread != label(record.get("thread_id")):
                transcript.warnings.append("This file holds several threads, shown as one run. Split it by thread.")
            thread, turn = thread or label(record.get("thread_id")), index
        elif kind == "turn.completed":
            usage, status = record.get("usage"), "completed"
        elif kind in ("turn.failed", "error"):
            status = "failed"
            items[index] = {"type": "error", "message": dig(record, "error", "message") or record.get("message")}
        elif (old_kind := str(old.get("type"))) in _OLD_ITEMS:
            key = label(old.get("call_id")) or index
            items[key] = items.get(key, {}) | old | {"type": _OLD_ITEMS[old_kind]}
        elif kind != "turn.started" and not old_kind.endswith(("_delta", "token_count", "task_started")):
            items[index] = record
    for item in items.values():
        _add_item(transcript, item)
    name = f"codex-{thread[:8]}" if thread else file.stem
    metadata = present(session_id=thread)
    yield transcript.run("codex-exec", name, agent="codex", status=status, metadata=metadata, usage=add_usage([usage]))


def _add_item(transcript: Transcript, item: Json) -> None:
    kind, status = first(item, "type", "item_type"), item.get("status")
    text = text_of(first(item, "text", "message"))
    outcome = {"is_error": status in ("failed", "declined"), "permission": "denied" if status == "declined" else None}
    if kind in ("agent_message", "assistant_message"):
        transcript.say("agent", text)
    elif kind == "reasoning":
        transcript.say("agent", None, text)
    elif kind == "command_execution":
        output, code = text_of(first(item, "aggregated_output", "stdout")), integer(item.get("exit_code"))
        transcript.call("shell", None, command=shell_line(item), output=output, exit_code=code, **outcome)
    elif kind in ("file_change", "mcp_tool_call", "collab_tool_call", "web_search"):
        rest = {key: value for key, value in item.items() if key not in ("id", "type", "status", "result", "error")}
        output = text_of(dig(item, "result", "content") or dig(item, "error", "message") or item.get("result"))
        transcript.call(item.get("tool") or kind, item.get("arguments") or rest, output=output, **outcome)
    elif kind == "todo_list":
        transcript.event(f"To do: {raw(item.get('items'))}")
    elif kind == "error":
        transcript.event(text, is_error=True)
    else:
        transcript.unknown(kind, item)
    if status == "in_progress":
        transcript.warnings.append("A call had not finished when the file ended.")
