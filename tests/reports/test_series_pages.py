import html

import numpy as np
import pandas as pd
import pytest

from likelier import Impact, backtest, causal_impact, forecast, power
from likelier.bsts import Level, Model, Regression, sampling
from likelier.reports.pages import report_html
from likelier.reports.series_charts import data_chart
from likelier.reports.theme import embed

RESPONSE, CONTROL = "<b>a.b[0]</b> & 'é'", '</svg><img src=x onerror="document.title=1">'
PLAIN = Model([Level(), Regression()], scale="linear")
QUICK = {"model": PLAIN, "draws": 100}


def markets(rows=80, frequency="D"):
    rng = np.random.default_rng(0)
    values = 100 + rng.normal(0, 3, (rows, 1)) + rng.normal(size=(rows, 4))
    return pd.DataFrame(values, pd.date_range("2010-01-04", periods=rows, freq=frequency), [RESPONSE, CONTROL, "y", 3])


@pytest.fixture(scope="module")
def impact():
    data = markets()
    data.iloc[65:, :2] += 12
    data.iloc[[20, 70], 0] = np.nan
    return causal_impact(data, RESPONSE, data.index[65], **QUICK)


@pytest.fixture(scope="module")
def report(impact, tmp_path_factory):
    return impact.report(tmp_path_factory.mktemp("report") / "new folder" / "impact.html")


def test_a_report_draws_offline_on_a_desk_a_phone_and_paper(impact, report, browser):
    with browser.new_page(offline=True) as page:
        complaints, requests = [], []
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.on("request", lambda request: requests.append(request.url))
        page.goto(report.as_uri())
        for width, media in (1100, "screen"), (360, "screen"), (700, "print"):
            page.set_viewport_size({"width": width, "height": 800})
            page.emulate_media(media=media)
            drawings = page.locator(".chart svg:visible").all()
            assert len(drawings) == page.locator(".chart").count() == 4
            for drawing in drawings:
                assert 250 < drawing.bounding_box()["width"] <= width
                assert drawing.locator(".role-mark").first.bounding_box()["width"] > 0
            assert RESPONSE in drawings[0].text_content()
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.inner_text("h1") == RESPONSE
        assert page.inner_text(".answer") == impact.headline
        assert CONTROL in page.inner_text(".warnings")
        assert page.locator("img, script").count() == 0
        assert (complaints, requests) == ([], [report.as_uri()])


def test_a_report_names_a_moved_control_beside_the_answer(impact, report):
    text = html.unescape(report.read_text(encoding="utf-8"))
    opening = text[: text.index("What happened")]
    assert f"moved with the intervention: {CONTROL}" in opening
    assert all(warning in opening for warning in impact.warnings)
    assert all(assumption in text for assumption in impact.assumptions)
    assert report.stat().st_size < 400_000


def test_a_saved_analysis_is_reported_again_with_its_evidence(impact, report, tmp_path, monkeypatch):
    impact.save("launch", tmp_path / "store.db")
    monkeypatch.delattr(sampling.Sampler, "sample")
    again = report_html(Impact.open("launch", tmp_path / "store.db"))
    assert impact.placebos().headline in again
    assert len(again) == len(report.read_text(encoding="utf-8"))


def test_the_shortest_history_and_several_markets_have_a_report():
    impact = causal_impact(markets(10).reset_index(drop=True) - 100, ["y", 3], 9, controls=[], **QUICK)
    page = report_html(impact)
    assert "One by one" in page
    assert "Not checked" in page
    assert ("No clear effect" in page[: page.index("What happened")]) == (not impact.significant)


def test_a_forecast_has_a_report():
    result = forecast(markets(), RESPONSE, 7, **QUICK)
    page = html.unescape(report_html(result))
    assert result.headline in page
    assert "2010-03-31" in page


def test_results_show_in_a_notebook(impact):
    data = markets(30)
    plans = power(data, "y", [2, 4], model=PLAIN), power(data, markets=[RESPONSE, 3], durations=14, model=PLAIN)
    for result in impact, impact.placebos(), backtest(data, RESPONSE, 1, origins=3, **QUICK), *plans:
        cell = result._repr_html_()
        assert result.headline in html.unescape(cell)
        assert "<svg" in cell
        assert RESPONSE not in cell


def test_charts_of_100_000_rows_stay_small():
    data = markets(100_000, "h")[[RESPONSE]]
    impact = causal_impact(data, RESPONSE, data.index[99_000], model=Model([], scale="linear"), draws=40, chains=1)
    assert len(embed(impact.plot(), "") + embed(data_chart(data), "")) < 400_000
