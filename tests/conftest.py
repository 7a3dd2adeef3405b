"""Makes Hypothesis draw the same cases on every run."""

from hypothesis import settings
from hypothesis.internal.conjecture import providers

settings.register_profile("stable", deadline=None, derandomize=True, database=None)
settings.load_profile("stable")

# Hypothesis mixes in the literals of every imported module of the checkout, so an edit anywhere
# would change the cases. No setting turns that off, which is why its version is pinned.
assert callable(providers._get_local_constants)
providers._get_local_constants = providers.Constants
