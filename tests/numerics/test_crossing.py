"""The search for where a rising function reaches a target."""

import numpy as np
import pytest

from derive.numerics.crossing import crossing

pytestmark = pytest.mark.filterwarnings("error")

ROOTS = np.array([-1e200, -3.7, -1e-120, 1e-9, 0.3, 1.0, 12345.678, 1e250])


def test_roots_at_any_scale():
    targets = np.arcsinh(ROOTS)
    one_by_one = [crossing(np.arcsinh, target, -np.inf, np.inf)[1] for target in targets]
    for found in (one_by_one, *(crossing(np.arcsinh, np.tile(targets, n), -np.inf, np.inf)[1][:8] for n in (1, 9))):
        assert found == pytest.approx(ROOTS, rel=1e-12, abs=0)


@pytest.mark.parametrize("count", [1, 50])
def test_a_jump_is_bracketed_and_a_flat_is_entered_at_its_start(count):
    below, above = crossing(np.floor, np.tile([2.5, 3.0], count), 0, 10, slack=-1)
    assert (below < 3).all() and (above >= 3).all() and (above - below < 1e-14).all()


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("count", [0, 1, 50])
def test_targets_outside_the_range(whole, count):
    targets = [-np.inf, -1, 4, 16, 17, np.inf]
    if count:
        found = crossing(np.square, np.tile(targets, count), 1, 4, whole)[1][:6]
    else:
        found = [crossing(np.square, target, 1, 4, whole)[1] for target in targets]
    assert found == pytest.approx([1, 1, 2, 4, np.inf, np.inf])


@pytest.mark.parametrize("top", [1e3, 1e12])
def test_whole_numbers(top):
    targets = np.random.default_rng(0).uniform(1, top, 100)
    for scale in (1.0, np.ones(100)):
        below, above = crossing(lambda k, scale=scale: scale * k, targets, 0, np.inf, whole=True)
        assert (above == np.ceil(targets)).all() and (below == above - 1).all()
    assert crossing(lambda k: k, -top - 0.5, -np.inf, np.inf, whole=True) == (-top - 1, -top)
