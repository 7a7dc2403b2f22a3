"""The life of a trial. Each rule takes its record and returns the new one, or the same one if nothing changes.

Applying a rule twice does what applying it once does, so a write whose answer was lost can be sent again.
`attempt` is the one that the caller holds, or None if it knows only the trial's number.
"""

from collections.abc import Callable
from typing import Any

from likelier.bo.record import Record, State
from likelier.bo.results import FIELDS, Result
from likelier.errors import ConflictError

MAX_LOSSES = 4

_NO_LEASE: dict[str, Any] = {"lease": None, "renewed_at": None, "holder": None}
_ENDED: dict[str, Any] = _NO_LEASE | {"reason": None}
_OUTCOME = (*FIELDS, "reason")


def hand_out(record: Record, now: float, lease: float | None, holder: str | None, token: str | None) -> Record:
    attempt = record.attempt + 1
    return record._replace(
        attempt=attempt,
        asked_at=record.asked_at or now,
        lease=lease,
        renewed_at=lease and now,
        holder=holder,
        tokens={**(record.tokens or {}), token: attempt} if token else record.tokens,
    )


def tell(record: Record, now: float, attempt: int | None, **result: Any) -> Record:
    """A result or, with a `reason`, a failure. The first to arrive stands."""
    failure = "reason" in result
    stale = attempt is not None and attempt != record.attempt
    abandoned = record.state is State.FAILED and record.ended_by is None
    if (record.state is State.RUNNING and not (failure and stale)) or (abandoned and not failure):
        state = State.FAILED if failure else State.PRUNED if record.stopping else State.COMPLETE
        ended_by = record.attempt if attempt is None else attempt
        return record._replace(state=state, told_at=now, ended_by=ended_by, **(_ENDED | result))

    if _agrees(record._asdict(), result) and record.state is not State.DISCARDED:
        return record
    # It may be a retry of the result that has since been corrected, or of one that was set aside.
    own = [entry for entry in record.earlier or () if attempt is not None and entry.get("attempt") == attempt]
    if any(_agrees(entry, result) for entry in own):
        return record
    if attempt is not None and attempt != record.ended_by:
        return _keep(record, {"event": "not used", "at": now, "attempt": attempt, **result})
    held = f"with the value {record.value!r}" if record.value is not None else f"({record.reason})"
    raise ConflictError(
        f"Trial {record.number} is already {record.state} {held}, and this result differs. To change it, use `correct`."
    )


def correct(record: Record, now: float, attempt: int | None, **changes: Any) -> Record:
    """Replace the given fields. A value makes a failed or discarded trial count again."""
    if "reason" in changes:
        changes = {"state": State.FAILED, "value": None, "stderr": None, "constraints": None, **changes}
    elif "value" in changes:
        changes = {"state": State.PRUNED if record.stopping else State.COMPLETE, "reason": None, **changes}
    elif record.value is None and changes.keys() & {"stderr", "constraints"}:
        raise ConflictError(f"Trial {record.number} is {record.state} and has no value. Give the value too.")
    if "state" in changes:
        changes |= {"told_at": record.told_at or now, "ended_by": record.ended_by or record.attempt, **_NO_LEASE}
    return _replace_on_record(record, now, "corrected", changes)


def discard(record: Record, now: float, attempt: int | None, reason: str | None = None) -> Record:
    if record.state is State.DISCARDED:
        return record
    changes = {"state": State.DISCARDED, "reason": reason or record.reason, **_NO_LEASE}
    return _replace_on_record(record, now, "discarded", changes)


def renew(record: Record, now: float, attempt: int | None) -> Record:
    return record._replace(renewed_at=now) if holds(record, attempt) and record.lease else record


def release(record: Record, now: float, attempt: int | None, lost: bool = False) -> Record:
    """Put a running trial back, for the next ask. One that keeps losing its worker is failed."""
    if not holds(record, attempt):
        return record
    record = record._replace(losses=record.losses + lost, **_NO_LEASE)
    if record.losses < MAX_LOSSES:
        return record._replace(lease=0)
    return record._replace(state=State.FAILED, told_at=now, reason=f"its worker was lost {record.losses} times")


def report(record: Record, now: float, attempt: int | None, step: int, value: float) -> Record:
    """Note the step. Its value goes into a table of its own, if the caller still `holds` the trial."""
    if holds(record, attempt):
        return record._replace(step=step, renewed_at=record.lease and now)
    if record.state is not State.DISCARDED and record.ended_by is not None and attempt in (None, record.ended_by):
        raise ConflictError(f"Trial {record.number} is already {record.state}, and takes no more reports.")
    return record


def stop(record: Record, now: float, attempt: int | None) -> Record:
    return record._replace(stopping=True) if holds(record, attempt) and not record.stopping else record


RULES: dict[str, Callable[..., Record]] = {
    rule.__name__: rule for rule in (tell, correct, discard, renew, release, report, stop)
}


def holds(record: Record, attempt: int | None) -> bool:
    return record.state is State.RUNNING and record.lease != 0 and attempt in (None, record.attempt)


def _agrees(held: dict[str, Any], result: Result) -> bool:
    if "reason" in result:
        return held.get("value") is None and held.get("reason") is not None
    return all(_same(held.get(name), told) for name, told in result.items())


def _same(left: object, right: object) -> bool:
    # By repr too, since notes may hold NaN.
    return left == right or repr(left) == repr(right)


def _replace_on_record(record: Record, now: float, event: str, changes: dict[str, Any]) -> Record:
    if all(repr(getattr(record, name)) == repr(value) for name, value in changes.items()):
        return record
    before = {name: getattr(record, name) for name in ("params", *_OUTCOME) if getattr(record, name) is not None}
    entry = {"event": event, "at": now, "attempt": record.ended_by, "state": record.state.value, **before}
    return _keep(record, entry)._replace(**changes)


def _keep(record: Record, entry: dict[str, Any]) -> Record:
    return record._replace(earlier=[*(record.earlier or ()), entry])
