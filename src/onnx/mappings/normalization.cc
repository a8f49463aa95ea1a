#include "ops/normalization.h"

#include <algorithm>

#include "base/checked.h"
#include "onnx/mappings/layers.h"
#include "ops/binary.h"
#include "ops/movement.h"
#include "ops/shaping.h"
#include "ops/unary.h"

namespace netfold::onnx::importer {
namespace {

/// Normalizes by the batch's own statistics, and also gives the updated running ones.
Values trainingBatchNorm(Context& c, float epsilon, float momentum) {
  Value* x = c.input(0);
  const size_t rank = rankOf(x);
  if (rank < 2) failInvalid("its input has no channel axis");
  Ints axes = countingUp(1, rank);
  axes.front() = 0;
  const Moments batch(c, x, axes);
  Values results{normalized(c, batch.centered, batch.variance, c.alongAxis(c.input(1), 1, rank),
                            c.alongAxis(c.input(2), 1, rank), epsilon)};
  for (Value* statistic : {batch.mean, batch.variance}) {
    Value* running = c.input(results.size() + 2);
    Value* updated = nullptr;
    if (c.wants(results.size())) {
      Value* news = c.apply(ops::Mul(), {c.squeeze(statistic, axes), 1 - momentum});
      updated = c.add(ops::Add(), {c.apply(ops::Mul(), {running, momentum}), news});
    }
    results.push_back(updated);
  }
  return results;
}

Results batchNorm(Context& c) {
  const float epsilon = c.real("epsilon", 1e-5F);
  const float momentum = c.real("momentum", 0.9F);
  const Names& outputs = c.node().outputs;
  const bool givesStatistics =
      std::count_if(outputs.begin(), outputs.end(), [](auto name) { return !name.empty(); }) > 1;
  if (c.opset() < 14 ? givesStatistics : c.flag("training_mode")) {
    c.expect("spatial", 1);
    return trainingBatchNorm(c, epsilon, momentum);
  }
  // Without `spatial` there are statistics for each element of a sample, although some exporters then give the usual.
  const bool isPerElement = !c.flag("spatial", true) && rankOf(c.input(1)) > 1;
  if (!isPerElement && !c.input(0)->type().hasRank(1)) return c.add(ops::BatchNormalization({1, epsilon}), c.inputs());
  return normalized(c, c.add(ops::Sub(), {c.input(0), c.input(3)}), c.input(4), c.input(1), c.input(2), epsilon);
}

ops::NormAttrs readNorm(Context& c) {
  // Whatever precision it asks for, statistics are taken in float32 or better.
  c.ignore({"stash_type"});
  return {c.integer("axis", -1), c.real("epsilon", 1e-5F)};
}

Results layerNorm(Context& c) {
  const ops::NormAttrs attrs = readNorm(c);
  Value* x = c.input(0);
  const Values operands = c.withOptional({x, c.input(1)}, 2);
  Bindings results{c.add(ops::LayerNormalization(attrs), operands)};
  if (c.wants(1) || c.wants(2)) {
    const Moments moments(c, x, countingUp(resolveAxis(attrs.axis, rankOf(x)), rankOf(x)));
    results.emplace_back(moments.mean, DataType::Float);
    results.emplace_back(c.apply(ops::Reciprocal(), {deviationOf(c, moments.variance, attrs.epsilon)}),
                         DataType::Float);
  }
  return results;
}

Results rmsNorm(Context& c) { return c.add(ops::RMSNormalization(readNorm(c)), c.inputs()); }

Results instanceNorm(Context& c) {
  const int64_t channels = staticSizeOf(c.input(1), 0, "the number of channels");
  const float epsilon = c.real("epsilon", 1e-5F);
  return channels > 0 ? groupNormalized(c, c.input(0), channels, c.input(1), c.input(2), epsilon) : c.inputs().front();
}

Results groupNorm(Context& c) {
  c.ignore({"stash_type"});
  const int64_t groups = c.integer("num_groups");
  if (groups < 1) failInvalid("it has ", groups, " groups");
  // Before opset 21 there is a scale and a bias for each group.
  const auto perChannel = [&](Value* list) {
    if (c.opset() >= 21 || dimOf(list, 0).neverEquals(groups)) return list;
    Value* groupSize = c.apply(ops::Div(), {c.size(c.input(0), 1), groups});
    return c.reshape(c.fold(ops::Expand(), {c.unsqueeze(list, {1}), c.list({groups, groupSize})}), {-1});
  };
  return groupNormalized(c, c.input(0), groups, perChannel(c.input(1)), perChannel(c.input(2)),
                         c.real("epsilon", 1e-5F));
}

Results lrn(Context& c) {
  const size_t rank = rankOf(c.input(0));
  const Op op = ops::LRN({c.integer("size"), c.real("alpha", 1e-4F), c.real("beta", 0.75F), c.real("bias", 1)});
  return c.channelsFirst(c.add(op, {c.channelsLast(c.input(0), rank)}), rank);
}

Results lpNormalization(Context& c) {
  Value* x = c.input(0);
  const int64_t p = c.integer("p", 2);
  if (p != 1 && p != 2) refuse("p = ", p, " is not supported, only 1 and 2");
  Value* powers = p == 1 ? c.add(ops::Abs(), {x}) : c.add(ops::Mul(), {x, x});
  Value* norm = c.reduce(ops::ReduceSum, powers, {c.integer("axis", -1)});
  if (p == 2) norm = c.add(ops::Sqrt(), {norm});
  // Where the norm is zero, so is the result.
  return c.add(ops::Div(), {x, c.apply(ops::Where(), {c.apply(ops::Equal(), {norm, 0}), ops::Clamp::kInfinity, norm})});
}

Results meanVarianceNormalization(Context& c) {
  const Moments moments(c, c.input(0), c.has("axes") ? c.integers("axes") : Ints{0, 2, 3});
  Value* deviation = c.apply(ops::Add(), {c.apply(ops::Sqrt(), {moments.variance}), c.real("epsilon", 1e-9F)});
  return c.add(ops::Div(), {moments.centered, deviation});
}

template <const auto& Kind>
Results softmax(Context& c) {
  if (c.opset() < 13) return softmaxOfTrailingAxes(c, Kind, c.input(0), c.integer("axis", 1));
  return c.add(Kind({c.integer("axis", -1)}), c.inputs());
}

constexpr Mapping kMappings[] = {
    {"BatchNormalization", batchNorm},       {"GroupNormalization", groupNorm},
    {"InstanceNormalization", instanceNorm}, {"LRN", lrn},
    {"LayerNormalization", layerNorm},       {"LogSoftmax", softmax<ops::LogSoftmax>},
    {"LpNormalization", lpNormalization},    {"MeanVarianceNormalization", meanVarianceNormalization},
    {"RMSNormalization", rmsNorm},           {"SimplifiedLayerNormalization", rmsNorm, "The second output"},
    {"Softmax", softmax<ops::Softmax>},
};

}  // namespace

Value* softmaxOfTrailingAxes(Context& c, const OpKind<ops::AxisAttrs>& kind, Value* x, int64_t axis,
                             const Encoding& encoding) {
  if (axis == -1) return c.add(kind({axis}), {x}, encoding);
  if (x->type().dims) {
    Ints wide = countingUp(resolveAxis(axis, rankOf(x)), rankOf(x));
    std::erase_if(wide, [&](int64_t trailing) { return dimOf(x, trailing) == 1; });
    if (wide.size() <= 1) return c.add(kind({wide.empty() ? axis : wide[0]}), {x}, encoding);
  }
  Value* rows = c.add(kind({1}), {c.add(ops::Flatten({axis}), {x})}, encoding);
  return c.add(ops::Reshape({.allowZero = true}), {rows, c.sizes(x)}, encoding);
}

Mappings normalizationMappings() { return kMappings; }

}  // namespace netfold::onnx::importer
