#include "measure/divergence.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "measure/runner.h"
#include "runtime/kernels/rows.h"

namespace netfold {
namespace {

/// The softmax of a row of logits.
class Distribution {
 public:
  explicit Distribution(size_t size) : probabilities_(size + Buffer::kPadding) {}

  void set(std::span<const float> logits) {
    // Kernels read past the end of their input, which the last row of a tensor may not allow.
    std::ranges::copy(logits, probabilities_.begin());
    kernels::softmax(probabilities_.data(), 1, nullptr, probabilities_.data(), logits.size());
    top = static_cast<size_t>(std::ranges::max_element(logits) - logits.begin());
    logOfSum = logits[top] - std::log(static_cast<double>(probabilities_[top]));
  }
  float operator[](size_t token) const { return probabilities_[token]; }

  size_t top = 0;
  /// A token's log probability is its logit less this.
  double logOfSum = 0;

 private:
  Floats probabilities_;
};

}  // namespace

void DivergenceMeter::add(const TensorView& expected, const TensorView& actual) {
  invariant(expected.shape == actual.shape, "both models give logits of one shape");
  if (expected.count() == 0) return;
  Floats expectedStorage;
  Floats actualStorage;
  const std::span<const float> wanted = realsOf(expected, expectedStorage);
  const std::span<const float> given = realsOf(actual, actualStorage);
  const auto tokens = static_cast<size_t>(expected.shape.back());
  Distribution p(tokens);
  Distribution q(tokens);
  for (size_t row = 0; row < wanted.size(); row += tokens) {
    p.set(wanted.subspan(row, tokens));
    if (!std::isfinite(p.logOfSum)) continue;
    q.set(given.subspan(row, tokens));
    const double shift = q.logOfSum - p.logOfSum;
    double nats = 0;
    for (size_t token = 0; token < tokens; ++token) {
      // A token that is masked in both has logits whose difference is NaN.
      if (wanted[row + token] != -INFINITY) nats += p[token] * (wanted[row + token] - given[row + token] + shift);
    }
    nats_ += std::isnan(nats) ? HUGE_VAL : std::max(nats, 0.0);
    agreeing_ += p.top == q.top ? 1 : 0;
    ++positions_;
  }
}

}  // namespace netfold
