"""Data that NumPy would quietly turn into other data is refused, by every function that takes it."""

import inspect

import numpy as np
import pytest
from derive.generated import energy_detector, learning_densities, polynomial_fit, scalar_gaussian, three_levels

import derive

ENERGY = {"n": 4, "sigma": 1, "sigma_s": 1}
MISREAD = [
    (np.full(4, 1j), TypeError, "real"),
    (np.array([np.complex128(1j)] * 4, object), TypeError, "real"),
    (np.ma.array([1.0, 2, 3, 9999], mask=[0, 0, 0, 1]), ValueError, "mask"),
    ([np.ma.array([1.0, 2, 3, 9999], mask=[0, 0, 0, 1])], ValueError, "mask"),
]


@pytest.mark.parametrize("module", [energy_detector, scalar_gaussian, three_levels, learning_densities, polynomial_fit])
@pytest.mark.parametrize(("data", "error", "cause"), MISREAD)
def test_no_function_misreads_its_data(module, data, error, cause):
    model = derive.load(module.__name__.rpartition(".")[2]).values | {"n": 4}
    functions = [getattr(module, name) for name in module.__all__ if callable(getattr(module, name))]
    takers = [function for function in functions if "x" in inspect.signature(function).parameters]
    assert takers
    for function in takers:
        arguments = {name: float(model.get(name, 1)) for name in inspect.signature(function).parameters}
        with pytest.raises(error, match=cause):
            function(**arguments | {"x": data})


def test_a_masked_parameter_is_refused():
    with pytest.raises(ValueError, match="mask"):
        scalar_gaussian.pd(1.0, A=np.ma.array([1.0, 5], mask=[0, 1]), sigma=1)


def test_an_array_with_nothing_masked_is_data():
    assert energy_detector.statistic(np.ma.array([1.0, 2, 3, 4], mask=False), **ENERGY) == 30
