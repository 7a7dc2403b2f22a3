"""The page of a study with 100 trials and with 10,000. A trial is told before each view, so no drawing is reused."""

import re
import statistics
import tempfile
import time

from benchmarks.service.shared import SPACE, objective, print_table
from likelier import Study
from likelier.bo.keeper import Edit
from tests.service.serving import Server

SIZES = 100, 10_000
VIEWS = 25
WHOLE_VIEWS = 3  # of those, with the charts


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Server(f"{folder}/store.db") as server, server.client() as browser:
        studies = {size: Study(SPACE, str(size), store=server.store, sampler="random", seed=0) for size in SIZES}
        for size, study in studies.items():
            for _ in range(size // 100):
                asked = study.ask_batch(100)
                study._keeper.edit([Edit("tell", t.number, None, {"value": objective(t.params)}) for t in asked])

        def view(size: int, query: str, with_charts: bool) -> tuple[float, int]:
            studies[size].tell(trial := studies[size].ask(), objective(trial.params))
            started = time.perf_counter()
            parts = [page := browser.get(f"/studies/{size}{query}").raise_for_status().text]
            wide, _, narrow = page.partition("<div data-narrow>")
            for column, text in (("false", wide), ("true", narrow)) if with_charts else ():
                for chart in re.findall(r'data-chart="([^"]+)"', text):
                    parts.append(browser.get(chart, params={"narrow": column}).raise_for_status().text)
            return 1000 * (time.perf_counter() - started), len("".join(parts).encode())

        rows = []
        for name, query, views in [
            ("the page", "", VIEWS),
            ("the page, sorted by value", "?sort=v0", VIEWS),
            ("the page and all its charts", "", WHOLE_VIEWS),
        ]:
            turns = [[view(size, query, views == WHOLE_VIEWS) for size in SIZES] for _ in range(1 + views)][1:]
            small, large = (statistics.median(turn[place][0] for turn in turns) for place in range(2))
            rows.append(
                (name, f"{small:,.1f}", f"{large:,.1f}", f"{large / small:.2f}×", f"{turns[-1][1][1] / 1e6:.2f}")
            )
    print_table(("", "100 trials, ms", "10,000 trials, ms", "ratio", "MB at 10,000"), rows)


if __name__ == "__main__":
    main()
