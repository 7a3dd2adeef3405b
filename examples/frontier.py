"""Recover a production frontier and each firm's efficiency, and save frontier.png.

A firm's log output is the frontier less its inefficiency. Output is measured with a small error,
and three firms misreport it. The data are simulated.
"""

import numpy as np
from matplotlib import pyplot

import locbayes as lb

rng = np.random.default_rng(0)
staff = rng.uniform(5, 200, 800)
frontier = np.log(40 * staff**0.8 / (1 + staff / 250))
log_output = frontier - rng.exponential(0.4, staff.size) + rng.normal(0, 0.02, staff.size)
log_output[:3] = frontier[:3] + 0.7

fit = lb.regress(staff, log_output, noise=lb.noise.Exponential(side="below"))
print(fit)
print("Firms far beyond the frontier:", fit.findings.outliers.tolist())
print(f"Median efficiency: {np.median(np.exp(log_output - fit.estimate)):.0%}")

ax = fit.plot()
ax.plot(np.sort(staff), frontier[np.argsort(staff)], "k", lw=0.7, label="truth")
ax.set(xlabel="staff", ylabel="log output", title="A production frontier")
ax.legend(loc="lower right")
pyplot.savefig("frontier.png", dpi=90)
