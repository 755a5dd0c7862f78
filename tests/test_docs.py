"""The examples in docstrings, the README and the manual run, and print what they show."""

import doctest
import importlib
import inspect
import pkgutil
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

import labelwise

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())


def test_docstring_examples_hold():
    names = [module.name for module in pkgutil.walk_packages(labelwise.__path__, "labelwise.")]
    results = [doctest.testmod(importlib.import_module(name)) for name in names if "__main__" not in name]
    assert sum(result.attempted for result in results) > 0
    assert sum(result.failed for result in results) == 0


def public_names(module):
    """The functions and classes in a module's `__all__` and in its submodules', but for exceptions."""
    for name in module.__all__:
        member = getattr(module, name)
        if inspect.ismodule(member):
            yield from public_names(member)
        elif not (inspect.isclass(member) and issubclass(member, Exception)):
            yield f"{module.__name__}:{name}"


@pytest.mark.parametrize("name", list(public_names(labelwise)))
def test_a_public_name_describes_each_parameter_and_has_an_example(name):
    member = pkgutil.resolve_name(name)
    docstring = inspect.cleandoc(member.__doc__)
    _, *titles_and_bodies = re.split(r"^(\w+)\n-+\n", docstring, flags=re.MULTILINE)
    sections = dict(zip(titles_and_bodies[::2], titles_and_bodies[1::2], strict=True))
    entries = re.findall(r"^\S[^:\n]*", sections.get("Parameters", ""), re.MULTILINE)
    assert set(re.findall(r"\w+", " ".join(entries))) == set(inspect.signature(member).parameters)
    assert ">>>" in sections["Examples"]


FIGURE = r"\d+\.\d+"


def is_printed(line, output):
    """Whether the output has this line, with figures that are close. Their last digits differ between processors."""
    line = " ".join(line.split())
    shown = [pytest.approx(float(figure), rel=0.03, abs=0.002) for figure in re.findall(FIGURE, line)]
    pattern = f"({FIGURE})".join(map(re.escape, re.split(FIGURE, line)))
    return any(list(map(float, match.groups())) == shown for match in re.finditer(pattern, " ".join(output.split())))


class CloseFigures(doctest.OutputChecker):
    def check_output(self, want, got, optionflags):
        same_words = re.split(FIGURE, want) == re.split(FIGURE, got)
        return super().check_output(want, got, optionflags) or (same_words and is_printed(want, got))


def test_a_figure_in_the_manual_must_be_close_to_the_one_printed():
    assert is_printed("loss  0.1454 of 2", "a loss 0.9 of 2\nthe loss 0.1461 of 2")
    assert not is_printed("loss 0.1454", "loss 0.1654")
    assert not is_printed("loss 0.1454", "gain 0.1454")
    assert CloseFigures().check_output("(300, 0.145)\n", "(300, 0.146)\n", 0)
    assert not CloseFigures().check_output("(300, 0.145)\n", "(300, 0.165)\n", 0)
    assert not CloseFigures().check_output("0.145\n", "[0.145, 2]\n", 0)


def run_python(block, names, page):
    """Run a block with the names that the page's earlier blocks defined, and return the names after it."""
    example = doctest.DocTestParser().get_doctest(block, names, page.name, None, 0)
    runner = doctest.DocTestRunner(CloseFigures(), optionflags=doctest.ELLIPSIS)
    assert runner.run(example, clear_globs=False).failed == 0
    return example.globs


def run_commands(block, cli):
    for command, shown in re.findall(r"^\$ labelwise (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
        arguments = shlex.split(command)
        printed = cli.error(*arguments) if shown.startswith("Error:") else cli(*arguments).stdout
        assert [line for line in shown.splitlines() if line != "..." and not is_printed(line, printed)] == [], printed


@each_page
def test_page_examples_hold(page, cli, tmp_path, monkeypatch, request):
    if "<!-- needs the public data sets -->" in page.read_text():
        request.getfixturevalue("real_data")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, block in re.findall(r"```(pycon|console)\n(.*?)```", page.read_text(), re.DOTALL):
        if language == "pycon":
            names = run_python(block, names, page)
        else:
            run_commands(block, cli)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@each_page
def test_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


@each_page
def test_the_python_files_that_a_page_names_exist(page):
    for path in re.findall(r"`([\w/]+/\w+\.py)`", page.read_text()):
        assert any((folder / path).exists() for folder in (ROOT, ROOT / "tests", ROOT / "src" / "labelwise")), path


def test_the_sample_is_what_its_script_writes(tmp_path):
    runpy.run_path(ROOT / "examples" / "make_tickets.py")["write"](tmp_path)
    for made in tmp_path.iterdir():
        assert made.read_text() == (ROOT / "examples" / made.name).read_text()
