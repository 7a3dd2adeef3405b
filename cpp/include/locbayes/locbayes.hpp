// The whole public interface.
#pragma once

#include "locbayes/regress.hpp"
