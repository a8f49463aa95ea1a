// The native forms also give the statistics that training needs. Those are not computed.
#include "ops/normalization.h"

#include <cfloat>

#include "frontend/lowerings.h"
#include "ops/binary.h"
#include "ops/movement.h"
#include "torch/aten/mapping.h"

namespace netfold::torch {
namespace {

Result withStatistics(const Call& c, Value* y) {
  return c.name().find("native") == std::string_view::npos ? Result(y) : Values{y, nullptr, nullptr};
}

/// The argument, or else this number for each channel.
Value* perChannel(Call& c, std::string_view name, float otherwise) {
  return c.has(name) ? c.tensor(name) : c.fold(ops::Expand(), {c.scalar(otherwise), c.size(c.self(), 1)});
}

Value* byRunningStatistics(Call& c) {
  const Values operands{c.self(), perChannel(c, "weight", 1), perChannel(c, "bias", 0), c.tensor("running_mean"),
                        c.tensor("running_var")};
  return c.add(ops::BatchNormalization({1, c.real32("eps")}), operands);
}

Value* byGroups(Call& c, int64_t groups) {
  return groupNormalized(c, c.self(), groups, perChannel(c, "weight", 1), perChannel(c, "bias", 0), c.real32("eps"));
}

Result batchNorm(Call& c) {
  if (!c.flag("training")) return withStatistics(c, byRunningStatistics(c));
  if (c.has("running_mean")) refuseTraining();
  // Without running statistics it takes those of its input. That is also how weights are standardized.
  Value* x = c.self();
  Ints axes = countingUp(0, rankOf(x));
  std::erase(axes, 1);
  const frontend::Moments moments(c, x, axes);
  const auto along = [&](std::string_view name, float otherwise) {
    return c.alongAxis(perChannel(c, name, otherwise), 1, rankOf(x));
  };
  return withStatistics(
      c, normalized(c, moments.centered, moments.variance, along("weight", 1), along("bias", 0), c.real32("eps")));
}

Result instanceNorm(Call& c) {
  if (!c.flag("use_input_stats")) return byRunningStatistics(c);
  return byGroups(c, staticSizeOf(c.self(), 1, "the number of channels"));
}

ops::NormAttrs overLastAxes(Call& c) {
  return {-std::ssize(c.items("normalized_shape")), c.has("eps") ? c.real32("eps") : FLT_EPSILON};
}

Result layerNorm(Call& c) {
  Values operands{c.self()};
  if (c.has("weight") || c.has("bias")) operands.push_back(c.has("weight") ? c.tensor("weight") : c.scalar(1));
  if (c.has("bias")) operands.push_back(c.tensor("bias"));
  return withStatistics(c, c.add(ops::LayerNormalization(overLastAxes(c)), operands));
}

Result rmsNorm(Call& c) {
  Values operands{c.self()};
  if (c.has("weight")) operands.push_back(c.tensor("weight"));
  Value* y = c.add(ops::RMSNormalization(overLastAxes(c)), operands);
  return c.name() == "rms_norm" ? Result(y) : Values{y, nullptr};
}

Result weightNorm(Call& c) {
  const size_t rank = rankOf(c.tensor("v"));
  Ints axes = countingUp(0, rank);
  if (c.integer("dim") != -1) std::erase(axes, c.axis("dim", rank));
  const Datum length =
      axes.empty() ? c.call("abs", {c["v"]}) : c.call("norm", {c["v"], 2, c.heap().integers(axes), true});
  return c.call("mul", {c["v"], c.call("div", {c["g"], length})});
}

constexpr Mapping kMappings[] = {
    {"batch_norm native_batch_norm _native_batch_norm_legit",
     "self weight bias running_mean running_var training momentum eps cudnn_enabled=None", batchNorm},
    {"_native_batch_norm_legit", "self weight bias training momentum eps", batchNorm},
    {"_native_batch_norm_legit_no_training", "self weight bias running_mean running_var momentum eps", batchNorm},
    {"instance_norm", "self weight bias running_mean running_var use_input_stats momentum eps cudnn_enabled",
     instanceNorm},
    {"group_norm", "self num_groups weight=None bias=None eps=1e-5 cudnn_enabled=None",
     [](Call& c) -> Result { return byGroups(c, c.integer("num_groups")); }},
    {"native_group_norm", "self weight bias N C HxW group eps",
     [](Call& c) { return withStatistics(c, byGroups(c, c.integer("group"))); }},
    {"layer_norm native_layer_norm", "self normalized_shape weight=None bias=None eps=1e-5 cudnn_enable=None",
     layerNorm},
    {"rms_norm _fused_rms_norm", "self normalized_shape weight=None eps=None", rmsNorm},
    {"_weight_norm", "v g dim=0", weightNorm},
};

}  // namespace

Mappings normalizationMappings() { return kMappings; }

}  // namespace netfold::torch
