// The whole public interface.
#pragma once

#include "locbayes/denoise.hpp"
#include "locbayes/james_stein.hpp"
#include "locbayes/regress.hpp"
#include "locbayes/shrink.hpp"
#include "locbayes/shrink_counts.hpp"
#include "locbayes/shrink_groups.hpp"
#include "locbayes/watch.hpp"
