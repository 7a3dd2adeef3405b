// Window, Minimax and Lepski in several dimensions.
#include "methods/curve.hpp"

namespace locbayes {
namespace {

[[noreturn]] void refuse_surface() { refuse("this method takes x of one dimension"); }

}  // namespace

std::unique_ptr<Curve> fit_surface(const Window& /*method*/, const Sample& /*sample*/, Law& /*law*/,
                                   int /*threads*/) {
  refuse_surface();
}

std::unique_ptr<Curve> fit_surface(const Minimax& /*method*/, const Sample& /*sample*/,
                                   Law& /*law*/, int /*threads*/) {
  refuse_surface();
}

std::unique_ptr<Curve> fit_surface(const Lepski& /*method*/, const Sample& /*sample*/, Law& /*law*/,
                                   int /*threads*/) {
  refuse_surface();
}

}  // namespace locbayes
