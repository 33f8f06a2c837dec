"""Checks that relative links lead to a file, and anchors to a heading: links_test.py PAGE..."""

import re
import sys
from pathlib import Path

import markdown

LINK = re.compile(r"\]\((?![a-z]+:)([^)#]*)(?:#([^)]*))?\)")


def anchors(page):
    """As GitHub makes them from headings."""
    text = markdown.CODE.sub(lambda code: code["inline"] or "", page.read_text())
    for heading in re.findall(r"^#+ (.*)", text, re.M):
        shown = re.sub(r"\]\([^)]*\)", "", heading)
        yield re.sub(r"[^\w -]", "", shown).lower().replace(" ", "-")


def broken_links(page):
    prose = markdown.CODE.sub("", page.read_text())
    for name, anchor in LINK.findall(prose):
        target = page.parent / name if name else page
        if not target.exists():
            yield f"{page.name}: there is no {name}"
        elif anchor and anchor not in anchors(target):
            yield f"{page.name}: {target.name} has no heading for #{anchor}"


if __name__ == "__main__":
    broken = [link for page in sys.argv[1:] for link in broken_links(Path(page))]
    sys.exit("\n".join(broken) or None)
