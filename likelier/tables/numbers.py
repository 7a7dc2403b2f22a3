"""Numbers as people write them: grouped digits, either decimal mark, currencies, percentages and signs for a blank."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from likelier.errors import InputError
from likelier.tables.column import Column, Mask, as_mask, matches

type Vector = NDArray[np.float64]

BLANK = r"(?i:\.{1,3}|-{1,3}|[–—…:?]|#?n[/.]?a\.?|n\.?d\.|nan|<na>|null|none|\\N|missing|#div/0!|#nv|\(not set\))"
_CURRENCY = r"[A-Z]{0,3}\p{Sc}|[A-Z]{3}|kr\.?|zł|Kč|Ft|Fr\.|Rs\.?|Rp|lei|円|元"
_PARTS = (
    rf"^(?P<below><)? ?(?P<open>\()?(?P<sign>[-+])? ?(?P<before>{_CURRENCY})? ?(?P<open2>\()?(?P<sign2>[-+])? ?"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?|-)(?P<power>[eE][-+]?\d+)?"
    rf"(?P<sign3>-)? ?(?P<percent>%)? ?(?P<after>{_CURRENCY})?(?P<close>\))?$"
)
_PLAIN = re.compile(r"-?\d+(\.\d+)?")
_THREE_DECIMALS = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"


def _digits(decimal: str, group: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(?:[{group}' ]\d\d)*(?:[{group}' ]\d{{3}})+"  # pairs are Indian usage: 12,34,567
    return rf"(?:\d*|{grouped})(?:[{decimal}]\d*)?"


_DIGITS = {".": _digits(".", ","), ",": _digits(",", ".")}


class _Spelling(NamedTuple):
    """The cells of a column, taken apart."""

    text: pa.Array  # null where blank or stored as a number
    parts: pa.StructArray  # the groups of _PARTS, null where the cell is no number

    def part(self, name: str) -> pa.Array:
        return pc.struct_field(self.parts, name)

    def has(self, *names: str) -> Mask:
        return np.logical_or.reduce([as_mask(pc.not_equal(self.part(name), "")) for name in names])

    def fits(self, decimal: str) -> Mask:
        return matches(self.part("digits"), f"{_DIGITS[decimal]}|-")


def to_numbers(column: Column, decimal: str | None, usual_mark: Callable[[], str | None]) -> Vector:
    """NaN for a blank. `usual_mark` gives the rest of the table's decimal mark, for a column that fits both."""
    if decimal not in (None, ".", ","):
        raise InputError(f"decimal must be '.' or ',', not {decimal!r}.")
    if not column.is_text:
        return _floats(column.cells)
    if decimal != "," and (plain := _plain(column)) is not None and (decimal or not _may_be_grouped(column)):
        return plain
    if (truth := column.matches("(?i:true|false)")).any() and (truth == column.filled).all():
        return np.where(truth, column.matches("(?i:true)"), np.nan)

    spelling = _take_apart(column)
    if (bad := as_mask(spelling.text.is_valid()) & ~_is_number(spelling)).any():
        raise column.fault(bad.argmax(), "which is not a number. Correct it, or leave the cell empty.")
    _refuse_mixed_units(column, spelling)
    decimal = decimal or _decide_mark(column, spelling, usual_mark)
    if (bad := spelling.has("digits") & ~spelling.fits(decimal)).any():
        raise column.fault(bad.argmax(), f"which is not a number with {decimal!r} as its decimal mark.")
    values = _assemble(spelling, decimal)
    if column.stored is not None:
        values[column.stored] = _floats(column.cells.filter(column.stored))
    return values


def find_numbers(column: Column) -> tuple[Mask, Mask]:
    """Where a column has numbers, and where it has other text. The rest is blank."""
    kind = column.cells.type
    if not column.is_text:
        numeric = any(test(kind) for test in (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean))
        return column.filled & numeric, column.filled & (not numeric)
    if _plain(column) is not None:
        return column.filled, np.zeros(len(column.cells), bool)
    spelling = _take_apart(column)
    written = as_mask(spelling.text.is_valid())
    numbers = _is_number(spelling) | column.matches("(?i:true|false)")
    return numbers if column.stored is None else numbers | column.stored, written & ~numbers


def is_plain(column: Column) -> bool:
    """Whether a column begins with numbers as a program writes them, which is quick to tell."""
    return column.is_text and all(cell and _PLAIN.fullmatch(cell) for cell in column.cells[:8].to_pylist())


def evident_mark(column: Column) -> str | None:
    """The decimal mark, if the column's own cells settle it."""
    return _evident_mark(_take_apart(column)) if column.is_text else None


