"""Three published interventions, analysed with the defaults."""

import argparse
from pathlib import Path

from likelier import causal_impact, read_series

STUDIES = [
    ("seatbelts", "front", "1983-02", ["rear", "kms", "PetrolPrice"]),
    ("seatbelts", "drivers", "1983-02", ["rear", "kms", "PetrolPrice"]),
    ("seatbelts", "rear", "1983-02", ["kms", "PetrolPrice"]),
    ("prop99", "California", "1989", None),
    ("german_reunification", "West_Germany", "1990", None),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder with studies/*.csv")
    folder = parser.parse_args().data / "studies"
    print("| series | relative effect | effect a period | in the last period | false alarms | rank | moved controls |")
    print("|---|---|---|---|---|---|---|")
    for file, response, start, controls in STUDIES:
        impact = causal_impact(read_series(folder / f"{file}.csv"), response, start, controls=controls)
        relative, average, placebos = impact.relative_effect, impact.average_effect, impact.placebos()
        total, moved = len(placebos.table), placebos.moved
        cells = [
            response,
            f"{relative.value:+.1%} ({relative.lower:+.1%} to {relative.upper:+.1%})" if relative else "none",
            f"{average.value:+,.1f} ({average.lower:+,.1f} to {average.upper:+,.1f})",
            f"{impact.series['effect'].iloc[-1]:+,.1f}",
            f"{placebos.false_alarms} of {total}",
            f"{placebos.rank} of {total + 1}",
            f"{', '.join(moved.moved)}; without, {moved.without}" if moved.moved else "none",
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
