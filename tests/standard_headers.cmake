# Reading these takes half the time of a lightly optimised build of the core.
target_precompile_headers(
  locbayes PRIVATE <algorithm> <cmath> <functional> <memory> <numeric> <optional> <sstream> <variant> <vector>)
