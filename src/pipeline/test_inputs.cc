#include "pipeline/test_inputs.h"

#include <algorithm>
#include <cmath>

#include "base/encoding.h"
#include "base/error.h"
#include "base/random.h"
#include "pipeline/inputs/roles.h"
#include "pipeline/inputs/shapes.h"

namespace netfold {
namespace {

using namespace inputs;

constexpr double kBaseWork = 1e11;
constexpr double kWorkPerByte = 1000;
constexpr size_t kMaxElements = 1 << 26;
constexpr int64_t kSampleRate = 16'000;

/// Likely ones first. Inference cannot see what a branch or a loop needs, so there only running tells.
constexpr SizeGuess kGuesses[] = {{.size = 64, .cached = 3},
                                  {.size = 64},
                                  {.size = 1, .cached = 3},
                                  {.size = 224},
                                  {.size = 256, .loneAxisIsBatch = true},
                                  {.size = 512, .loneAxisIsBatch = true},
                                  {.size = 576, .loneAxisIsBatch = true},
                                  {.size = 64, .batch = 64},
                                  {.size = 16'000, .loneAxisIsBatch = true}};

bool isByte(DType dtype) { return dtype == DType::Int8 || dtype == DType::UInt8; }

/// What one sample is made from.
struct Recipe {
  Shapes shapes;
  FloatRange floats;
  /// Samples differ in their noise by this, and take turns with each flag.
  size_t number;
  /// A model may add to its indices before it looks them up, and then only small ones are safe.
  bool hasSmallIndices;
};

int64_t longestDynamicSize(const Graph& graph, const Shapes& shapes) {
  int64_t longest = 1;
  const Values inputs = graph.inputs();
  for (size_t i = 0; i < inputs.size(); ++i) {
    for (size_t axis = 0; axis < shapes[i].rank(); ++axis) {
      if (!(*inputs[i]->type().dims)[axis].isStatic()) longest = std::max(longest, shapes[i][axis]);
    }
  }
  return longest;
}

IntegerRange integersFor(const Value& input, const Shape& shape, const Recipe& recipe) {
  const auto only = [](int64_t number) { return IntegerRange{number, number}; };
  switch (roleOf(input)) {
    case Role::Mask: return only(1);
    case Role::Flag: return only(recipe.number % 2 == 0 ? 1 : 0);
    case Role::SampleRate: return only(kSampleRate);
    case Role::Length: return only(recipe.hasSmallIndices ? 1 : longestDynamicSize(input.graph(), recipe.shapes));
    default: break;
  }
  if (const std::optional<int64_t> rows = tableSizeOf(input)) {
    const int64_t largest = recipe.hasSmallIndices ? 1 : rangeOf(input.dtype()).max;
    return {0, std::min(*rows - 1, largest)};
  }
  // Wider integers are mostly indices, counts and masks.
  return isByte(input.dtype()) ? rangeOf(input.dtype()) : IntegerRange{shape.count() == 1 ? 1 : 0, 1};
}

Tensor generate(const Value& input, const Shape& shape, const Recipe& recipe, Random& random) {
  if (isFloat(input.dtype()) && roleOf(input) != Role::SampleRate) {
    Floats values(shape.count());
    for (float& value : values) value = random.uniform(recipe.floats.low, recipe.floats.high);
    return fromFloats(input.dtype(), shape, values);
  }
  const IntegerRange range = integersFor(input, shape, recipe);
  Ints values(shape.count());
  for (int64_t& value : values) value = random.integer(range.min, range.max);
  if (isFloat(input.dtype())) return fromFloats(input.dtype(), shape, Floats(values.begin(), values.end()));
  return fromInts(input.dtype(), shape, values);
}

Feeds generate(const Method& method, const Recipe& recipe) {
  Random random(recipe.number + 1);
  Feeds sample;
  size_t elements = 0;
  const Values inputs = method.graph->inputs();
  for (size_t i = 0; i < inputs.size(); ++i) {
    // An initial state is mostly zeros, which would hide a fault in what reads it.
    if (inputs[i]->defaultValue && method.stateAt(*inputs[i]) == nullptr) continue;
    elements += recipe.shapes[i].count();
    if (elements > kMaxElements) {
      fail(ErrorCode::LimitExceeded, "they would have more than ", kMaxElements, " elements");
    }
    sample.emplace(inputs[i]->name, generate(*inputs[i], recipe.shapes[i], recipe, random));
  }
  return sample;
}

enum class Finite : uint8_t { None, Some, All };

/// Outputs without elements have none that is finite: they would agree with anything.
Finite finiteElementsOf(const std::vector<Tensor>& tensors) {
  size_t finite = 0;
  size_t all = 0;
  for (const Tensor& tensor : tensors) {
    finite += static_cast<size_t>(std::ranges::count_if(toFloats(tensor), [](float x) { return std::isfinite(x); }));
    all += tensor.count();
  }
  return finite == 0 ? Finite::None : finite < all ? Finite::Some : Finite::All;
}

class CaseFinder {
 public:
  CaseFinder(const NfmFile& file, const Method& method, std::span<const FloatRange> ranges)
      : method_(method),
        ranges_(ranges),
        runner_(file.contents(), checkingOptionsFor(file, method, workAllowedFor(file))) {
    for (size_t number = 0; number < ranges.size(); ++number) refused_.push_back(number);
  }

  GeneratedCases run() && {
    std::vector<Shapes> tried;
    for (const SizeGuess& guess : kGuesses) {
      if (refused_.empty() || isOutOfWork()) break;
      Shapes shapes = chooseShapes(*method_.graph, guess);
      if (std::ranges::find(tried, shapes) == tried.end()) tryShapes(tried.emplace_back(std::move(shapes)));
    }
    if (found_.empty() && partlyFinite_) found_.push_back(std::move(*partlyFinite_));
    if (!found_.empty()) return {std::move(found_)};
    if (isOutOfWork()) return {.problem = "the model takes more work than netfold spends on generated inputs"};
    return {.problem = concat("the model refuses generated inputs (", firstProblem_, ')')};
  }

 private:
  bool isOutOfWork() const { return runner_.workLeft() < 0; }

  void tryShapes(const Shapes& shapes) {
    std::vector<size_t> notFinite;
    for (const size_t number : std::exchange(refused_, {})) {
      std::optional<TestCase> tried = tryRecipe({shapes, ranges_[number], number, false});
      if (!tried) tried = tryRecipe({shapes, ranges_[number], number, true});
      const Finite finite = tried ? finiteElementsOf(tried->outputs) : Finite::None;
      if (tried && finite == Finite::All) {
        found_.push_back(std::move(*tried));
        continue;
      }
      (tried ? notFinite : refused_).push_back(number);
      if (tried) noteProblem("its outputs are empty or not finite");
      if (finite == Finite::Some && !partlyFinite_) partlyFinite_ = std::move(tried);
    }
    // If other noise works at these sizes, then the sizes were not at fault.
    if (found_.empty()) refused_.insert(refused_.end(), notFinite.begin(), notFinite.end());
  }

  std::optional<TestCase> tryRecipe(const Recipe& recipe) {
    try {
      TestCase tried{generate(method_, recipe)};
      tried.outputs = runner_.answer(tried.inputs);
      return tried;
    } catch (const Error& error) {
      if (error.code() == ErrorCode::Internal || error.code() == ErrorCode::OutOfMemory) throw;
      noteProblem(error.what());
      return std::nullopt;
    }
  }

  void noteProblem(std::string_view problem) {
    if (firstProblem_.empty()) firstProblem_ = problem;
  }

  const Method& method_;
  std::span<const FloatRange> ranges_;
  Runner runner_;
  /// The numbers of the samples that are still to be made.
  std::vector<size_t> refused_;
  std::vector<TestCase> found_;
  std::optional<TestCase> partlyFinite_;
  std::string firstProblem_;
};

}  // namespace

GeneratedCases generateCases(const NfmFile& file, const Method& method, std::span<const FloatRange> ranges) {
  try {
    return CaseFinder(file, method, ranges).run();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::Internal || error.code() == ErrorCode::OutOfMemory) throw;
    return {.problem = concat("the model cannot be run on generated inputs (", error.what(), ')')};
  }
}

SessionOptions checkingOptionsFor(const NfmFile& file, const Method& method, std::optional<double> maxWork) {
  SessionOptions options{.method = method.name, .maxWork = maxWork};
  if (file.size() >= kLargeFileBytes) options.withoutKernels = {"winograd"};
  return options;
}

double workAllowedFor(const NfmFile& file) { return kBaseWork + kWorkPerByte * static_cast<double>(file.size()); }

Feeds nudged(const Feeds& sample, float fraction) {
  Random random(2);
  Feeds result = sample;
  for (auto& [name, tensor] : result) {
    const DType dtype = tensor.dtype();
    if (!isFloat(dtype) && !isByte(dtype)) continue;
    Floats values = toFloats(tensor.reinterpreted(dtype));
    for (float& value : values) value += random.uniform(-1, 1) * fraction * (isByte(dtype) ? INT8_MAX : value);
    tensor = fromFloats(dtype, tensor.shape(), values);
  }
  return result;
}

}  // namespace netfold
