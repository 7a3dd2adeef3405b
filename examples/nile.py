"""Smooth the yearly flow of the Nile at Aswan (Cobb, 1978; public domain), and save nile.png."""

from pathlib import Path

import numpy as np
from matplotlib import pyplot

import locbayes as lb

data = Path(__file__).parent / "data" / "nile.csv"
year, flow = np.loadtxt(data, delimiter=",", skiprows=1, unpack=True)

fit = lb.regress(year, flow)
print(fit)
print(fit.jumps())
for when in (1880, 1920, 1960):
    low, high = fit.interval(when)
    print(f"Level in {when}: {fit.predict(when):.0f}, with 95% interval {low:.0f} to {high:.0f}")

ax = fit.plot()
ax.set(xlabel="year", ylabel="flow (10⁸ m³)", title="The Nile at Aswan")
ax.legend()
pyplot.savefig("nile.png", dpi=110)
print("Saved nile.png")
