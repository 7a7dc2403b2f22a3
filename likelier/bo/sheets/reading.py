"""Takes the results from a sheet that was exported, filled in and saved again: all of them, or none."""

import math
from collections import Counter
from dataclasses import replace
from decimal import Decimal
from hashlib import sha256
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from likelier.bo import results
from likelier.bo.keeper import Edit
from likelier.bo.parameters import Choice, is_number
from likelier.bo.record import State
from likelier.bo.sheets.writing import cell_of
from likelier.bo.table import DETAILS, Headings
from likelier.bo.trial import Trial
from likelier.errors import InputError
from likelier.tables.column import Column
from likelier.tables.files import Source
from likelier.tables.table import read_table

if TYPE_CHECKING:
    from likelier.bo.study import Study

NUMBER = r"[-+−]?(?:\d{1,3}(?:[.,' ]\d{3})+|\d*)[.,]?\d+(?:[eE][-+]?\d+)?"
FAILED = "(?i:fail|failed|failure)"
TRUTH = {True: "true wahr vrai verdadero vero waar verdadeiro", False: "false falsch faux falso onwaar"}


class Imported(NamedTuple):
    told: int  # results and failures of running trials
    added: int  # rows without a number
    open: int  # running trials whose result is still empty


class Cell(NamedTuple):
    text: str  # empty for a blank
    number: float  # NaN unless it is one
    heading: str


def import_sheet(study: Study, source: Source, decimal: str | None = None) -> Imported:
    sheet = _Sheet(study, source, decimal)
    edited = study._keeper.edit(edits) if (edits := sheet.edits()) else []
    return Imported(len(sheet.told), sum(record.number >= len(sheet.trials) for record in edited), sheet.open)


def has_news(study: Study, source: Source) -> bool:
    """Whether a file holds results or notes that the study lacks, or is no sheet of this study at all."""
    try:
        sheet = _Sheet(study, source, None)
        edits = sheet.edits()
    except InputError:
        return True
    return any(not study._keeper.replica.given_to(edit.arguments.get("token")) for edit in edits)


