"""The slow work on a time series, which runs in a helper's process. The server itself never loads the numerics."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from likelier.errors import InputError
from likelier.service.helper import announce
from likelier.service.limits import MAX_UPLOAD
from likelier.service.studies import Studies
from likelier.storage import jobs
from likelier.storage.analyses import load_analysis
from likelier.storage.store import Store

if TYPE_CHECKING:
    import pandas as pd

type Packed = tuple[dict[str, Any], bytes]  # a document and its data, as the store keeps them


def warm_up(studies: Studies, module: str) -> None:
    """Load now what the next page will need."""
    import_module(module)


def read_upload(studies: Studies, content: bytes, options: dict[str, Any]) -> Packed:
    from likelier.bsts.reading import series_of
    from likelier.bsts.series import tidy
    from likelier.bsts.timeline import show
    from likelier.tables.table import read_table

    table = read_table(io.BytesIO(content), sheet=options.pop("sheet", None), max_bytes=MAX_UPLOAD)
    frame = series_of(table, **options)
    document = {
        "columns": list(map(str, frame.columns)),
        "rows": len(frame),
        "period": tidy(frame, frame.columns[:1]).timeline.name,
        "first": show(frame.index[0]),
        "last": show(frame.index[-1]),
        "notes": frame.attrs.get("notes", []),
    }
    return document, frame.set_axis(document["columns"], axis=1).to_parquet()


def preview(studies: Studies, upload_id: str, response: str, start: str, narrow: bool) -> str:
    from likelier.service.preview import series_svg

    return series_svg(_frame(studies.store, upload_id), response, start, narrow)


def faults(studies: Studies, upload_id: str, settings: dict[str, Any]) -> dict[str, str]:
    """What is plainly wrong with a job's settings, by setting. It is found now, and not after a wait in the queue."""
    from likelier.bsts.fit import Sampling
    from likelier.bsts.series import resolve_all, tidy

    frame, found = _frame(studies.store, upload_id), {}

    @contextmanager
    def blaming(setting: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            found[setting] = str(error)

    for setting in settings.keys() & {"response", "controls"}:
        with blaming(setting):
            resolve_all(settings[setting], frame.columns)
    table = tidy(frame, frame.columns[:1])
    for setting in settings.keys() & {"start", "end", "fit_end"}:
        with blaming(setting):
            table.locate(settings[setting], setting, last=setting != "start")
    with blaming("draws"):
        Sampling(settings["level"], settings["draws"], settings.get("chains", 4), settings["seed"])
    with blaming("model"):
        _model(settings.get("model"))
    return found


def perform(studies: Studies, job: jobs.Job) -> Packed:
    announce(progress=0.05, message="Fitting the model")
    from likelier.bsts.forecast import forecast
    from likelier.bsts.impact import causal_impact
    from likelier.bsts.refits import watching
    from likelier.reports.pages import report_html

    analyse: Any = causal_impact if job.kind == "impact" else forecast
    settings = job.settings | {"model": _model(job.settings.get("model"))}
    result = analyse(_frame(studies.store, job.upload_id), **settings)
    tasks: list[str] = []

    def watch(task: str, done: int, total: int) -> None:
        # How many checks there will be is not known, so each takes half of what is left.
        tasks.extend({task} - set(tasks))
        left = 0.7 * 0.5 ** tasks.index(task) * (1 - done / total / 2)
        announce(progress=0.95 - left, message=f"{task}: {done} of {total}")

    announce(progress=0.25, message="Checking the result")
    with watching(watch):
        report_html(result)  # for its checks, which stay with the result
    # The server does the real saving, once, and only if the job is still wanted.
    with TemporaryDirectory() as folder:
        result.save("result", scratch := Store(Path(folder, "scratch.db")))
        saved = load_analysis(scratch, "result")
        scratch.database.close()
    return saved.document, saved.data


def analysis(studies: Studies, name: str, version: int) -> dict[str, Any]:
    from likelier.bsts.saving import load

    saved = load_analysis(studies.store, name, version)
    facts = {"name": name, "version": version, "kind": saved.kind, "saved_at": saved.saved_at}
    return facts | {"result": load(name, studies.store, version).to_dict()}


@lru_cache(maxsize=16)  # a saved version never changes
def report(studies: Studies, name: str, version: int) -> str:
    from likelier.bsts.saving import load
    from likelier.reports.pages import report_html

    return report_html(load(name, studies.store, version))


@lru_cache(maxsize=2)
def _frame(store: Store, upload_id: str) -> pd.DataFrame:
    import pandas as pd

    return pd.read_parquet(io.BytesIO(jobs.upload_data(store, upload_id)))


def _model(given: dict[str, Any] | None) -> Any:
    from likelier.bsts.model import DEFAULT, Model

    try:
        return None if given is None else Model.from_dict(DEFAULT.to_dict() | given)
    except (KeyError, TypeError) as error:
        raise InputError(f"A component of the model has no such type or setting, or lacks one: {error}.") from None
