"""The form that creates a study."""

from typing import Any

from fastapi import APIRouter, Request, Response

from likelier.bo.parameters import from_json
from likelier.bo.space import Space
from likelier.bo.space_files import parse_space
from likelier.errors import ConflictError, InputError
from likelier.service.dashboard.forms import WHOLE_FORM, Form, Posted, typed_number
from likelier.service.dashboard.rendering import go_to, link, page
from likelier.service.routing import backend
from likelier.storage.studies import StudyRows

router = APIRouter(include_in_schema=False)


@router.get("/new-study")
def blank() -> Response:
    return page("new_study", form=Form(dict.fromkeys(["parameter-0", "parameter-1", "objective-0"], "")))


@router.post("/new-study")
def create(request: Request, form: Posted) -> Response:
    studies, name = backend(request).studies, form.text("name")
    with form.blaming("name"):
        if not name:
            raise InputError("Give the study a name.")
        if StudyRows.find(studies.store, name):
            raise ConflictError("A study has this name already.")
    space, direction = _space(form), _direction(form)
    require = [line.strip() for line in form.text("require").splitlines() if line.strip()]
    settings = {"space": space, "direction": direction, "require": require, "noisy": bool(form.text("noisy"))}
    if form.errors.keys() <= {"name"}:
        with form.blaming("require" if require else WHOLE_FORM):
            Space(space, require)
    if not form.errors:
        with form.blaming(WHOLE_FORM):
            studies.create(name, settings | {"sampler": form.text("sampler") or None})
            return go_to(link("studies", name))
    return page("new_study", 422, form=form)


def _space(form: Form) -> dict[str, Any]:
    space: dict[str, Any] = {}
    if text := form.text("space"):
        with form.blaming("space"):
            space = parse_space(text.encode(), "json" if text.startswith("{") else "yaml").to_json()
    filled = ("parameter", "low", "high", "values")
    rows = [row for row in form.rows("parameter") if any(form.text(f"{field}-{row}") for field in filled)]
    if not rows and not text:
        form.errors[f"parameter-{next(iter(form.rows('parameter')), 0)}"] = "A study needs at least one parameter."
    for row in rows:
        if not (name := form.text(f"parameter-{row}")) or name in space:
            form.errors[f"parameter-{row}"] = "Another parameter has this name." if name else "Give it a name."
        space[name] = _parameter(form, row)
    return space


def _parameter(form: Form, row: str) -> dict[str, Any]:
    kind, faults = form.text(f"type-{row}"), len(form.errors)
    entry: dict[str, Any] = {"type": kind}
    if kind == "choice":
        entry["values"] = _choices(form.text(f"values-{row}"))
        if not entry["values"]:
            form.errors[f"values-{row}"] = "List its options, with commas between them."
    else:
        entry |= {bound: form.number(f"{bound}-{row}", needed=True) for bound in ("low", "high")}
        entry |= {"step": form.number(f"step-{row}"), "log": bool(form.text(f"log-{row}"))}
    if len(form.errors) == faults:
        with form.blaming(f"values-{row}" if kind == "choice" else f"range-{row}"):
            from_json(entry)
    return entry


def _choices(text: str) -> list[Any]:
    """Numbers if all are, so that they are modelled as ordered. Semicolons leave room for decimal commas."""
    words = [word.strip() for word in text.split(";" if ";" in text else ",") if word.strip()]
    try:
        is_code = any(word[0] == "0" and word[1:2].isdigit() for word in words)
        return words if is_code else [typed_number(word) for word in words]
    except InputError:
        return words


def _direction(form: Form) -> str | dict[str, str]:
    rows = form.rows("objective")
    rows = rows[:1] + [row for row in rows[1:] if form.text(f"objective-{row}")]
    directions: dict[str, str] = {}
    for row in rows:
        if (name := form.text(f"objective-{row}")) in directions or (not name and len(rows) > 1):
            form.errors[f"objective-{row}"] = "Each of several objectives needs a name of its own."
        directions[name] = form.text(f"direction-{row}")
    return directions.get("") or directions or "minimize"
