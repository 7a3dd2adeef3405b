import numpy as np
import pytest

import locbayes as lb
from laws import curve, known


@pytest.mark.parametrize(("beta", "degree"), [(0.5, 0), (1, 0), (1.5, 1), (2, 1), (3, 2), (3.2, 3)])
@pytest.mark.parametrize(("law", "gamma"), [("gaussian", 2), ("uniform", 1)])
def test_the_window_balances_bias_and_noise(law, gamma, beta, degree):
    x, y, _ = curve(law, 1000, scattered=False)
    x = 50 * x
    fit = lb.regress(x, y, noise=known(law, 1.5), method=lb.Minimax(beta, lipschitz=0.2))
    h = fit.method.h
    assert fit.method.degree == degree
    assert 0.2 * h**beta == pytest.approx(1.5 * (1000 * h / np.ptp(x)) ** (-1 / gamma))
    same = lb.regress(x, y, noise=known(law, 1.5), method=lb.Window(h, degree))
    np.testing.assert_array_equal(fit.estimate, same.estimate)


def test_a_window_too_narrow_for_its_degree_is_widened():
    x, y, _ = curve("gaussian", 100)
    fit = lb.regress(x, y, method=lb.Minimax(3, 1e15))
    assert (fit.bandwidth > fit.method.h).all()
    assert np.isfinite(fit.estimate).all()
