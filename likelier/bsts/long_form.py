"""From a row for each period and series to a column for each series."""

from unicodedata import normalize

import numpy as np
import pandas as pd

from likelier.bsts.arrays import Indices, Matrix, Vector
from likelier.bsts.series import count
from likelier.bsts.timeline import recognise, show
from likelier.errors import InputError
from likelier.tables.column import Column
from likelier.tables.limits import MAX_CELLS, check_shape


def find_labels(times: pd.Index, words: list[Column], numbers: list[Column]) -> list[Column]:
    """The columns that tell apart the rows of one period: words, or whole numbers that recur like a store's."""
    rows = pd.factorize(times)[0]
    recurring = [column for column in numbers[:10] if column.matches(r"\d+").all()]
    candidates = [(column, _codes(column)) for column in words[:20] + recurring]
    chosen: list[Column] = []
    while (groups := rows.max() + 1) < len(rows):
        options = []
        for place, (column, codes) in enumerate(candidates):
            parted, labels = _pair(rows, codes), codes.max() + 1
            is_word = place < len(words[:20])
            if parted.max() + 1 > 1.1 * groups and (is_word or labels * groups < 1.5 * (parted.max() + 1)):
                options.append(((is_word, parted.max(), -labels, -place), column, parted))
        if not options:
            break
        _, column, rows = max(options, key=lambda option: option[0])
        chosen.append(column)
    return chosen


def spread(times: pd.Index, labels: list[Column], measures: dict[str, Vector]) -> pd.DataFrame:
    """A column for each label, in order of name, so that the order of the rows does not matter."""
    rows, index = pd.factorize(times, sort=True)
    series = np.zeros(len(times), np.int64)
    for column in labels:
        series = _pair(series, _codes(column))
    series, titles = _name_series(series, rows, labels)
    check_shape(len(index), len(titles) * len(measures))

    present = np.zeros((len(index), len(titles)), bool)
    present[rows, series] = True
    frames = []
    for measure, values in measures.items():
        table = np.full(present.shape, np.nan)
        table[rows, series] = values
        if (differs := (table[rows, series] != values) & ~(np.isnan(values) & np.isnan(table[rows, series]))).any():
            row = differs.argmax()
            lines = labels[0].lines[(rows == rows[row]) & (series == series[row])]
            raise InputError(
                f"{show(times[row])} comes more than once for {titles[series[row]]!r} with different values (lines "
                f"{lines[0]} and {lines[-1]}). Keep one row, or name the columns that tell them apart with by= (--by)."
            )
        names = titles if len(measures) == 1 else [f"{title} {measure}" for title in titles]
        frames.append(pd.DataFrame(table, index, names))
    frame = pd.concat(frames, axis=1)
    return _fill_absent(frame, np.tile(present, len(measures)))[sorted(frame.columns)]


def _name_series(series: Indices, rows: Indices, labels: list[Column]) -> tuple[Indices, list[str]]:
    """Spellings such as "north" and "North." are one series, under the commonest, unless they share a period."""
    _, firsts, counts = np.unique(series, return_index=True, return_counts=True)
    check_shape(columns=len(firsts))
    parts = [column.text.take(firsts).fill_null("(blank)").to_pylist() for column in labels]
    titles = [normalize("NFC", " / ".join(each)) for each in zip(*parts, strict=True)]
    folded = [" ".join(normalize("NFKC", title).casefold().rstrip(".").split()) for title in titles]
    commonest = {folded[place]: place for place in counts.argsort(kind="stable")}
    merged = np.array([commonest[each] for each in folded])[series]
    if len(commonest) == len(titles) or _pair(rows, merged).max() < _pair(rows, series).max():
        return series, titles
    merged, kept = pd.factorize(merged)
    return merged, [titles[place] for place in kept]


def _codes(column: Column) -> Indices:
    return np.asarray(column.text.fill_null("").dictionary_encode().indices, np.int64)


def _pair(first: Indices, second: Indices) -> Indices:
    return np.asarray(pd.factorize(first * (second.max() + 1) + second)[0], np.int64)


def _fill_absent(frame: pd.DataFrame, present: np.ndarray) -> pd.DataFrame:
    """Exports often leave out the rows of zero. Where that is likely, put them back; either way, say what was done."""
    if len(frame) < 2:
        return frame
    timeline = recognise(frame.index)
    positions = timeline.positions(frame.index)
    values = frame.to_numpy(copy=True)
    zeroed = _may_hide_zeros(values)
    index, periods = frame.index, int(positions[-1]) + 1
    if (
        zeroed.any()
        and np.diff(positions).min() > 0
        and len(index) < periods <= min(20 * len(index), MAX_CELLS / len(zeroed))
    ):
        index = index.append(timeline.labels(0, periods).delete(positions)).sort_values()
        values = frame.reindex(index).to_numpy(copy=True)
        present = pd.DataFrame(present, frame.index).reindex(index, fill_value=False).to_numpy()

    absent = ~present & np.logical_or.accumulate(present)  # before its first row, a series may not have existed
    values[absent & zeroed] = 0
    notes = []
    for chosen, verdict in (
        (absent & zeroed, "They count as zero, since the file lists small values but never a zero"),
        (~present & ~(absent & zeroed), "They count as missing; if they were zero, add them"),
    ):
        if chosen.any():
            names = frame.columns[chosen.any(axis=0)]
            listed = ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")
            notes.append(f"The file has no row for {count(int(chosen.sum()), timeline.name)} of {listed}. {verdict}.")
    filled = pd.DataFrame(values, index, frame.columns)
    if notes:
        filled.attrs["notes"] = notes
    return filled


def _may_hide_zeros(values: Matrix) -> np.ndarray:
    """The series that come close to zero, in a file that never reaches it."""
    known = pd.DataFrame(values)
    least, usual = known.min().to_numpy(), known.median().to_numpy()
    whole = ((known % 1 == 0) | known.isna()).all().to_numpy()
    return np.asarray((least > 0) & ~(values == 0).any() & ((least < usual / 5) | (whole & (least <= 2))))
