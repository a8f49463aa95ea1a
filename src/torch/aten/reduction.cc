// Operators that sum, rank or normalize along axes.
#include "ops/reduction.h"

#include <cmath>

#include "frontend/lowerings.h"
#include "ops/binary.h"
#include "ops/normalization.h"
#include "ops/selection.h"
#include "ops/unary.h"
#include "torch/aten/mapping.h"

namespace netfold::torch {
namespace {

using Reduction = OpKind<ops::ReduceAttrs>;

Ints axesOf(Call& c, const Value* x) {
  return c.has("dim") && rankOf(x) > 0 ? resolveAxes(c.integers("dim"), rankOf(x)) : countingUp(0, rankOf(x));
}

Value* reduced(Call& c, const Reduction& kind, Value* x) {
  return rankOf(x) == 0 ? x : c.reduce(kind, x, axesOf(c, x), c.flag("keepdim"));
}

/// Integers and bools add up as int64.
Value* summands(Call& c) { return c.readAs(c["self"], c.dtypeOr(promoted(c["self"].dtype(), DType::Int64))); }

template <const auto& Kind>
Result total(Call& c) {
  return reduced(c, Kind, summands(c));
}

template <const auto& Kind>
Result extreme(Call& c) {
  return reduced(c, Kind, c.self());
}

template <const auto& Kind>
Result anyOrAll(Call& c) {
  Value* truths = c.readAs(c["self"], DType::Bool);
  Value* result = c["dim"].isList() && !c.has("dim") ? truths : reduced(c, Kind, truths);
  return c["self"].dtype() == DType::UInt8 ? c.cast(result, DType::UInt8) : result;
}

template <const auto& Kind>
Value* positionOf(Call& c) {
  Value* x = c["self"].dtype() == DType::Bool ? c.readAs(c["self"], DType::Int32) : c.self();
  if (c.has("dim") && rankOf(x) > 0) return c.add(Kind({c.axis("dim", rankOf(x)), c.flag("keepdim")}), {x});
  Value* position = c.add(Kind({.keepDims = false}), {c.reshape(x, {-1})});
  return c.flag("keepdim") ? c.unsqueeze(position, countingUp(0, rankOf(x))) : position;
}

template <const auto& Kind, const auto& Arg>
Result extremeWithPosition(Call& c) {
  return Values{reduced(c, Kind, c.self()), positionOf<Arg>(c)};
}

Result spread(Call& c) {
  Value* x = c.floats();
  const Ints axes = axesOf(c, x);
  const frontend::Moments moments(c, x, axes);
  Value* variance = moments.variance;
  const double correction = c.real(c.has("unbiased") ? "unbiased" : "correction");
  if (correction != 0) {
    Value* count = c.ints({1});
    for (const int64_t axis : axes) count = c.apply(ops::Mul(), {count, c.size(x, axis)});
    count = c.toScalar(c.cast(count, DType::Float32));
    Value* freedom = c.apply(ops::Max(), {c.apply(ops::Sub(), {count, correction}), 0});
    variance = c.apply(ops::Mul(), {variance, c.apply(ops::Div(), {count, freedom})});
  }
  if (c.name().starts_with("std")) variance = c.fold(ops::Sqrt(), {variance});
  const auto shaped = [&](Value* kept) { return c.flag("keepdim") ? kept : c.squeeze(kept, axes); };
  if (!c.name().ends_with("_mean")) return shaped(variance);
  return Values{shaped(variance), shaped(moments.mean)};
}

Value* normOf(Call& c, Value* x, double order) {
  if (order == 2) return c.fold(ops::Sqrt(), {reduced(c, ops::ReduceSum, c.fold(ops::Mul(), {x, x}))});
  if (order == 0) return reduced(c, ops::ReduceSum, c.cast(c.cast(x, DType::Bool), DType::Float32));
  Value* magnitudes = c.fold(ops::Abs(), {x});
  if (std::isinf(order)) return reduced(c, order > 0 ? ops::ReduceMax : ops::ReduceMin, magnitudes);
  if (order == 1) return reduced(c, ops::ReduceSum, magnitudes);
  return c.apply(ops::Pow(), {reduced(c, ops::ReduceSum, c.apply(ops::Pow(), {magnitudes, order})), 1 / order});
}

Result norm(Call& c) { return normOf(c, c.floats(), c.real("ord")); }

Result linalgNorm(Call& c) {
  if (!c.has("ord") || c["ord"] == Datum(std::string_view("fro"))) return normOf(c, c.floats(), 2);
  if (axesOf(c, c.self()).size() != 1) refuse("of the norms of matrices, only Frobenius's is supported");
  return norm(c);
}

Result cosineSimilarity(Call& c) {
  const Datum both = c.call("broadcast_tensors", {c.heap().list({c["x1"], c["x2"]})});
  const auto unit = [&](const Datum& x) {
    return c.call("div", {x, c.call("clamp_min", {c.call("norm", {x, 2, c["dim"], true}), c["eps"]})});
  };
  return c.call("sum", {c.call("mul", {unit(both.item(0)), unit(both.item(1))}), c["dim"]});
}

Result distances(Call& c) {
  const Datum gaps = c.call("sub", {c.call("unsqueeze", {c["x1"], -2}), c.call("unsqueeze", {c["x2"], -3})});
  return c.call("norm", {gaps, c["p"], -1});
}

Result logSumExp(Call& c) {
  Value* x = c.floats();
  const Ints axes = axesOf(c, x);
  Value* largest = c.reduce(ops::ReduceMax, x, axes);
  Value* isInfinite = c.apply(ops::Equal(), {c.apply(ops::Abs(), {largest}), ops::Clamp::kInfinity});
  Value* shift = c.apply(ops::Where(), {isInfinite, 0, largest});
  Value* sum = c.reduce(ops::ReduceSum, c.apply(ops::Exp(), {c.apply(ops::Sub(), {x, shift})}), axes);
  Value* result = c.apply(ops::Add(), {c.apply(ops::Log(), {sum}), shift});
  return c.flag("keepdim") ? result : c.squeeze(result, axes);
}

Result cumulativeSum(Call& c) { return c.add(ops::CumSum(), {summands(c), c.read(c.axis("dim", rankOf(c.self())))}); }

template <const auto& Kind>
Result softmax(Call& c) {
  return c.add(Kind({c.integer("dim")}), {c.floats()});
}

/// A row in which everything is masked gives zeros.
Result safeSoftmax(Call& c) {
  Value* weights = c.add(ops::Softmax({c.integer("dim")}), {c.floats()});
  return c.apply(ops::Where(), {c.add(ops::IsNaN(), {weights}), 0, weights});
}

Values ranked(Call& c, Value* count, bool largest) {
  return c.addNode(ops::TopK({c.axis("dim", rankOf(c.self())), largest}), {c.self(), count})->results();
}

Result sort(Call& c) {
  const Values both = ranked(c, c.size(c.self(), c.axis("dim", rankOf(c.self()))), c.flag("descending"));
  return c.name() == "sort" ? Result(both) : both[1];
}

constexpr std::string_view kAlong = "self dim=None keepdim=False * dtype=None";
constexpr std::string_view kSpreads = "var std var_mean std_mean";

constexpr Mapping kMappings[] = {
    {"sum", kAlong, total<ops::ReduceSum>},
    {"prod", kAlong, total<ops::ReduceProd>},
    {"mean", kAlong, [](Call& c) -> Result { return reduced(c, ops::ReduceMean, c.floats()); }, kKeepsScale},
    {"amax", kAlong, extreme<ops::ReduceMax>},
    {"amin", kAlong, extreme<ops::ReduceMin>},
    {"max", "self", extreme<ops::ReduceMax>},
    {"min", "self", extreme<ops::ReduceMin>},
    {"max", "self dim keepdim=False", extremeWithPosition<ops::ReduceMax, ops::ArgMax>},
    {"min", "self dim keepdim=False", extremeWithPosition<ops::ReduceMin, ops::ArgMin>},
    {"argmax", kAlong, [](Call& c) -> Result { return positionOf<ops::ArgMax>(c); }},
    {"argmin", kAlong, [](Call& c) -> Result { return positionOf<ops::ArgMin>(c); }},
    {"any", kAlong, anyOrAll<ops::ReduceMax>},
    {"all", kAlong, anyOrAll<ops::ReduceMin>},
    {kSpreads, "self unbiased:bool", spread},
    {kSpreads, "self dim=None unbiased=None keepdim=False * correction=1", spread},
    {"norm linalg_vector_norm", "self ord=2 dim=None keepdim=False * dtype=None", norm},
    {"frobenius_norm", "self dim=None keepdim=False * ord=2", norm},
    {"linalg_norm", "self ord=None dim=None keepdim=False * dtype=None", linalgNorm},
    {"cosine_similarity", "x1 x2 dim=1 eps=1e-8", cosineSimilarity},
    {"cdist _cdist_forward", "x1 x2 p=2 compute_mode=None", distances},
    {"logsumexp", kAlong, logSumExp},
    {"cumsum", "self dim * dtype=None", cumulativeSum},
    {"softmax _softmax", "self dim dtype=None", softmax<ops::Softmax>},
    {"log_softmax _log_softmax", "self dim dtype=None", softmax<ops::LogSoftmax>},
    {"_safe_softmax", "self dim dtype=None", safeSoftmax},
    {"topk", "self k dim=-1 largest=True sorted=True",
     [](Call& c) -> Result { return ranked(c, c.index("k"), c.flag("largest")); }},
    {"sort argsort", "self:tensor dim=-1 descending=False * stable=False", sort},
};

}  // namespace

Mappings reductionMappings() { return kMappings; }

}  // namespace netfold::torch
