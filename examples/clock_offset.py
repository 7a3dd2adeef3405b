"""Recover a clock's drifting offset from one-way delays, and save clock_offset.png.

A packet's measured delay is the offset, plus a fixed transit time, plus a wait in queues that is
never negative. So the offset shows in the floor of the delays. The data are simulated.
"""

import numpy as np
from matplotlib import pyplot

import locbayes as lb

rng = np.random.default_rng(0)
minute = np.sort(rng.uniform(0, 60, 4000))
# The clock drifts, wanders with the temperature, and is stepped once.
floor = 20 + 0.1 * minute + 0.8 * np.sin(minute / 6) - 3 * (minute > 38)
delay = floor + rng.exponential(4, minute.size)
delay[rng.choice(minute.size, 6)] = 12  # corrupt timestamps

fit = lb.regress(minute, delay, noise="exponential")
print(fit)
print(fit.jumps())
mean = lb.regress(minute, delay).estimate
for name, estimate in (("floor", fit.estimate), ("mean, less the true wait", mean - 4)):
    print(f"Error of the {name}: {np.sqrt(np.mean((estimate - floor) ** 2)):.3f} ms")

ax = fit.plot()
ax.set(xlabel="minute", ylabel="one-way delay (ms)", ylim=(11, 35), title="A clock's offset")
ax.legend(loc="upper left")
pyplot.savefig("clock_offset.png", dpi=90)
