"""The ways in which one day, week, month or quarter is written."""

import re
import unicodedata
from contextlib import suppress
from datetime import date

ORDERS = ("dmy", "mdy", "ymd")

# English, German, French, Spanish, Italian, Dutch and Portuguese, without accents. Three letters or more will do.
_MONTH_NAMES = [
    "january januar janner janvier enero gennaio januari janeiro",
    "february februar fevrier febrero febbraio februari fevereiro",
    "march marz mrz mars marzo maart mrt marco",
    "april avril abril aprile",
    "may mai mayo maggio mei maio",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august aout agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember decembre diciembre dicembre dezembro",
]
_MONTHS = {
    name[:length]: month
    for month, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for length in range(3, len(name) + 1)
    if name[:length] != "jui"
}
_WEEKDAYS = r"mo|tu|we|th|fr|sa|su|di|mi|do|so|lun|mar|mer|jeu|jue|ven|vie"
_FILLERS = {"st", "nd", "rd", "th", "er", "of", "de", "m", "年", "月", "日"}
_RANGE = re.compile(r"\s+(?:[-–—]|to|bis)\s+|(?<=\d{4}-\d\d-\d\d)/")


def read_date(text: str, order: str) -> date | None:
    """The first day of the period that `text` names. `order` counts only where the text itself leaves it open."""
    text = "".join(c for c in unicodedata.normalize("NFKD", _RANGE.split(text)[0]) if not unicodedata.combining(c))
    tokens = re.findall(r"[0-9]+|[^\W\d_]+", text.casefold())
    numbers = [token for token in tokens if token.isdecimal()]
    words = [token for token in tokens if not token.isdecimal() and token not in _FILLERS]
    # A weekday says nothing more. "Mar" is one only before another month.
    if words and tokens[0] == words[0] and re.match(_WEEKDAYS, words[0]) and len(words) + len(numbers) > 3:
        del words[0]
    with suppress(ValueError, OverflowError):
        if not words:
            return _from_numbers(numbers, order)
        if len(words) == 1:
            return _from_word(words[0], numbers)
    return None


def lacks_year(text: str) -> bool:
    """Whether `text` is like "Mar-26", which is a month of 2026 or a day of no year."""
    return re.fullmatch(r"[^\W\d]{3,}\W+\d\d?|\d\d?\W+[^\W\d]{3,}\.?", text) is not None


def _year(digits: str) -> int:
    if len(digits) == 2:
        return int(digits) + (1900 if int(digits) >= 40 else 2000)
    if len(digits) != 4:
        raise ValueError(digits)
    return int(digits)


def _from_numbers(numbers: list[str], order: str) -> date | None:
    match numbers:
        case [packed] if len(packed) in (6, 8):
            return date(int(packed[:4]), int(packed[4:6]), int(packed[6:] or 1))
        case [year, month] if len(year) == 4 and len(month) <= 2:
            return date(int(year), int(month), 1)
        case [month, year] if len(year) == 4 and len(month) <= 2:
            return date(int(year), int(month), 1)
        case [first, _, last]:
            if len(first) == 4:
                order = "ymd"
            elif order == "ymd" and len(last) == 4:
                return None
            part = dict(zip(order, numbers, strict=True))
            return date(_year(part["y"]), int(part["m"]), int(part["d"]))
    return None


def _from_word(word: str, numbers: list[str]) -> date | None:
    if not 1 <= len(numbers) <= 2:
        return None
    *rest, year = sorted(numbers, key=len)  # of two short numbers, the year is the last
    if word in _MONTHS:
        return date(_year(year), _MONTHS[word], int(rest[0]) if rest else 1)
    if rest and word in ("q", "qtr", "quarter", "quartal"):
        return date(_year(year), 3 * int(rest[0]) - 2, 1)
    if rest and word in ("w", "wk", "week", "kw"):
        return date.fromisocalendar(_year(year), int(rest[0]), 1)
    return None
