"""The examples in docstrings, the README and the manual run, and print what they show."""

import doctest
import importlib
import pkgutil
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

import labelwise

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_docstring_examples_hold():
    names = [module.name for module in pkgutil.walk_packages(labelwise.__path__, "labelwise.")]
    results = [doctest.testmod(importlib.import_module(name)) for name in names if "__main__" not in name]
    assert sum(result.attempted for result in results) > 0
    assert sum(result.failed for result in results) == 0


FIGURE = r"\d+\.\d+"


def is_printed(line, output):
    """Whether the output has this line, with figures that are close. Their last digits differ between processors."""
    line = " ".join(line.split())
    shown = [pytest.approx(float(figure), rel=0.03, abs=0.002) for figure in re.findall(FIGURE, line)]
    pattern = f"({FIGURE})".join(map(re.escape, re.split(FIGURE, line)))
    return any(list(map(float, match.groups())) == shown for match in re.finditer(pattern, " ".join(output.split())))


def test_a_figure_in_the_manual_must_be_close_to_the_one_printed():
    assert is_printed("loss  0.1454 of 2", "a loss 0.9 of 2\nthe loss 0.1461 of 2")
    assert not is_printed("loss 0.1454", "loss 0.1654")
    assert not is_printed("loss 0.1454", "gain 0.1454")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page_examples_hold(page, cli, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text(), {}
    for language, block in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if language == "pycon":
            example = doctest.DocTestParser().get_doctest(block, names, page.name, None, 0)
            assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example, clear_globs=False).failed == 0
            names = example.globs
        for command, shown in re.findall(r"^\$ labelwise (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
            printed = cli(*shlex.split(command)).stdout
            assert [line for line in shown.splitlines() if line != "..." and not is_printed(line, printed)] == []
    links = re.findall(r"\]\((?!http)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_sample_is_what_its_script_writes(tmp_path):
    runpy.run_path(ROOT / "examples" / "make_tickets.py")["write"](tmp_path)
    for made in tmp_path.iterdir():
        assert made.read_text() == (ROOT / "examples" / made.name).read_text()