def _floats(cells: pa.Array) -> Vector:
    return np.array(cells.cast(pa.float64(), safe=False), dtype=np.float64)


def _plain(column: Column) -> Vector | None:
    try:
        if len(column.cells) > 10_000:
            _floats(column.cells[:100])  # Arrow is slow to fail on a long column
        return _floats(column.cells)
    except pa.ArrowInvalid:
        return None


def _may_be_grouped(column: Column) -> bool:
    """Whether every point in a column of plain numbers could also part the thousands, as in 1.234."""
    written = column.cells if column.stored is None else column.cells.filter(~column.stored)
    if any(cell and "." in cell and cell[-4:-3] != "." for cell in written[:8].to_pylist()):
        return False
    pointed = written.filter(pc.match_substring(written, "."))
    return len(pointed) > 0 and bool(matches(pointed, _THREE_DECIMALS).all())


def _take_apart(column: Column) -> _Spelling:
    skipped = column.matches(BLANK) if column.stored is None else column.matches(BLANK) | column.stored
    text = pc.if_else(skipped, None, column.cells)
    # A leading apostrophe and ="…" are how spreadsheets are told to keep a cell as text.
    for pattern, plain in (r"^'|^=\"|\"$", ""), (r"\p{Zs}+", " "), ("[−–]", "-"), ("’", "'"):
        text = pc.replace_substring_regex(text, pattern, plain)
    return _Spelling(text, pc.extract_regex(text, _PARTS))


def _is_number(spelling: _Spelling) -> Mask:
    balanced = spelling.has("open", "open2") == spelling.has("close")
    one_sign = sum(spelling.has(name).astype(int) for name in ("sign", "sign2", "sign3", "close")) <= 1
    # A dash beside a currency is the accountant's zero.
    has_digits = ~matches(spelling.part("digits"), "-") | spelling.has("before", "after")
    return np.asarray((spelling.fits(".") | spelling.fits(",")) & balanced & one_sign & has_digits)


def _refuse_mixed_units(column: Column, spelling: _Spelling) -> None:
    currency = pc.binary_join_element_wise(spelling.part("before"), spelling.part("after"), "")
    priced = spelling.has("before", "after")
    percent = spelling.has("percent")
    for first, others in (
        (priced, priced & as_mask(pc.not_equal(currency, currency[priced.argmax()])) if priced.any() else priced),
        (percent, ~percent & matches(spelling.part("digits"), ".*[1-9].*")),
    ):
        if first.any() and others.any():
            raise column.fault(others.argmax(), f"but {column.quote(first.argmax())}. Use one unit in a column.")


def _evident_mark(spelling: _Spelling) -> str | None:
    point, comma = spelling.fits("."), spelling.fits(",")
    only_point, only_comma = (point & ~comma).sum(), (comma & ~point).sum()
    if only_point or only_comma:
        return "." if only_point >= only_comma else ","
    # Whoever writes 1.230 with its last zero would write 987.000, so beside 987 the mark parts the thousands.
    digits = spelling.part("digits")
    if matches(digits, r"[1-9]\d\d").any():
        for group, decimal in ".,", ",.":
            if matches(digits, rf"\d+[{group}]\d\d0").any() and matches(digits, rf"\d+[{group}]\d+").sum() >= 5:
                return decimal
    return None


def _decide_mark(column: Column, spelling: _Spelling, usual_mark: Callable[[], str | None]) -> str:
    marked = matches(spelling.part("digits"), ".*[.,].*")
    if not marked.any():
        return "."
    if decimal := _evident_mark(spelling) or usual_mark():
        return decimal
    raise column.fault(
        marked.argmax(),
        "where the mark could part the decimals or the thousands. "
        "Name the decimal mark with decimal='.' or decimal=',' (--decimal).",
    )


def _assemble(spelling: _Spelling, decimal: str) -> Vector:
    digits = pc.replace_substring_regex(spelling.part("digits"), rf"[^\d{decimal}]", "")
    # Shifting the exponent gives 12.3% the very bits of 0.123, which dividing by 100 would not.
    shifted = spelling.has("percent") & ~spelling.has("power")
    power = pc.if_else(shifted, "e-2", spelling.part("power"))
    values = _floats(pc.binary_join_element_wise("0", pc.replace_substring(digits, ",", "."), power, ""))
    values[spelling.has("percent") & ~shifted] /= 100
    values[spelling.has("below")] /= 2  # "<1" lies somewhere between 0 and 1
    minus = [matches(spelling.part(name), "-") for name in ("sign", "sign2", "sign3")]
    values[np.logical_or.reduce([*minus, spelling.has("close")])] *= -1
    return values
