"""The manual's links, and the source's references to it, lead somewhere."""

import re
from pathlib import Path

from tests.programs import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
SOURCE_FOLDERS = ("include", "dags", "plugins", "benchmarks", "docker")
SOURCE_FILES = ("nightbench.toml", "docker-compose.yaml", "Dockerfile", "pyproject.toml", "run")


def prose(page: Path) -> str:
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page: Path) -> set[str]:
    """Those of its headings, as GitHub makes them."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def exists(link: str, page: Path) -> bool:
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def test_every_relative_link_and_anchor_exists():
    links = [(link, page) for page in PAGES for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page))]
    assert links
    assert [(link, page.name) for link, page in links if not exists(link, page)] == []


def test_every_page_that_the_source_names_exists():
    files = [ROOT / name for name in SOURCE_FILES]
    files += [file for folder in SOURCE_FOLDERS for file in (ROOT / folder).rglob("*") if file.is_file()]
    texts = {file: file.read_text(errors="replace") for file in files if file.suffix != ".pyc"}
    named = [(link, file) for file, text in texts.items() for link in re.findall(r"docs/[\w/-]+\.md(?:#[\w-]+)?", text)]
    assert named
    assert [(link, file.name) for link, file in named if not exists(link, ROOT / "README.md")] == []
