import re

import altair as alt
import pandas as pd

from likelier.reports.theme import embed, styled


def chart(title="Sales"):
    data = pd.DataFrame({"x": [1, 2, 3], "y": [2.0, 1.0, 3.0]})
    return styled(alt.Chart(data, title=title).mark_line(clip=True).encode(x="x:Q", y="y:Q"))


def test_a_chart_is_drawn_for_a_desk_and_for_a_phone_with_no_script():
    html = embed(chart(), "Sales by day")
    wide, narrow = map(int, re.findall(r'<svg[^>]* width="(\d+)"', html))
    assert narrow < 375 < wide
    assert "<script" not in html


def test_text_in_a_chart_stays_text():
    html = embed(chart("<b>1.2345</b>"), '"><i>')
    assert "&lt;b&gt;1.2345&lt;/b&gt;" in html
    assert "<b>" not in html
    assert "<i>" not in html


def test_charts_on_one_page_share_no_ids():
    ids = re.findall(r' id="([^"]+)"', embed(chart(), "one") + embed(chart(), "two"))
    assert len(ids) == len(set(ids)) > 0


def test_a_styled_chart_saves_as_png_and_svg(tmp_path):
    chart().save(tmp_path / "chart.png")
    chart().save(tmp_path / "chart.svg")
    assert (tmp_path / "chart.png").read_bytes().startswith(b"\x89PNG")
    assert "Sales" in (tmp_path / "chart.svg").read_text()
