"""The manual's examples run as written. `console` blocks need something of the reader's own, and are left out."""

import re
import shutil
import sys
from pathlib import Path

import pytest

from tests.support import run_in

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
SERVED = ROOT / "docs" / "service.md"  # its loop runs in the service's tests


def examples():
    for page in PAGES:
        for language, runner in (("python", sys.executable), ("sh", "sh")):
            blocks = re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.S)
            if blocks and page != SERVED:
                yield pytest.param(runner, "\n".join(blocks), id=f"{page.name} {language}")


@pytest.mark.parametrize(("runner", "code"), list(examples()))
def test_a_pages_examples_run(tmp_path, runner, code):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / "page").write_text(f"set -e\n{code}" if runner == "sh" else code, "utf-8")
    run_in(tmp_path, runner, "page")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
