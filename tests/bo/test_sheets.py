import csv
import io

import openpyxl
import pytest

from likelier import Choice, Float, Int, LikelierError, Study
from likelier.bo.sheets.reading import import_sheet
from likelier.bo.sheets.writing import export_sheet
from tests.support import states

SPACE = {
    "sugar (g)": Float(0, 100),
    "yeast": Float(1e-6, 1e-4, log=True),
    "eggs": Int(1, 3),
    "=flour": Choice(["=1+1", "-", "007", None, True, "rye; dark"]),
}


@pytest.fixture
def study():
    study = Study(SPACE, sampler="random", seed=0)
    study.ask_batch(12)
    return study


def rows_of(study):
    return list(csv.DictReader(io.StringIO(export_sheet(study, "csv").decode("utf-8-sig"))))


def saved(rows, separator=",", encoding="utf-8"):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), delimiter=separator)
    writer.writeheader()
    writer.writerows(rows)
    return io.BytesIO(text.getvalue().encode(encoding))


def filled(study):
    return [row | {"value": str(int(row["number"]) + 0.25)} for row in rows_of(study)]


def test_results_typed_into_an_exported_sheet_are_recorded_once(study):
    rows = filled(study)
    rows[1]["value"], rows[2]["value"], rows[3]["notes"] = "", "Failed", "burnt"
    assert import_sheet(study, saved(rows)) == (11, 0, 1)
    assert import_sheet(study, saved(rows)) == (0, 0, 1)
    assert states(study)[:4] == ["complete", "running", "failed", "complete"]
    assert [(trial.value, trial.notes, trial.earlier) for trial in study.trials[3:5]] == [
        (3.25, "burnt", []),
        (4.25, None, []),
    ]


def test_a_sheet_saved_again_by_a_german_spreadsheet_imports(study):
    def resaved(row):
        numbers = {
            "sugar (g)": f"{float(row['sugar (g)']):.8g}",
            "yeast": f"{float(row['yeast']):.2E}",
            "value": row["value"],
        }
        flour = {"True": "WAHR", "007": "7"}.get(row["'=flour"], row["'=flour"])
        return {"Bäcker": "Jürgen", **row, **{k: v.replace(".", ",") for k, v in numbers.items()}, "'=flour": flour}

    rows = sorted(map(resaved, filled(study)), key=lambda row: row["eggs"])
    import_sheet(study, saved(rows, ";", "cp1252"))
    assert [trial.value for trial in study.trials] == [number + 0.25 for number in range(12)]


def test_a_workbook_goes_out_and_comes_back_and_formulas_stay_text(study):
    study.tell(0, 1.0, notes='=HYPERLINK("x")')
    book = openpyxl.load_workbook(io.BytesIO(export_sheet(study, "xlsx")))
    assert "f" not in {cell.data_type for row in book.active for cell in row}
    headings = [cell.value for cell in book.active[1]]
    assert book.active.cell(2, headings.index("notes") + 1).value == '=HYPERLINK("x")'
    book.active.cell(3, headings.index("value") + 1, 1.234)
    book.save(content := io.BytesIO())
    assert import_sheet(study, io.BytesIO(content.getvalue())) == (1, 0, 10)
    assert study.trials[1].value == 1.234


def test_no_text_in_a_csv_starts_like_a_formula(study):
    study.tell(0, -1.0, notes="@SUM(A1)")
    study.fail(1, " =cmd")
    rows = rows_of(study)
    texts = [*rows[0], *(row[name] for row in rows for name in ("'=flour", "notes", "reason"))]
    assert not [text for text in texts if text.strip().startswith(("=", "+", "-", "@"))]
    assert rows[0]["value"] == "-1.0"
    assert import_sheet(study, saved(rows)) == (0, 0, 10)
    assert study.trials[0].earlier == []


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"value": "about 3"}, "'value' has 'about 3' on line 7"),
        ({"number": "99"}, "Line 7: The study has no trial '99'"),
        ({"eggs": "12"}, "Line 7: Column 'eggs' has '12'"),
        ({"number": "", "eggs": "many"}, "Line 7: 'many' is not a value of 'eggs'"),
    ],
)
def test_a_bad_cell_is_named_and_nothing_is_imported(study, change, cause):
    rows = filled(study)
    rows[5] |= change
    with pytest.raises(LikelierError, match=cause):
        import_sheet(study, saved(rows))
    assert states(study) == ["running"] * 12


def test_a_changed_result_points_to_correct_but_a_rounded_one_is_the_same(study):
    study.tell(0, 1 / 3)
    rows = rows_of(study)
    import_sheet(study, saved([rows[0] | {"value": "0.333333333"}]))
    with pytest.raises(LikelierError, match="likelier correct"):
        import_sheet(study, saved([rows[1] | {"value": "1"}, rows[0] | {"value": "0.34"}]))
    assert [trial.value for trial in study.trials[:2]] == [1 / 3, None]


def test_rows_without_a_number_are_added_once(study):
    extra = dict.fromkeys(rows_of(study)[0], "") | {
        "sugar (g)": "5",
        "yeast": "1e-5",
        "eggs": "2",
        "'=flour": "None",
        "value": "7",
    }
    rows = [*rows_of(study), extra, extra]
    assert [import_sheet(study, saved(rows)).added for _ in range(2)] == [2, 0]
    assert repr(study.best.params) == "{'sugar (g)': 5.0, 'yeast': 1e-05, 'eggs': 2, '=flour': None}"


def test_several_objectives_errors_and_constraints_have_columns(anywhere):
    study = anywhere(direction={"taste": "maximize", "cost": "minimize"}, noisy=True)
    study.ask_batch(2)
    first, second = (row | {"constraint 1": ""} for row in rows_of(study))
    first |= {"taste": "7", "cost": "2.5", "taste stderr": "0.5", "constraint 1": "-1"}
    with pytest.raises(LikelierError, match="'cost' is empty"):
        import_sheet(study, saved([first, second | {"taste": "1"}]))
    import_sheet(study, saved([first, second]))
    told = study.trials[0]
    assert (told.value, told.stderr, told.constraints) == ({"taste": 7, "cost": 2.5}, {"taste": 0.5, "cost": 0}, [-1])
