from pathlib import Path

from likelier import Impact, Study
from likelier.cli import demo


def test_the_demo_tunes_a_model_measures_the_law_and_keeps_both(cli, monkeypatch):
    monkeypatch.setattr(demo, "TRIALS", 8)
    out = cli("demo").out
    assert str(Path("demo/seat-belts.html").resolve()) in out
    assert "<svg" in Path("demo/seat-belts.html").read_text()
    assert Study.open("digits", "demo/likelier.db").best.value < 0.1
    impact = Impact.open("seat-belts", "demo/likelier.db")
    assert impact.significant
    assert -0.35 < impact.relative_effect.value < -0.20
