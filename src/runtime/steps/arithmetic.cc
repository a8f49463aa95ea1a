#include "runtime/steps/arithmetic.h"

namespace netfold::runtime {

Arithmetic Arithmetic::onFloats(const Filter& filter) {
  Arithmetic arithmetic;
  arithmetic.clamp_ = filter.clamp;
  arithmetic.bias_ = filter.bias;
  arithmetic.bias_.resize(filter.outputs() + kernels::kPanel);
  return arithmetic;
}

std::optional<Arithmetic> Arithmetic::of(const Node& node, const Filter& filter) {
  Arithmetic arithmetic = onFloats(filter);
  arithmetic.isInteger_ = !isFloatFilter(node);
  arithmetic.input_ = byteCodingOf(node.type(0));
  if (std::optional<Requantization> requantization = Requantization::of(node, filter)) {
    arithmetic.output_ = requantization->output;
    arithmetic.scales_ = std::move(requantization->scales);
    arithmetic.bias_ = std::move(requantization->bias);
  } else if (arithmetic.isInteger_) {
    const std::optional<ByteWeights> weights = ByteWeights::of(filter);
    if (!weights || node.resultType() != DType::Float32 || (!arithmetic.input_ && !mayQuantizeInput(node)))
      return std::nullopt;
    for (const float scale : weights->scales()) {
      arithmetic.scales_.push_back(arithmetic.input_ ? scale * arithmetic.input_->scale : scale);
    }
  }
  arithmetic.bias_.resize(filter.outputs() + kernels::kPanel);
  arithmetic.scales_.resize(filter.outputs() + kernels::kPanel);
  return arithmetic;
}

kernels::Destination Arithmetic::destination(void* data, size_t stride, size_t channel) const {
  return {.data = data,
          .stride = stride,
          .bias = &bias_[channel],
          .scales = isInteger_ ? &scales_[channel] : nullptr,
          .clamp = clamp_,
          .coding = output_};
}

}  // namespace netfold::runtime
