#include "quant/transform/weights.h"

#include "base/encoding.h"
#include "ir/constants.h"
#include "measure/runner.h"
#include "ops/convolution.h"
#include "ops/indexing.h"
#include "quant/transform/rounding.h"

namespace netfold::quant {
namespace {

bool hasRows(const Layer& layer, Precision precision) {
  return layer.kind != Layer::Kind::Plain && integerStorageOf(precision).has_value();
}

/// Whether its weights and its bias are fitted to what calibration saw.
bool isCalibrated(const Layer& layer, const Scheme* scheme) {
  return scheme != nullptr && layer.kind == Layer::Kind::Weighted && layer.hasInt8Kernel() &&
         layer.guard < Guard::FloatArithmetic && scheme->statisticsOf(layer.node->operand(0)).finite;
}

void setOperand(Node& node, size_t index, const Tensor& tensor) {
  node.graph().redirect({&node, index}, node.graph().addConstant(tensor, node.operand(index)->name));
}

/// Layers that shared their weights go on doing so, if they have rounded them alike.
void setSharedOperand(Node& node, size_t index, const Tensor& tensor) {
  for (Value* constant : node.graph().constants()) {
    if (*constant->constant() == tensor) return node.graph().redirect({&node, index}, constant);
  }
  setOperand(node, index, tensor);
}

/// For each filter: (rounded - exact) . the mean input.
Floats meanErrorsOf(const Layer& layer, std::span<const float> exact, const Tensor& rounded, const Floats& meanInput) {
  const WeightShape shape(layer);
  // In a transposed convolution each result sees only some of a filter's taps.
  if (layer.node->is(ops::ConvTranspose) || meanInput.size() != shape.depth * shape.groups) return {};
  const Floats inexact = toFloats(rounded);
  Floats errors(shape.outputs);
  for (size_t output = 0, i = 0; output < shape.outputs; ++output) {
    const float* const means = &meanInput[shape.firstChannelOf(output)];
    for (size_t tap = 0; tap < shape.taps; ++tap) {
      for (size_t c = 0; c < shape.depth; ++c, ++i) errors[output] += (inexact[i] - exact[i]) * means[c];
    }
  }
  return errors;
}

/// A bias is added to sums of products, so it takes their scale.
ElementType biasType(const ElementType& input, const ElementType& weights) {
  Quantization quantization = *weights.quantization();
  for (float& scale : quantization.scales) scale *= input.quantization()->scales[0];
  return {DType::Int32, std::move(quantization)};
}

}  // namespace

WeightStore::Key WeightStore::keyOf(const Layer& layer, const WeightForm& form) {
  const DType storage = integerStorageOf(form.precision).value();
  return {&layer, storage, form.fitsLanes && storage == DType::Int8};
}

void WeightStore::makeRoomForBias(const Layer& layer, Floats& scales) {
  const Floats least = scheme_->leastScalesOf(layer);
  const std::optional<Floats> bias = constantFloats(layer.node->operand(2));
  size_t overflows = 0;
  for (size_t output = 0; output < scales.size(); ++output) {
    if (scales[output] < least[output] && bias && (*bias)[output] != 0) ++overflows;
    scales[output] = std::max(scales[output], least[output]);
  }
  if (overflows == 0 || !linted_.insert(&layer).second) return;
  findings_.push_back({LintCheck::BiasOverflow,
                       concat("the bias of ", overflows,
                              " nearly dead channels would not fit int32, so their weights took a coarser scale"),
                       layer.node->sources, true});
}

Tensor WeightStore::round(const Key& key, std::span<const float> exact, const Shape& shape,
                          const Compensation* compensation) {
  const auto [layer, storage, fitsLanes] = key;
  const bool isRecurrent = layer->kind == Layer::Kind::Table && !layer->node->is(ops::Gather);
  const Observer usual = storage == DType::Int4 ? Observer::Mse : Observer::MinMax;
  const WeightFormat format{
      .storage = storage,
      .axis = isRecurrent ? 1U : 0U,
      .perChannel = layer->settings.perChannel.value_or(true),
      .leastSquares = layer->settings.weightObserver.value_or(usual) == Observer::Mse,
      .importance = compensation != nullptr ? compensation->importance(WeightShape(*layer)) : Floats()};
  Floats scales = chooseScales(exact, shape, format);
  if (storage == DType::Int8 && isCalibrated(*layer, scheme_) && !scheme_->isRejected(*layer)) {
    makeRoomForBias(*layer, scales);
  }
  std::optional<LaneLimiter> limiter;
  if (fitsLanes) limiter.emplace(WeightShape(*layer).size(), format.importance).coarsen(exact, scales);
  const ElementType type = weightType(std::move(scales), shape, format);

  std::optional<LevelBounds> bounds;
  if (limiter) {
    Tensor nearest = roundToNearest(exact, shape, type);
    limiter->limit(exact, nearest);
    if (compensation == nullptr) return nearest;
    bounds = limiter->boundsAround(nearest);
  }
  if (compensation == nullptr) return roundToNearest(exact, shape, type);
  Floats moved(exact.begin(), exact.end());
  compensation->round(moved, WeightShape(*layer), type, bounds ? &*bounds : nullptr);
  Tensor rounded = roundToNearest(moved, shape, type);
  // Compensation leaves alone the weights whose inputs were all zero.
  if (bounds) bounds->clamp(rounded);
  return rounded;
}

void WeightStore::prepare(const Layer& layer, const WeightForm& form, const Compensation* compensation) {
  if (!hasRows(layer, form.precision) || rounded_.contains(keyOf(layer, form))) return;
  Rounded rounded;
  for (const size_t index : layer.weightOperands) {
    const Tensor& tensor = *layer.node->operand(index)->constant();
    Floats storage;
    const std::span<const float> exact = realsOf(tensor.view(), storage);
    rounded.weights.push_back(round(keyOf(layer, form), exact, tensor.shape(), compensation));
    if (options_.biasCorrection && isCalibrated(layer, scheme_) && layer.node->operand(2) != nullptr) {
      const Floats& meanInput = scheme_->statisticsOf(layer.node->operand(0)).channels.mean;
      rounded.meanErrors = meanErrorsOf(layer, exact, rounded.weights[0], meanInput);
    }
  }
  rounded_[keyOf(layer, form)] = std::move(rounded);
}

double WeightStore::coarsenessOf(const Layer& layer, const WeightForm& form) {
  prepare(layer, form);
  const Floats& scales = rounded_.at(keyOf(layer, form)).weights[0].type().quantization()->scales;
  double squares = 0;
  for (const double scale : scales) squares += scale * scale;
  return squares / static_cast<double>(scales.size());
}

void WeightStore::store(const Layer& layer, const WeightForm& form, Node& copy) {
  const Precision precision = form.precision;
  if (precision == Precision::Float) return;
  if (!hasRows(layer, precision)) {
    for (const size_t index : layer.weightOperands) {
      const Tensor& tensor = *layer.node->operand(index)->constant();
      const ElementType type = precision == Precision::Int8 ? int8TypeOf(tensor) : ElementType(DType::Float16);
      if (tensor.type() != type) setOperand(copy, index, fromFloats(type, tensor.shape(), toFloats(tensor)));
    }
    return;
  }
  prepare(layer, form);
  const Rounded& rounded = rounded_.at(keyOf(layer, form));
  const auto set = layer.sharing == Layer::Sharing::None ? setOperand : setSharedOperand;
  for (size_t i = 0; i < rounded.weights.size(); ++i) set(copy, layer.weightOperands[i], rounded.weights[i]);
  if (isCalibrated(layer, scheme_) && layer.node->operand(2) != nullptr) storeBias(layer, form, rounded, copy);
}

void WeightStore::storeBias(const Layer& layer, const WeightForm& form, const Rounded& rounded, Node& copy) const {
  const Tensor& original = *layer.node->operand(2)->constant();
  Floats bias = toFloats(original);
  for (size_t output = 0; output < rounded.meanErrors.size(); ++output) bias[output] -= rounded.meanErrors[output];
  const ElementType type =
      form.input != nullptr ? biasType(*form.input, rounded.weights[0].type()) : ElementType(DType::Float32);
  setOperand(copy, 2, fromFloats(type, original.shape(), bias));
}

}  // namespace netfold::quant
