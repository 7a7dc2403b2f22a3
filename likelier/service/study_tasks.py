"""The slow work on a study, which runs in a helper's process."""

import io

from likelier.service.studies import Studies


def importances(studies: Studies, name: str, objective: str | None) -> dict[str, float]:
    return studies.use(name, lambda study: study.importances(objective))


def export(studies: Studies, name: str, kind: str) -> bytes:
    from likelier.bo.sheets.writing import export_sheet

    return studies.use(name, lambda study: export_sheet(study, kind))


def import_results(studies: Studies, name: str, sheet: bytes, decimal: str | None) -> dict[str, int]:
    from likelier.bo.sheets.reading import import_sheet
    from likelier.service.limits import MAX_UPLOAD
    from likelier.tables.files import read_bytes

    unpacked = read_bytes(io.BytesIO(sheet), MAX_UPLOAD)
    return studies.use(name, lambda study: import_sheet(study, io.BytesIO(unpacked), decimal))._asdict()
