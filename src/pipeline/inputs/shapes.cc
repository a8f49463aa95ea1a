// A model seldom declares what it needs of a dynamic size: 80 channels, 3,000 frames, or more sound than one window.
// The node that fails tells, though, since its operands hold both the size that came and the size that should have.
#include "pipeline/inputs/shapes.h"

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "base/error.h"
#include "ops/shape_context.h"
#include "pipeline/inputs/roles.h"

namespace netfold::inputs {
namespace {

constexpr int64_t kSecondOfSound = 16'000;
constexpr int64_t kMaxSize = 1 << 20;
/// How many nodes one search may infer.
constexpr int64_t kMaxInferences = 100'000;

struct Axis {
  size_t input;
  size_t axis;
};

/// Sets of axes that get one size, by a name for each set.
using Groups = std::map<std::string, std::vector<Axis>>;

bool isBatch(const Value& input, size_t axis, const SizeGuess& guess) {
  const Dims& dims = *input.type().dims;
  if (mentions(concat(dims[axis]), {"batch"})) return true;
  if (axis == 0) return dims.size() > 1 || roleOf(input) == Role::Length;
  return guess.loneAxisIsBatch && std::ranges::count_if(dims, std::not_fn(&Dim::isStatic)) == 1;
}

class ShapeSearch {
 public:
  ShapeSearch(const Graph& graph, const SizeGuess& guess) : graph_(graph.clone()), inputs_(graph_->inputs()) {
    for (const Value* input : inputs_) addInput(*input, guess);
  }

  Shapes run() && {
    for (Fit fit = measure(shapes_); fit.misfit != nullptr && improve(fit);) fit = measure(shapes_);
    return std::move(shapes_);
  }

 private:
  struct Fit {
    /// How many nodes, from the first, take the shapes.
    size_t nodes = 0;
    /// The node that does not.
    const Node* misfit = nullptr;
  };

  void addInput(const Value& input, const SizeGuess& guess) {
    const std::optional<Dims>& dims = input.type().dims;
    if (!dims) fail(ErrorCode::InvalidInput, "the rank of the input ", quote(input.name), " is not known");
    Shape& shape = shapes_.emplace_back(input.defaultValue ? input.defaultValue->shape() : Shape());
    for (size_t axis = shape.rank(); axis < dims->size(); ++axis) {
      const Dim& dim = (*dims)[axis];
      if (dim.isStatic()) {
        shape.append(dim.value());
        continue;
      }
      int64_t size = roleOf(input) == Role::Sound ? kSecondOfSound : guess.size;
      if (isBatch(input, axis, guess)) {
        size = guess.batch;
      } else if (roleOf(input) == Role::Cache) {
        size = guess.cached;
      } else if (coversCache(input, axis)) {
        size += guess.cached;
      }
      std::vector<Axis>& group = groups_[sizeGroupOf(input, axis)];
      shape.append(group.empty() ? size : sizeOf(group[0]));
      group.push_back({shapes_.size() - 1, axis});
    }
  }

  int64_t sizeOf(const Axis& axis) const { return shapes_[axis.input][axis.axis]; }

  Fit measure(const Shapes& shapes) {
    for (size_t i = 0; i < inputs_.size(); ++i) {
      graph_->setInputType(inputs_[i], {inputs_[i]->type().element, dimsOf(shapes[i])});
    }
    Fit fit;
    for (Node* node = graph_->firstNode(); node != nullptr; node = node->next(), ++fit.nodes) {
      --inferencesLeft_;
      try {
        Graph::inferTypes(node);
      } catch (const Error& error) {
        if (error.code() == ErrorCode::OutOfMemory) throw;
        return {fit.nodes, node};
      }
    }
    return fit;
  }

  /// Makes the one change that gets furthest past the misfit, and tells whether any gets past it.
  bool improve(const Fit& fit) {
    const std::set<int64_t> numbers = numbersAt(*fit.misfit);
    Shapes best;
    size_t furthest = fit.nodes;
    const auto tryAxes = [&](std::span<const Axis> axes, const Ints& sizes) {
      for (const int64_t size : sizes) {
        if (inferencesLeft_ <= 0 || furthest == graph_->nodeCount()) return;
        Shapes changed = shapes_;
        for (const Axis& axis : axes) changed[axis.input][axis.axis] = size;
        const size_t reached = measure(changed).nodes;
        if (reached > furthest) best = std::move(changed);
        furthest = std::max(furthest, reached);
      }
    };
    for (const auto& [name, axes] : groups_) tryAxes(axes, sizesToTry(sizeOf(axes[0]), numbers));
    // Sizes of one name may have to differ.
    for (const auto& [name, axes] : groups_) {
      for (size_t i = 0; best.empty() && axes.size() > 1 && i < axes.size(); ++i) {
        tryAxes({&axes[i], 1}, sizesToTry(sizeOf(axes[i]), numbers));
      }
    }
    // A size of 1 fits almost anywhere and tests almost nothing, so it comes last.
    for (const auto& [name, axes] : groups_) tryAxes(axes, best.empty() ? Ints{1} : Ints{});
    if (best.empty()) return false;
    shapes_ = std::move(best);
    return true;
  }

  /// The sizes of the node's operands, their counts of elements, and the same of any shape that an operand holds.
  static std::set<int64_t> numbersAt(const Node& node) {
    std::set<int64_t> numbers;
    const auto add = [&](const Dim& dim) {
      if (dim.isStatic() && dim.value() > 0 && dim.value() <= INT32_MAX) numbers.insert(dim.value());
    };
    for (const Value* operand : node.operands()) {
      for (const std::optional<Dims>& dims : {operand->type().dims, operand->info().elements}) {
        if (!dims) continue;
        std::ranges::for_each(*dims, add);
        add(productOf(*dims));
        add(productOf(*dims) * -1);
      }
    }
    return numbers;
  }

  /// The larger sizes and then the smaller ones, each nearest first.
  static Ints sizesToTry(int64_t size, const std::set<int64_t>& numbers) {
    std::set<int64_t> sizes{size * 8, size * 64, kSecondOfSound, kSecondOfSound * 4};
    for (const int64_t came : numbers) {
      for (const int64_t wanted : numbers) {
        sizes.insert(size + wanted - came);
        if (size * wanted % came == 0) sizes.insert(size * wanted / came);
      }
    }
    std::erase_if(sizes, [&](int64_t other) { return other <= 1 || other == size || other > kMaxSize; });
    Ints ordered(sizes.upper_bound(size), sizes.end());
    ordered.insert(ordered.end(), std::make_reverse_iterator(sizes.lower_bound(size)), sizes.rend());
    return ordered;
  }

  std::unique_ptr<Graph> graph_;
  Values inputs_;
  Shapes shapes_;
  Groups groups_;
  int64_t inferencesLeft_ = kMaxInferences;
};

}  // namespace

Shapes chooseShapes(const Graph& graph, const SizeGuess& guess) { return ShapeSearch(graph, guess).run(); }

}  // namespace netfold::inputs
