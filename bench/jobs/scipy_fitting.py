"""SciPy: a stiff 12-species reaction by Radau's method, and 15 bounded curve fits."""

import numpy as np
from scipy.integrate import solve_ivp
from scipy.optimize import least_squares

rng = np.random.default_rng(0)
rates = rng.random((12, 12)) * np.logspace(-1, 3, 12)
rates -= np.diag(rates.sum(axis=0))
times = np.linspace(0, 4, 30)
curves = 2 * np.exp(-0.7 * times) * np.cos(3 * times) + 0.05 * rng.standard_normal((15, 30))


def reaction(_, amounts):
    return rates @ amounts - 5 * amounts**2 + 1


def misfit(p, curve):
    return p[0] * np.exp(-p[1] * times) * np.cos(p[2] * times) - curve


def run():
    solution = solve_ivp(reaction, (0, 10), np.ones(12), "Radau", rtol=1e-8, atol=1e-10)
    fits = [least_squares(misfit, [1, 1, 2.5], bounds=(0, 5), args=[curve]) for curve in curves]
    return solution.y[:, -1].sum() + sum(fit.cost for fit in fits)
