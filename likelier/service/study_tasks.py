"""The slow work on a study, which runs in a helper's process."""

import io
from functools import lru_cache
from typing import cast
from weakref import ref

from likelier.bo.study import Study
from likelier.errors import InputError, LikelierError, StoreError
from likelier.service.studies import Opened, Studies


def importances(studies: Studies, name: str, objective: str | None) -> dict[str, float]:
    return studies.use(name, lambda study: study.importances(objective))


def chart(studies: Studies, name: str, kind: str, narrow: bool) -> str:
    """As SVG, or nothing if the study has nothing of this kind to show yet."""

    def work(opened: Opened) -> str:
        return _drawn(ref(opened.study), studies.store.read(opened.rows.peek).revision, kind, narrow)

    return studies.use_opened(name, work)


@lru_cache(maxsize=64)
def _drawn(study: ref[Study], revision: int, kind: str, narrow: bool) -> str:
    """Everybody who watches a study asks for the same drawings."""
    from likelier.reports import theme
    from likelier.reports.study_charts import study_chart

    try:
        drawing = study_chart(cast(Study, study()), kind, narrow=narrow)
    except InputError, StoreError:
        raise
    except LikelierError:
        return ""
    return str(theme.as_svg(drawing, narrow=narrow))


def export(studies: Studies, name: str, kind: str) -> bytes:
    from likelier.bo.sheets.writing import export_sheet

    return studies.use(name, lambda study: export_sheet(study, kind))


def import_results(studies: Studies, name: str, sheet: bytes, decimal: str | None) -> dict[str, int]:
    from likelier.bo.sheets.reading import import_sheet
    from likelier.service.limits import MAX_UPLOAD
    from likelier.tables.files import read_bytes

    unpacked = read_bytes(io.BytesIO(sheet), MAX_UPLOAD)
    return studies.use(name, lambda study: import_sheet(study, io.BytesIO(unpacked), decimal))._asdict()
