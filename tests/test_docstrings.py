"""Every public name has a docstring with its parameters, its result and an example that runs."""

import doctest
import importlib
import inspect
import pkgutil
import pydoc
import re
import shutil
from enum import Enum
from functools import cached_property

import numpy as np
import pytest

import aplens
import aplens_dashboard
import aplens_samples
from aplens_dashboard import figures

PUBLIC = {
    f"{package.__name__.rpartition('.')[2]}.{name}": getattr(package, name)
    for package in (aplens, figures)
    for name in package.__all__
    if not inspect.ismodule(getattr(package, name))
}
CALLABLES = {name: value for name, value in PUBLIC.items() if callable(value)}


def modules_with_examples(package):
    """Only these are imported, since importing the app's script or `__main__` would run it."""
    yield package
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        if ">>>" in module.module_finder.find_spec(module.name).loader.get_source(module.name):
            yield importlib.import_module(module.name)


EXAMPLES = [
    test
    for package in (aplens, aplens_dashboard)
    for module in modules_with_examples(package)
    for test in doctest.DocTestFinder().find(module)
    if test.examples
]


def members(cls):
    """The public methods and properties, with those inherited from the package's own classes."""
    for base in reversed(cls.__mro__):
        if base.__module__.startswith("aplens"):
            for name, member in vars(base).items():
                kinds = property | cached_property | classmethod | staticmethod
                if not name.startswith("_") and (inspect.isfunction(member) or isinstance(member, kinds)):
                    yield name, getattr(cls, name)


MEMBERS = {
    f"{owner}.{name}": member
    for owner, cls in CALLABLES.items()
    if inspect.isclass(cls)
    for name, member in members(cls)
}


def section(value, title):
    text = inspect.cleandoc(value.__doc__ or "")
    return "".join(re.findall(rf"^{title}:\n((?: {{4}}.*\n?)+)", text, re.MULTILINE))


def described(value):
    return set(re.findall(r"^ {4}\**(\w+): ", section(value, "(?:Args|Attributes)"), re.MULTILINE))


def parameters(value):
    if inspect.isclass(value) and issubclass(value, Enum):
        return set(value.__members__)
    if inspect.isclass(value) and issubclass(value, Exception):
        return set()
    return set(inspect.signature(value).parameters) - {"self"}


def returns_something(function):
    return inspect.signature(function).return_annotation not in (None, "None")


@pytest.fixture(scope="module")
def other():
    return aplens.load(aplens_samples.SCENES_TRUTH, aplens_samples.DETECTOR_B)


@pytest.mark.parametrize("test", EXAMPLES, ids=lambda test: test.name)
def test_the_example_prints_what_it_shows(test, scenes, other, tmp_path, monkeypatch):
    shutil.copytree(aplens_samples.FOLDER, tmp_path / "samples")
    monkeypatch.chdir(tmp_path / "samples" / "scenes")
    test.globs = {"aplens": aplens, "figures": figures, "np": np, "data": scenes, "other": other}
    report = []
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE)
    assert not runner.run(test, out=report.append).failed, "".join(report)


@pytest.mark.parametrize("name", CALLABLES)
def test_a_function_or_class_has_its_parameters_its_result_and_an_example(name):
    value = CALLABLES[name]
    assert ">>>" in section(value, "Example")
    assert f"{value.__module__}.{value.__name__}" in [test.name for test in EXAMPLES]
    if inspect.isclass(value):
        assert parameters(value) <= described(value)
    else:
        assert parameters(value) == described(value)
        assert section(value, "Returns") or not returns_something(value)


@pytest.mark.parametrize("name", MEMBERS)
def test_a_method_or_property_has_a_docstring(name):
    member = MEMBERS[name]
    assert member.__doc__
    if callable(member) and parameters(member):
        assert parameters(member) == described(member)
        assert section(member, "Returns") or not returns_something(member)


@pytest.mark.parametrize("name", sorted(PUBLIC.keys() - CALLABLES.keys()))
def test_a_constant_is_described_by_the_package(name):
    assert name.removeprefix("aplens.") in described(aplens)
    assert name in section(aplens, "Example")


def test_help_shows_a_figures_signature_and_docstring():
    shown = pydoc.plain(pydoc.render_doc(figures.pr_curve))
    assert re.search(r"pr_curve\(\s*curve: .*\) -> plotly\S*Figure", shown, re.DOTALL)
    assert "layers: integration rules" in shown
