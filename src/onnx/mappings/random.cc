// Operators that draw random numbers. All are arithmetic on a uniform or a normal draw.
#include "ops/random.h"

#include <cmath>

#include "base/encoding.h"
#include "onnx/import/graph_importer.h"
#include "onnx/mappings/mapping.h"
#include "ops/binary.h"
#include "ops/convert.h"
#include "ops/movement.h"
#include "ops/normalization.h"

namespace netfold::onnx::importer {
namespace {

/// A node without a seed takes one from its name. Tools that rewrite a model keep names, so the copy draws as its
/// source does. The export may add the operator's type to a name, which therefore does not count.
int64_t seedFromName(Context& c) {
  std::string name = c.sources().first();
  const auto lastPart = [&] { return std::string_view(name).substr(std::min(name.rfind('/'), name.size())); };
  while (lastPart().starts_with("/Random")) name.resize(name.rfind('/'));
  // FNV-1a.
  uint32_t hash = 0x811c9dc5;
  for (const char letter : concat(name, '\0', c.importer().namesakesBefore(name, c.node()))) {
    hash = (hash ^ static_cast<unsigned char>(letter)) * 0x01000193;
  }
  return hash;
}

Value* draw(Context& c, const OpKind<ops::RandomAttrs>& kind, Value* shape) {
  if (!c.has("seed")) return c.add(kind({seedFromName(c)}), {shape});
  if (c.node().opType == "Dropout") return c.add(kind({c.integer("seed"), true}), {shape});
  // As in onnxruntime, only the whole part counts.
  const float seed = c.real("seed", 0);
  return c.add(kind({std::isfinite(seed) ? static_cast<int64_t>(std::fmod(seed, 0x1p32F)) : 0, true}), {shape});
}

/// In the type that the node asks for.
Binding asResult(Context& c, Value* value, DataType otherwise) {
  const auto type = static_cast<DataType>(c.integer("dtype", static_cast<int64_t>(otherwise)));
  Binding result(c.cast(value, type == DataType::Double ? DType::Float32 : supportedType(type, "its result")), type);
  result.standIn.magnitude = 0;
  return result;
}

Value* scaledAndShifted(Context& c, Value* x, float scale, float shift) {
  if (scale != 1) x = c.apply(ops::Mul(), {x, scale});
  return shift != 0 ? c.apply(ops::Add(), {x, shift}) : x;
}

Value* normal(Context& c, Value* shape) {
  return scaledAndShifted(c, draw(c, ops::RandomNormal, shape), c.real("scale", 1), c.real("mean", 0));
}

Value* uniform(Context& c, Value* shape) {
  const float low = c.real("low", 0);
  return scaledAndShifted(c, draw(c, ops::RandomUniform, shape), c.real("high", 1) - low, low);
}

template <auto Distribution>
Results ofShape(Context& c) {
  return asResult(c, Distribution(c, c.ints(c.required("shape", AttributeType::Ints).integers)), DataType::Float);
}

template <auto Distribution>
Results likeInput(Context& c) {
  return asResult(c, Distribution(c, c.sizes(c.input(0))), c.binding(0).declared);
}

Results bernoulli(Context& c) {
  Value* chance = c.input(0);
  return asResult(c, c.add(ops::Less(), {draw(c, ops::RandomUniform, c.sizes(chance)), chance}), c.binding(0).declared);
}

/// A sample's class is the number of cumulative chances that its draw has reached.
Results multinomial(Context& c) {
  Value* logits = c.input(0);
  if (rankOf(logits) != 2) failInvalid("its input must have a row of classes for each sample");
  Value* chances = c.add(ops::Softmax({1}), {logits});
  Value* bounds = c.unsqueeze(c.add(ops::CumSum(), {chances, c.constant(Tensor::scalar<int64_t>(1))}), {1});
  Value* draws = draw(c, ops::RandomUniform, c.list({c.size(logits, 0), c.integer("sample_size", 1), 1}));
  // Rounding may leave the last bound under 1, and no draw may reach it.
  Value* reached = c.add(ops::LessOrEqual(), {bounds, c.add(ops::Mul(), {draws, c.slice(bounds, 2, -1, INT64_MAX)})});
  return asResult(c, c.reduce(ops::ReduceSum, c.cast(reached, DType::Int32), {2}, false), DataType::Int32);
}

/// Whether the value is zero or false in every run.
bool isAlwaysZero(Context& c, Value* value) {
  const std::optional<Tensor> data = c.known().evaluate(value);
  return data && toFloats(*data) == Floats{0};
}

Results trainingDropout(Context& c, Value* training, Value* given) {
  Value* x = c.input(0);
  Value* ratio = c.apply(ops::Where(), {c.toScalar(training), c.toScalar(given), 0});
  Value* kept = c.add(ops::GreaterOrEqual(), {draw(c, ops::RandomUniform, c.sizes(x)), ratio});
  Value* gain = c.apply(ops::Div(), {1, c.apply(ops::Sub(), {1, ratio})});
  return Values{c.add(ops::Mul(), {c.add(ops::Mul(), {x, c.cast(kept, DType::Float32)}), gain}), kept};
}

Results dropout(Context& c) {
  c.ignore({"ratio", "seed"});
  Value* x = c.input(0);
  Value* ratio = c.optionalInput(1);
  Value* training = c.optionalInput(2);
  if (training != nullptr && !isAlwaysZero(c, training) && (ratio == nullptr || !isAlwaysZero(c, ratio))) {
    return trainingDropout(c, training, ratio != nullptr ? ratio : c.scalar(0.5F));
  }
  Values results{c.add(ops::Dropout(), {x})};
  if (c.wants(1)) {
    Value* kept = c.opset() < 10 ? c.scalar(1) : c.constant(fromInts(DType::Bool, {}, Ints{1}));
    results.push_back(c.add(ops::Expand(), {kept, c.sizes(x)}));
  }
  return results;
}

constexpr Mapping kMappings[] = {
    {"Bernoulli", bernoulli},
    {"Dropout", dropout},
    {"Multinomial", multinomial},
    {"RandomNormal", ofShape<normal>},
    {"RandomNormalLike", likeInput<normal>},
    {"RandomUniform", ofShape<uniform>},
    {"RandomUniformLike", likeInput<uniform>},
};

}  // namespace

Mappings randomMappings() { return kMappings; }

}  // namespace netfold::onnx::importer
