"""Recover a rate from counts that are mostly zero, and save event_rate.png.

A fleet of pumps grows over three years, and its failures are counted daily. A faulty batch of
seals is fitted on day 600, and replaced by degrees. The data are simulated.
"""

import numpy as np
from matplotlib import pyplot

import locbayes as lb

day = np.arange(1095)
thousand_pumps = np.linspace(0.5, 3, day.size)
rate = 0.25 + 1.5 * (day >= 600) * np.exp(-(day - 600) / 120)
failures = np.random.default_rng(0).poisson(thousand_pumps * rate)

fit = lb.regress(day, failures, noise=lb.noise.Poisson(exposure=thousand_pumps))
print(fit)
print(fit.jumps())
low, high = fit.interval(1000)
print(f"Rate on day 1000: {fit.predict(1000):.2f}, with 95% interval {low:.2f} to {high:.2f}")

ax = fit.plot()
ax.plot(day, rate, "k", lw=0.7, label="truth")
ax.set(xlabel="day", ylabel="failures a day in 1,000 pumps", title="An event rate")
ax.legend(loc="upper left")
pyplot.savefig("event_rate.png", dpi=90)
