#include "posterior/scouted.hpp"

#include <utility>

namespace locbayes {
namespace {

class Scouted : public Posterior {
 public:
  Scouted(std::unique_ptr<Posterior> fine, std::unique_ptr<Posterior> scout, double error)
      : fine_(std::move(fine)), scout_(std::move(scout)), error_(error) {}

  Summary fit(const Neighbourhood& window) override {
    const Summary summary = fine_->fit(window);
    note_size(*fine_, window);
    return summary;
  }
  double quantile(double probability) override { return fine_->quantile(probability); }
  double coefficient(int p) override { return fine_->coefficient(p); }
  Index count(const Neighbourhood& window) const override { return fine_->count(window); }

  Support support(const Neighbourhood& window) override { return fine_->support(window); }
  bool fits_are_dear() const override { return true; }
  bool is_empty(const Neighbourhood& window) override { return fine_->is_empty(window); }
  bool surely_agrees(const Neighbourhood& window, double wider, double sds) override {
    return fine_->surely_agrees(window, wider, sds);
  }

  bool lies_outside(const Neighbourhood& window, const Range& range) override {
    return quicker().lies_outside(window, range);
  }
  std::optional<Sketch> glimpse() override { return quicker().glimpse(); }

  std::optional<Sketch> sketch(const Neighbourhood& window) override {
    if (!wide_) {
      const std::optional<Sketch> sketch = fine_->sketch(window);
      note_size(*fine_, window);
      return sketch;
    }
    const std::optional<Sketch> found = scout_->sketch(window);
    Sketch sketch = found ? *found : Sketch::exact(scout_->fit(window));
    note_size(*scout_, window);
    sketch.error += error_ * sketch.summary.sd;
    sketch.least_sd *= 0.95;
    sketch.most_sd *= 1.05;
    return sketch;
  }

 private:
  Posterior& quicker() { return wide_ ? *scout_ : *fine_; }
  // A window of few rows costs the scout as much as a fit.
  void note_size(const Posterior& posterior, const Neighbourhood& window) {
    wide_ = posterior.count(window) > 256;
  }

  std::unique_ptr<Posterior> fine_, scout_;
  double error_;
  // Of the last window, which the next one is likely to resemble.
  bool wide_ = true;
};

}  // namespace

std::unique_ptr<Posterior> scouted(std::unique_ptr<Posterior> fine,
                                   std::unique_ptr<Posterior> scout, double error) {
  return std::make_unique<Scouted>(std::move(fine), std::move(scout), error);
}

}  // namespace locbayes
