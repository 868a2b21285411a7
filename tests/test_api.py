"""The public API documents itself, and its examples run."""

import doctest
import inspect

import pytest

import featbench
from featbench import generators

PUBLIC = [getattr(featbench, name) for name in featbench.__all__]
PUBLIC += [generators.Feature, generators.uniform]


@pytest.mark.parametrize("public", PUBLIC, ids=lambda public: public.__name__)
def test_each_example_runs(public):
    runner = doctest.DocTestRunner()
    for test in doctest.DocTestFinder().find(public):
        runner.run(test)
    assert (runner.tries > 0, runner.failures) == (True, 0)


@pytest.mark.parametrize(
    "function", list(filter(inspect.isfunction, PUBLIC)), ids=lambda function: function.__name__
)
def test_each_parameter_is_named_and_described(function):
    described = function.__doc__.partition("Parameters")[2].partition("Returns\n")[0]
    for parameter in inspect.signature(function).parameters.values():
        assert parameter.kind is not parameter.VAR_KEYWORD
        assert parameter.name in described
    assert "Returns\n" in function.__doc__
