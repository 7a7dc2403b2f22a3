"""A trial's page, where it is told, corrected or discarded, and the form that adds a result known from before."""

import secrets
from typing import Any

from fastapi import APIRouter, Request, Response

from likelier.bo import results
from likelier.bo.parameters import Choice, conditions
from likelier.bo.record import State
from likelier.bo.settings import Settings
from likelier.bo.space import Space
from likelier.bo.study import Study
from likelier.bo.trial import Trial
from likelier.errors import InputError
from likelier.service.dashboard.forms import WHOLE_FORM, Form, Posted, typed_number
from likelier.service.dashboard.rendering import exact, go_to, link, page
from likelier.service.routing import backend

router = APIRouter(include_in_schema=False, prefix="/studies/{name:text}")

REPORTS_SHOWN = 200


@router.get("/trials/{number}")
def trial_page(request: Request, name: str, number: int, saved: bool = False) -> Response:
    return backend(request).studies.use(name, lambda study: _page(study, study.trial(number), None, saved))


@router.post("/trials/{number}")
def change(request: Request, name: str, number: int, form: Posted) -> Response:
    def work(study: Study) -> Response:
        trial, action = study.trial(number), form.text("action")
        with form.blaming(WHOLE_FORM):
            if action == "discard":
                study.discard(number)
            elif action == "fail":
                study.fail(number, form.text("notes") or "marked as failed by hand")
            else:
                _save(study, trial, form)
        return _page(study, trial, form) if form.errors else go_to(link("studies", name, "trials", number, saved=1))

    return backend(request).studies.use(name, work)


@router.get("/add")
def addition_form(request: Request, name: str) -> Response:
    form = Form({"key": secrets.token_urlsafe(9)})
    return backend(request).studies.use(name, lambda study: _addition_page(study, form))


@router.post("/add")
def add(request: Request, name: str, form: Posted) -> Response:
    def work(study: Study) -> Response:
        params, result = _typed_params(form, study.space), typed_result(form, study._settings)
        if not form.errors:
            with form.blaming(WHOLE_FORM):
                added = study._apply(study._addition(params, result, form.text("key")[:40] or secrets.token_urlsafe(9)))
                return go_to(link("studies", name, "trials", added.number, saved=1))
        return _addition_page(study, form)

    return backend(request).studies.use(name, work)


def says_failed(text: str) -> bool:
    return text.lower() in ("fail", "failed", "nan")


def typed_result(form: Form, settings: Settings, suffix: str = "") -> results.Result:
    """The fields of a result that were filled in, checked. It is empty if one is at fault."""
    faults, places = len(form.errors), list(enumerate(settings.objectives))

    def by_objective(field: str, *, all_or_none: bool) -> Any:
        if not any(form.text(f"{field}{index}{suffix}") for index, _ in places):
            return None
        typed = {name: form.number(f"{field}{index}{suffix}", needed=all_or_none) or 0 for index, name in places}
        return typed if settings.named else typed["value"]

    value, stderr = by_objective("value", all_or_none=True), by_objective("stderr", all_or_none=False)
    constraints = None
    with form.blaming(f"constraints{suffix}"):
        words = form.text(f"constraints{suffix}").replace(";", " ").split()
        constraints = [typed_number(word.rstrip(",")) for word in words] or None
    if len(form.errors) == faults:
        with form.blaming(f"value0{suffix}"):
            if value is None and (stderr is not None or constraints):
                raise InputError("Give the value too.")
            return results.checked_result(settings, value, stderr, constraints, form.text(f"notes{suffix}") or None)
    return {}


def _save(study: Study, trial: Trial, form: Form) -> None:
    """Only what was edited, so that notes which are JSON stay so."""
    held, result = Form(_fields(study, trial)), typed_result(form, study._settings)
    params = _typed_params(form, study.space)
    if form.errors:
        return
    if "reason" in result:
        raise InputError("That number is too large.")
    if form.text("notes") == held.text("notes"):
        result.pop("notes", None)
    else:
        result.setdefault("notes", "")
    if trial.value is not None and "value" not in result:
        raise InputError("A trial that has a result cannot be left without one. Discard it instead.")
    if trial.stderr is not None:
        result.setdefault("stderr", dict.fromkeys(trial.stderr, 0) if isinstance(trial.stderr, dict) else 0)
    if trial.constraints is not None:
        result.setdefault("constraints", [])
    if any(form.text(field) != held.text(field) for field in form.data if field.startswith("param")):
        study.correct(trial.number, params=params)
    if trial.state is State.RUNNING and "value" in result:
        study.tell(trial.number, **result)
    elif result:
        study.correct(trial.number, **result)


def _typed_params(form: Form, space: Space) -> dict[str, Any]:
    """Those that apply, given the others."""
    typed: dict[str, Any] = {}
    for index, (name, parameter) in enumerate(space.parameters.items()):
        text = form.text(f"param{index}")
        if not isinstance(parameter, Choice):
            if (number := form.number(f"param{index}", needed=not parameter.when)) is not None:
                typed[name] = number
        elif text in (places := [str(place) for place in range(parameter.levels)]):
            typed[name] = parameter.options[places.index(text)]
        elif not parameter.when:
            form.errors[f"param{index}"] = "Choose one."

    def applies(name: str) -> bool:
        return all(
            parent in typed and applies(parent) and typed[parent] in Choice(wanted)
            for parent, wanted in conditions(space.parameters[name]).items()
        )

    return {name: value for name, value in typed.items() if applies(name)}


def _fields(study: Study, trial: Trial) -> dict[str, str]:
    fields = {"notes": exact(trial.notes), "constraints": "; ".join(map(exact, trial.constraints or []))}
    for field, told in (("value", trial.value), ("stderr", trial.stderr)):
        for index, name in enumerate(study._settings.objectives):
            fields[f"{field}{index}"] = exact(told[name] if isinstance(told, dict) else told)
    for index, (name, parameter) in enumerate(study.space.parameters.items()):
        if name in trial.params and not isinstance(parameter, Choice):
            fields[f"param{index}"] = exact(trial.params[name])
        elif name in trial.params and trial.params[name] in parameter:
            fields[f"param{index}"] = exact(parameter.position_of(trial.params[name]))
    return fields


def _page(study: Study, trial: Trial, form: Form | None, saved: bool = False) -> Response:
    reports = list(trial.reports.items()) if trial._record.step is not None else []
    return page(
        "trial",
        422 if form else 200,
        name=study.name,
        settings=study._settings,
        trial=trial,
        total=len(study._keeper.replica.records),
        reports=reports[-REPORTS_SHOWN:],
        form=form or Form(_fields(study, trial)),
        saved=saved,
    )


def _addition_page(study: Study, form: Form) -> Response:
    return page("add", 422 if form.errors else 200, name=study.name, settings=study._settings, form=form)