class _Sheet:
    def __init__(self, study: Study, source: Source, decimal: str | None) -> None:
        self.study, self.trials, self.decimal = study, study.trials, decimal
        table = read_table(source)
        self.table = replace(table, columns=[replace(each, name=each.name.removeprefix("'")) for each in table.columns])
        self.headings = Headings(study._settings, self.trials)
        self.open = 0
        self._columns: dict[str, list[Cell] | None] = {}
        self.told: dict[int, results.Result] = {}
        self._added: Counter[str] = Counter()
        for heading in self.headings.values.values():
            self.table.column(heading.strip())

    def edits(self) -> list[Edit]:
        edits = []
        for row, line in enumerate(self.table.lines):
            try:
                edits += self._row(row)
            except InputError as error:
                # An error in a column's numbers names its own line.
                where = "" if " on line " in str(error) else f"Line {line}: "
                raise InputError(f"{where}{error} Nothing was imported.") from None
        return edits

    def _row(self, row: int) -> list[Edit]:
        number = self._cell("number", row)
        if not number.text:
            return self._addition(row)
        if not (number.number.is_integer() and 0 <= number.number < len(self.trials)):
            raise InputError(f"The study has no trial {number.text!r}. For a new result, leave `number` empty.")
        trial = self.trials[int(number.number)]
        self._check_params(trial, row)
        result, notes = self._result(row), self._notes(row, trial.notes)
        if result and trial.state is State.RUNNING:
            if self.told.setdefault(trial.number, result) != result:
                raise InputError(f"Trial {trial.number} stands on an earlier line too, with another result.")
            return [Edit("tell", trial.number, None, result | notes)]
        self.open += trial.state is State.RUNNING
        if result and not _repeats(trial, result):
            held = f"the value {trial.value}" if trial.value is not None else "no value"
            raise InputError(
                f"Trial {trial.number} is already {trial.state}, with {held}, but the sheet has "
                f"{', '.join(f'{name} {told}' for name, told in result.items())}. To change it, use `likelier correct`."
            )
        return [Edit("correct", trial.number, None, notes)] if notes else []

    def _addition(self, row: int) -> list[Edit]:
        cells = {name: self._cell(self.headings.params[name], row) for name in self.study.space.names}
        params = {name: self._param(name, cell) for name, cell in cells.items() if cell.text}
        result = self._result(row)
        if not params and not result:
            return []
        # The same sheet imported twice adds nothing, though two equal rows in one sheet are two results.
        self._added[key := repr((params, result))] += 1
        token = sha256(f"{key} {self._added[key]}".encode()).hexdigest()[:16]
        return [self.study._addition(params, result | self._notes(row, None), token)]

    def _result(self, row: int) -> results.Result:
        settings = self.study._settings
        cells = {name: self._cell(heading, row) for name, heading in self.headings.values.items()}
        values = {name: cell.number for name, cell in cells.items() if not math.isnan(cell.number)}
        said = [cell.text.lower() for cell in (*cells.values(), self._cell("state", row))]
        if not values:
            failed = any(text.startswith("fail") for text in said)
            return {"reason": self._cell("reason", row).text or "marked as failed in a sheet"} if failed else {}
        if blank := [cell.heading for name, cell in cells.items() if name not in values]:
            raise InputError(f"The column {blank[0]!r} is empty, but another objective is filled in.")
        errors = {name: self._cell(heading, row).number for name, heading in self.headings.stderr.items()}
        stderr = {name: each for name, each in errors.items() if not math.isnan(each)}
        constraints = [self._cell(heading, row) for heading in self.headings.constraints]
        while constraints and math.isnan(constraints[-1].number):
            constraints.pop()
        if blank := [cell.heading for cell in constraints if math.isnan(cell.number)]:
            raise InputError(f"The column {blank[0]!r} is empty, but a later constraint is filled in.")
        if not settings.named:
            values, stderr = values["value"], stderr.get("value")  # type: ignore[assignment]
        return results.checked_result(settings, values, stderr or None, [cell.number for cell in constraints] or None)

    def _notes(self, row: int, held: Any) -> dict[str, Any]:
        cell = self._cell("notes", row)
        return {"notes": cell.text} if cell.text and not _shows(cell, held) else {}

    def _check_params(self, trial: Trial, row: int) -> None:
        """A mismatch means another study's sheet, columns sorted apart, or a change that was not meant."""
        for name, value in trial.params.items():
            cell = self._cell(self.headings.params[name], row)
            if cell.text and not _shows(cell, value):
                raise InputError(
                    f"Column {cell.heading!r} has {cell.text!r}, but trial {trial.number} was asked with {value!r}. "
                    f"If that was really run, record it first: likelier correct NAME {trial.number} --param ..."
                )

    def _param(self, name: str, cell: Cell) -> Any:
        parameter = self.study.space.parameters[name]
        if isinstance(parameter, Choice):
            exact = (option for option in parameter.options if str(option) == cell.text)
            return next(exact, next((option for option in parameter.options if _shows(cell, option)), cell.text))
        return cell.text if math.isnan(cell.number) else cell.number

    def _cell(self, heading: str, row: int) -> Cell:
        if heading not in self._columns:
            column = self.table.find(heading)
            self._columns[heading] = None if column is None else self._cells(heading, column)
        cells = self._columns[heading]
        return cells[row] if cells else Cell("", math.nan, heading)

    def _cells(self, heading: str, column: Column) -> list[Cell]:
        numbers = np.full(len(self.table), np.nan)
        if heading not in ("state", *DETAILS):
            # A parameter's column may hold any text. A result's holds numbers, or is named for what it has instead.
            numeric = column.matches(NUMBER) if heading in self.headings.params.values() else ~column.matches(FAILED)
            if numeric.any():
                numbers[numeric] = self.table.numbers(column.keep(numeric), self.decimal)
        texts = column.text.fill_null("").to_pylist()
        return [Cell(text, number, heading) for text, number in zip(texts, numbers.tolist(), strict=True)]


def _shows(cell: Cell, value: Any) -> bool:
    """Whether a spreadsheet could have saved `value` as this cell."""
    if isinstance(value, bool):
        return cell.text.lower() in TRUTH[value].split() or cell.number == value
    if is_number(value) and not math.isnan(cell.number):
        return _rounds_to(value, cell.number)
    written = " ".join(str(cell_of(value, is_param=True)).split()).casefold()
    if (shown := " ".join(cell.text.split()).casefold()) in (written, "'" + written, "' " + written):
        return True
    try:
        return float(written) == float(shown.replace(",", "."))  # text such as "007" comes back as a number
    except ValueError:
        return False


def _rounds_to(value: float, shown: float) -> bool:
    """A CSV is saved with the digits that were on show, which are three or more unless the user chose fewer."""
    if not math.isfinite(shown):
        return False
    last_place = min(10.0 ** int(Decimal(repr(shown)).normalize().as_tuple().exponent), abs(shown) / 100)
    return abs(value - shown) <= 0.5001 * last_place + 1e-14 * abs(value)


def _repeats(trial: Trial, result: results.Result) -> bool:
    """Whether a row says what is on record already."""
    if "reason" in result:
        return trial.value is None

    def flat(told: Any) -> list[float]:
        return [] if told is None else list(told.values()) if isinstance(told, dict) else np.ravel(told).tolist()

    pairs = [(flat(getattr(trial, name)), flat(told)) for name, told in result.items()]
    return all(len(held) == len(told) and all(map(_rounds_to, held, told, strict=True)) for held, told in pairs)
