// The linear models, scalers and encoders of ai.onnx.ml, which scikit-learn's models are exported to. Where their text
// leaves a case open, they do what onnxruntime does.
#include <algorithm>
#include <cmath>

#include "base/encoding.h"
#include "onnx/import/graph_importer.h"
#include "onnx/mappings/mapping.h"
#include "ops/binary.h"
#include "ops/indexing.h"
#include "ops/matrix.h"
#include "ops/movement.h"
#include "ops/normalization.h"
#include "ops/selection.h"
#include "ops/shaping.h"
#include "ops/unary.h"

namespace netfold::onnx::importer {
namespace {

Floats reals(Context& c, std::string_view name) {
  return c.has(name) ? c.required(name, AttributeType::Floats).reals : Floats();
}

Value* floatInput(Context& c, size_t index = 0) { return c.cast(c.input(index), DType::Float32); }
/// Whatever their input's type, most of these operators give float32.
Binding asFloat(Value* value) { return {value, DataType::Float}; }

/// A list counts as one row.
Value* asRows(Context& c, Value* x) { return rankOf(x) == 1 ? c.unsqueeze(x, {0}) : x; }

/// Makes one number, or one for each feature, broadcast along axis 1.
Value* perFeature(Context& c, const Tensor& list) {
  const size_t rank = rankOf(c.input(0));
  if (list.count() == 0) failInvalid("a list of numbers for its features is empty");
  return rank > 2 ? c.alongAxis(c.constant(list), 1, rank) : c.constant(list);
}

Value* linearScores(Context& c, int64_t targets) {
  const Floats coefficients = reals(c, "coefficients");
  const Floats intercepts = reals(c, "intercepts");
  const int64_t count = std::ssize(coefficients);
  if (targets < 1 || count == 0 || count % targets != 0) {
    failInvalid("its ", count, " coefficients do not make ", targets, " rows");
  }
  Values operands{asRows(c, floatInput(c)), c.constant(Tensor::of({targets, count / targets}, coefficients))};
  if (!intercepts.empty()) operands.push_back(c.constant(Tensor::list(intercepts)));
  return c.add(ops::Linear(), operands);
}

Value* postTransformed(Context& c, Value* scores) {
  enum class Transform : uint8_t { None, Softmax, Logistic, SoftmaxZero };
  using enum Transform;
  const auto transform = c.choice<Transform>(
      "post_transform", {{"NONE", None}, {"SOFTMAX", Softmax}, {"LOGISTIC", Logistic}, {"SOFTMAX_ZERO", SoftmaxZero}});
  if (transform == None) return scores;
  // For a single score, onnxruntime skips the transform and ONNX's reference applies it.
  if (dimOf(scores, -1) == 1) refuse("a post_transform of a single score is not supported");
  if (transform == Logistic) return c.add(ops::Sigmoid(), {scores});
  if (transform == SoftmaxZero) {
    Value* isZero = c.apply(ops::LessOrEqual(), {c.apply(ops::Abs(), {scores}), 1e-7});
    scores = c.apply(ops::Where(), {isZero, -ops::Clamp::kInfinity, scores});
  }
  return c.add(ops::Softmax({-1}), {scores});
}

Results linearRegressor(Context& c) { return asFloat(postTransformed(c, linearScores(c, c.integer("targets", 1)))); }

Results linearClassifier(Context& c) {
  // This attribute only tells how the model was trained.
  c.ignore({"multi_class"});
  Ints classes = c.integers("classlabels_ints");
  const AttributeProto* names = c.attribute("classlabels_strings", AttributeType::Strings);
  const bool hasNames = names != nullptr && !names->texts.empty();
  if (hasNames) {
    c.importer().departures().noteStrings(names->texts);
    classes = countingUp(0, names->texts.size());
  }
  const int64_t rows = c.has("intercepts") ? std::ssize(reals(c, "intercepts")) : std::ssize(classes);
  if (std::ssize(classes) != std::max<int64_t>(rows, 2)) {
    failInvalid("it has ", classes.size(), " class labels for ", rows, " scores");
  }
  Value* scores = linearScores(c, rows);
  Value* best = rows > 1 ? c.add(ops::ArgMax({.axis = 1, .keepDims = false}), {scores})
                         : c.cast(c.apply(ops::Greater(), {c.squeeze(scores, {1}), 0}), DType::Int64);
  if (classes != countingUp(0, classes.size())) best = c.add(ops::Gather(), {c.ints(classes), best});
  scores = postTransformed(c, scores);
  if (rows == 1) scores = c.add(ops::Concat({1}), {c.apply(ops::Sub(), {1, scores}), scores});
  return Bindings{{best, hasNames ? DataType::String : DataType::Int64}, asFloat(scores)};
}

Results zipMap(Context& c) {
  std::vector<std::string> classes;
  for (const int64_t number : c.integers("classlabels_int64s")) classes.push_back(concat(number));
  if (const AttributeProto* names = c.attribute("classlabels_strings", AttributeType::Strings)) {
    classes.insert(classes.end(), names->texts.begin(), names->texts.end());
  }
  if (c.wants(0)) c.importer().departures().noteZipMap(c.node().outputs[0], std::move(classes));
  Binding result = asFloat(asRows(c, c.input(0)));
  result.standsForMaps = true;
  return result;
}

Results scaler(Context& c) {
  Value* x = floatInput(c);
  if (c.has("offset")) x = c.add(ops::Sub(), {x, perFeature(c, Tensor::list(reals(c, "offset")))});
  if (c.has("scale")) x = c.add(ops::Mul(), {x, perFeature(c, Tensor::list(reals(c, "scale")))});
  return asFloat(x);
}

Results normalizer(Context& c) {
  Value* x = floatInput(c);
  const int order = c.choice<int>("norm", {{"MAX", 0}, {"L1", 1}, {"L2", 2}});
  Value* terms = order == 0 ? x : order == 1 ? c.add(ops::Abs(), {x}) : c.add(ops::Mul(), {x, x});
  Value* norm = c.reduce(order == 0 ? ops::ReduceMax : ops::ReduceSum, terms, {-1});
  if (order == 2) norm = c.add(ops::Sqrt(), {norm});
  return asFloat(c.add(ops::Div(), {x, c.apply(ops::Where(), {c.apply(ops::Equal(), {norm, 0}), 1, norm})}));
}

Results binarizer(Context& c) {
  return c.cast(c.apply(ops::Greater(), {floatInput(c), c.real("threshold", 0)}), computedType(c.input(0)));
}

Results imputer(Context& c) {
  c.ignore({"imputed_value_floats", "imputed_value_int64s", "replaced_value_float", "replaced_value_int64"});
  Value* x = c.input(0);
  const DType dtype = computedType(x);
  const float missing = c.real("replaced_value_float", 0);
  Value* marker =
      isFloat(dtype) ? c.scalar(missing) : c.constant(fromInts(dtype, {}, Ints{c.integer("replaced_value_int64", 0)}));
  Value* isMissing =
      isFloat(dtype) && std::isnan(missing) ? c.add(ops::IsNaN(), {x}) : c.add(ops::Equal(), {x, marker});
  const Tensor fills = isFloat(dtype) ? Tensor::list(reals(c, "imputed_value_floats"))
                                      : Tensor::list(c.integers("imputed_value_int64s"));
  return c.add(ops::Where(), {isMissing, c.cast(perFeature(c, fills), dtype), x});
}

Results arrayFeatureExtractor(Context& c) {
  return c.add(ops::Gather({-1}), {asRows(c, c.input(0)), c.reshape(c.indexInput(1), {-1})});
}

Results featureVectorizer(Context& c) {
  const Ints widths = c.integers("inputdimensions");
  if (widths.size() != c.inputCount()) failInvalid("it needs a width for each of its inputs");
  Values parts;
  for (size_t index = 0; index < widths.size(); ++index) {
    Value* rows = c.add(ops::Flatten({1}), {asRows(c, floatInput(c, index))});
    Value* lacking = c.apply(ops::Sub(), {widths[index], c.size(rows, 1)});
    parts.push_back(c.add(ops::Pad(), {rows, c.list({0, 0, 0, lacking})}));
  }
  return asFloat(c.add(ops::Concat({1}), parts));
}

/// For each element of `x`, the position of the first key that equals it, or else the number of keys. NaN equals NaN.
Value* positionsAmong(Context& c, Value* x, Value* keys) {
  Value* column = c.unsqueeze(x, {-1});
  Value* matches = c.add(ops::Equal(), {column, keys});
  if (isFloat(computedType(x))) {
    Value* bothNan = c.add(ops::And(), {c.add(ops::IsNaN(), {column}), c.apply(ops::IsNaN(), {keys})});
    matches = c.add(ops::Or(), {matches, bothNan});
  }
  Value* count = c.size(keys, 0);
  return c.reduce(ops::ReduceMin, c.apply(ops::Where(), {matches, c.iota(count), count}), {-1}, false);
}

[[noreturn]] void refuseStrings() { refuse("strings are not supported; encode the categories as numbers beforehand"); }

/// A LabelEncoder's keys or values, which come in one of several attributes.
Value* encoderList(Context& c, std::string_view role) {
  const std::string floats = concat(role, "_floats");
  const std::string tensor = concat(role, "_tensor");
  if (c.has(concat(role, "_strings")) || c.has("classes_strings")) refuseStrings();
  if (c.has(floats)) return c.constant(Tensor::list(reals(c, floats)));
  if (!c.has(tensor)) return c.ints(c.required(concat(role, "_int64s"), AttributeType::Ints).integers);
  const TensorProto& proto = *c.required(tensor, AttributeType::Tensor).tensor;
  supportedType(proto.type, concat("its attribute ", tensor));
  return c.reshape(c.importer().importTensor(proto, c.graph()).value, {-1});
}

Results labelEncoder(Context& c) {
  c.ignore({"default_float", "default_int64", "default_string"});
  Value* keys = encoderList(c, "keys");
  Value* values = encoderList(c, "values");
  if (dimOf(keys, 0) != dimOf(values, 0)) failInvalid("it needs a value for each key");
  const DType dtype = computedType(values);
  Value* otherwise = c.has("default_tensor") ? encoderList(c, "default")
                     : isFloat(dtype)        ? c.constant(Tensor::list(Floats{c.real("default_float", -0.0F)}))
                                             : c.ints({c.integer("default_int64", -1)});
  Value* table = c.joined({values, c.cast(otherwise, dtype)});
  return Binding(c.add(ops::Gather(), {table, positionsAmong(c, c.input(0), keys)}), dataTypeOf(dtype));
}

Results oneHotEncoder(Context& c) {
  if (c.has("cats_strings")) refuseStrings();
  const Ints& known = c.required("cats_int64s", AttributeType::Ints).integers;
  Value* categories = c.ints(known);
  Value* x = c.indexInput(0);
  // An unknown category must then fail the run, which it does as an index out of range.
  if (!c.flag("zeros", true)) x = c.add(ops::Gather(), {categories, positionsAmong(c, x, categories)});
  return asFloat(c.cast(c.add(ops::Equal(), {c.unsqueeze(x, {-1}), categories}), DType::Float32));
}

constexpr std::string_view kTransforms = "The transform `PROBIT`; any transform of a single score";

constexpr Mapping kMappings[] = {
    {"ai.onnx.ml.ArrayFeatureExtractor", arrayFeatureExtractor},
    {"ai.onnx.ml.Binarizer", binarizer},
    {"ai.onnx.ml.FeatureVectorizer", featureVectorizer},
    {"ai.onnx.ml.Imputer", imputer},
    {"ai.onnx.ml.LabelEncoder", labelEncoder, "Strings"},
    {"ai.onnx.ml.LinearClassifier", linearClassifier, kTransforms},
    {"ai.onnx.ml.LinearRegressor", linearRegressor, kTransforms},
    {"ai.onnx.ml.Normalizer", normalizer},
    {"ai.onnx.ml.OneHotEncoder", oneHotEncoder, "Strings"},
    {"ai.onnx.ml.Scaler", scaler},
    {"ai.onnx.ml.ZipMap", zipMap},
};

}  // namespace

Mappings classicalMappings() { return kMappings; }

}  // namespace netfold::onnx::importer
