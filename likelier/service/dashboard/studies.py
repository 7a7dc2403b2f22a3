"""A study's page, and the work that is done on it by hand."""

import secrets
from collections import Counter
from typing import Annotated, Any, Literal, NamedTuple

from fastapi import APIRouter, Header, Query, Request, Response

from likelier.bo.keeper import Edit
from likelier.bo.record import State
from likelier.errors import InputError, LikelierError
from likelier.service import study_tasks
from likelier.service.answers import download
from likelier.service.api.studies import checked_request
from likelier.service.dashboard import trial_table
from likelier.service.dashboard.forms import Form, Posted
from likelier.service.dashboard.rendering import go_to, html, link, page
from likelier.service.dashboard.trials import says_failed, typed_result
from likelier.service.routing import backend
from likelier.service.studies import Opened

router = APIRouter(include_in_schema=False, prefix="/studies/{name:text}")

RUNNING_SHOWN = 100
FRONT_SHOWN = 12
FAILED_SHOWN = 5


class View(NamedTuple):
    sort: str = "-number"
    state: str | None = None
    page: int = 1
    recorded: int | None = None  # how many results the last form brought


@router.get("")
def study_page(
    request: Request,
    name: str,
    sort: str = "-number",
    state: State | None = None,
    number: Annotated[int, Query(alias="page")] = 1,
    recorded: int | None = None,
    seen: Annotated[str | None, Header(alias="X-Seen")] = None,
) -> Response:
    return _page(request, name, View(sort, state, number, recorded), Form(), seen)


@router.get("/charts/{kind}")
def chart(request: Request, name: str, kind: str, narrow: bool = False) -> Response:
    return html(backend(request).drawer.run(study_tasks.chart, name, kind, narrow))


@router.get("/export")
def export(request: Request, name: str, kind: Annotated[Literal["csv", "xlsx"], Query(alias="format")]) -> Response:
    return download(backend(request).drawer.run(study_tasks.export, name, kind), name, kind)


@router.post("/ask")
def ask(request: Request, name: str, form: Posted) -> Response:
    count = form.number("count", needed=True)
    with form.blaming("count"):
        asked = checked_request(count, None, None, token=form.text("key")[:40] or None)
        backend(request).studies.use(name, lambda study: study._ask(asked))
        return go_to(link("studies", name) + "#running")
    return _page(request, name, View(), form)


@router.post("/results")
def record_results(request: Request, name: str, form: Posted) -> Response:
    def work(opened: Opened) -> int:
        edits, study = [], opened.study
        for number in form.rows("value0"):
            fields = [f"value{index}-{number}" for index in range(len(study._settings.objectives))]
            notes = form.text(f"notes-{number}")
            if any(says_failed(form.text(field)) for field in fields):
                edits.append(Edit("tell", int(number), None, {"reason": notes[:2000] or "marked as failed by hand"}))
            elif result := typed_result(form, study._settings, f"-{number}"):
                edits.append(Edit("tell" if "value" in result else "correct", int(number), None, result))
        if not form.errors:
            with form.blaming("results"):
                if not edits:
                    raise InputError("Type a result for at least one trial.")
                study._keeper.edit(edits)
        return sum(edit.action == "tell" for edit in edits)

    recorded = backend(request).studies.use_opened(name, work)
    return _page(request, name, View(), form) if form.errors else go_to(link("studies", name, recorded=recorded))


@router.post("/import")
def import_results(request: Request, name: str, form: Posted) -> Response:
    with form.blaming("sheet"):
        done = backend(request).drawer.run(study_tasks.import_results, name, form.file("sheet")[1], None)
        return go_to(link("studies", name, recorded=done["told"] + done["added"]))
    return _page(request, name, View(), form)


@router.post("/delete")
def delete(request: Request, name: str, form: Posted) -> Response:
    if form.text("confirm") != name.strip():
        form.errors["confirm"] = "Type the study's name to delete it."
        return _page(request, name, View(), form)
    backend(request).studies.delete(name)
    return go_to("/")


def _page(request: Request, name: str, view: View, form: Form, seen: str | None = None) -> Response:
    def work(opened: Opened) -> Response:
        revision = f"{opened.created_at}:{opened.rows.store.read(opened.rows.peek).revision}"
        if revision == seen:
            return Response(status_code=204)
        context = _facts(opened, view, form) | {"revision": revision, "key": secrets.token_urlsafe(9)}
        return page("study", 422 if form.errors else 200, name=name, view=view, form=form, **context)

    return backend(request).studies.use_opened(name, work)


def _facts(opened: Opened, view: View, form: Form) -> dict[str, Any]:
    study, replica = opened.study, opened.study._keeper.replica
    with study._keeper.lock:
        history, records, running = study.history, list(replica.records), sorted(replica.running)
        settings, no_best = replica.settings, ""
        try:
            leaders = study.pareto if len(settings.objectives) > 1 else [study.best]
        except LikelierError as error:
            leaders, no_best = [], str(error)
        finished, constrained = len(history), history.constraints.shape[1] > 0
        modelled = settings.noisy or bool(history.stderr.any())

    objectives, parameters = trial_table.objective_columns(settings), trial_table.parameter_columns(settings)
    counts = Counter([record.state for record in records])
    failed = (record for record in reversed(records) if record.state is State.FAILED)
    # A form that comes back with a fault keeps its rows, so that nothing typed is lost.
    typed = [number for number in map(int, form.rows("value0")) if number < len(records)]
    by_hand = typed or [number for number in running if records[number].lease is None]
    with_workers = [number for number in running if records[number].lease is not None]
    return {
        "settings": settings,
        "counts": {state.value: counts[state] for state in State},
        "total": len(records),
        "leaders": [records[trial.number] for trial in leaders[:FRONT_SHOWN]],
        "front": {trial.number for trial in leaders},
        "no_best": no_best,
        "finished": finished,
        # The charts are drawn again when this changes. A correction makes a new history.
        "results": f"{id(history)}:{finished}:{sum(records[number].step or 0 for number in running)}",
        "modelled": modelled,
        "constrained": constrained,
        "running": [records[number] for number in (by_hand + with_workers)[:RUNNING_SHOWN]],
        "typed": typed,
        "failed": [next(failed) for _ in range(min(counts[State.FAILED], FAILED_SHOWN))],
        "objectives": objectives,
        "parameters": parameters,
        "table": trial_table.trial_table(records, objectives + parameters, view.sort, view.state, view.page),
        "absent": trial_table.ABSENT,
    }
