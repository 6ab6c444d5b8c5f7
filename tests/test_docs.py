"""The manual's examples run, its links lead somewhere, and its reference is current."""

import doctest
import importlib
import re
import shutil
from pathlib import Path

import pytest
from matplotlib import pyplot

import ddcore
from docs.tools import examples, reference, samples

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(examples.DOCS.rglob("*.md"))]
TASKS = sorted((examples.DOCS / "tasks").glob("*.md"))
PACKAGE = Path(ddcore.__file__).parent


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.DOTALL | re.MULTILINE)


def links(page):
    """The file and the anchor of each link within the repository."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    slugs = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
    repeats = [slugs[:index].count(slug) for index, slug in enumerate(slugs)]
    return [f"{slug}-{n}" if n else slug for slug, n in zip(slugs, repeats, strict=True)]


@pytest.fixture(scope="module")
def sample_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    samples.write_samples(folder)
    return folder


@pytest.fixture
def no_display(monkeypatch):
    """`ddcore annotate` draws its window off the screen, and returns at once."""
    pyplot.switch_backend("agg")
    monkeypatch.setattr("ddcore._annotation.window.open_figure", pyplot.figure)
    monkeypatch.setattr(pyplot, "show", lambda block: pyplot.gcf().canvas.draw())
    yield
    pyplot.close("all")


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if examples.blocks(page) and page.parent != reference.FOLDER],
    ids=name_of,
)
def test_the_examples_of_a_page_run(page, sample_files, tmp_path, monkeypatch, no_display):
    monkeypatch.chdir(shutil.copytree(sample_files, tmp_path / "work"))
    examples.run_page(page)


@pytest.mark.parametrize(
    "name",
    [
        ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
        for path in sorted(PACKAGE.rglob("*.py"))
        if ">>>" in path.read_text("utf-8")
    ],
)
def test_the_examples_of_docstrings_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testmod(importlib.import_module(name))
    assert attempted
    assert not failed


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for target, anchor in links(page):
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{target.name}#{anchor}"


def test_every_page_and_picture_is_linked_and_every_task_has_a_picture():
    linked = {target for page in PAGES for target, _ in links(page) if target != page}
    assert {*PAGES[1:], *(examples.DOCS / "pictures").iterdir()} <= linked
    assert set(TASKS) <= {target for target, _ in links(ROOT / "README.md")}
    assert [page.name for page in TASKS if "![" not in prose(page)] == []


def test_the_reference_is_current():
    kept = {page.name: page.read_text("utf-8") for page in reference.FOLDER.iterdir()}
    assert kept == reference.pages(), "run python -m docs.tools.reference"


def test_every_public_name_and_flag_is_documented():
    text = "".join(page.read_text("utf-8") for page in reference.FOLDER.iterdir())
    before = text.split(reference.MISSING)[:-1]
    assert [re.findall(r"[#|] `(.*?)`", each)[-1] for each in before] == []
