#include "quant/transform/workload.h"

#include "ops/convolution.h"
#include "quant/transform/weight_shape.h"
#include "runtime/kernels/short_sums.h"

namespace netfold::quant {
namespace {

/// Reading and writing an element takes about as long as this many multiply-adds.
constexpr double kTimePerElement = 8;
// How many times as fast as a plain float product each of these is.
constexpr double kIntegerSpeed = 1.35;
constexpr double kShortSumSpeed = 2.1;
constexpr double kWinogradSpeed = 2.2;
/// On smaller images, Winograd does not make up for its larger weights.
constexpr double kFewestWinogradPositions = 14 * 14 + 1;
constexpr size_t kFewestWinogradChannels = 8;
/// For a dynamic length, width or height. A dynamic batch is taken to be 1.
constexpr double kGuessedSize = 32;

double guessedElementsOf(const Value& value) {
  if (!value.type().dims) return kGuessedSize * kGuessedSize;
  const Dims& dims = *value.type().dims;
  double elements = 1;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    elements *= dims[axis].isStatic() ? static_cast<double>(dims[axis].value()) : axis > 0 ? kGuessedSize : 1;
  }
  return elements;
}

bool suitsWinograd(const Layer& layer, const WeightShape& shape) {
  const Shape& kernel = layer.weights().shape();
  if (!layer.node->is(ops::Conv) || kernel.rank() != 4 || shape.groups > 1) return false;
  const auto& window = layer.node->attrs(ops::Conv).window;
  const auto isPlain = [&](size_t axis) {
    return kernel[axis + 1] == 3 && window.stride(axis) == 1 && window.dilation(axis) == 1;
  };
  return isPlain(0) && isPlain(1) && std::min(shape.depth, shape.outputs) >= kFewestWinogradChannels;
}

}  // namespace

Workload::Workload(const Layer& layer, const Scheme* scheme)
    : elements(scheme != nullptr && layer.hasInt8Kernel() ? scheme->statisticsOf(layer.result()).elementsPerSample
                                                          : guessedElementsOf(*layer.result())) {
  if (layer.kind != Layer::Kind::Weighted) return;
  const WeightShape shape(layer);
  positions = elements / static_cast<double>(shape.outputs);
  multiplyAdds = elements * static_cast<double>(shape.size());
  isWinograd = positions >= kFewestWinogradPositions && suitsWinograd(layer, shape);
}

double multiplyAddsOf(const Network& network, const Scheme* scheme) {
  double sum = 1;
  for (const Layer& layer : network.layers())
    sum += layer.host == layer.node ? Workload(layer, scheme).multiplyAdds : 0;
  return sum;
}

double Workload::inFloat() const {
  return elements * kTimePerElement + multiplyAdds / (isWinograd ? kWinogradSpeed : 1);
}

double Workload::onIntegers() const {
  return elements * kTimePerElement + multiplyAdds / (isWinograd ? kWinogradSpeed : 1) / kIntegerSpeed;
}

double Workload::onShortSums(double outlierShare) const {
  if (isWinograd || outlierShare * kernels::kFewestPerOutlier > 1) return onIntegers();
  const double products = multiplyAdds * (1 + outlierShare * kernels::kOutlierCost) / kShortSumSpeed;
  return std::min(elements * kTimePerElement + products, onIntegers());
}

}  // namespace netfold::quant
