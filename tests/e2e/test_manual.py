"""The tutorial's commands run, and the manual's links lead somewhere. test_install.py runs the
README's commands, from the package."""

import re

from harness import ROOT
from manual import type_in

PAGES = [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]


def test_the_tutorial(kerf):
    first, *lines = re.findall(r"^    \$ (.*)", (ROOT / "docs/tutorial.md").read_text(),
                               re.MULTILINE)
    type_in(kerf, first)
    said = "".join(result.stdout + result.stderr for line in lines
                   for result in [type_in(kerf, line, kerf.cwd / first.split()[-1],
                                          KERF=str(ROOT))])

    assert "stbir__resample_horizontal_downsample as it is now is verified" in said
    assert "stored 1 profile" in said


def list_anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_has_its_target_and_every_page_a_link():
    broken, linked = [], set()
    for page in PAGES:
        for path, anchor in re.findall(r"\]\(((?!https?:)[^)#\s]*)(?:#([^)]*))?\)",
                                       page.read_text()):
            target = (page.parent / path).resolve() if path else page
            linked.add(target)
            if not target.exists() or (anchor and anchor not in list_anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")

    assert broken == []
    assert set(PAGES[1:]) - linked == set()
