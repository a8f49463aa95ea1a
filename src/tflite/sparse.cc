// A sparse tensor is a tree with a level for each axis, and then one for each axis of its blocks. A level is either
// dense or compressed as the rows of a CSR matrix are. The stored elements are the leaves, in order.
#include "tflite/sparse.h"

#include <algorithm>

#include "base/checked.h"

namespace netfold::tflite {
namespace {

[[noreturn]] void failSparse() { failInvalid("the index of a sparse tensor does not fit its shape or its data"); }

Ints indicesOf(schema::IndexVector kind, const void* table) {
  const auto widen = [](const auto* vector) {
    const auto entries = entriesOf(vector != nullptr ? vector->values() : nullptr);
    return Ints(entries.begin(), entries.end());
  };
  switch (kind) {
    case schema::IndexVector::Int32Vector: return widen(static_cast<const schema::Int32Vector*>(table));
    case schema::IndexVector::Uint16Vector: return widen(static_cast<const schema::Uint16Vector*>(table));
    case schema::IndexVector::Uint8Vector: return widen(static_cast<const schema::Uint8Vector*>(table));
    default: return {};
  }
}

int64_t at(const Ints& values, int64_t index) {
  if (index < 0 || index >= std::ssize(values)) failSparse();
  return values[static_cast<size_t>(index)];
}

struct Level {
  /// The tensor's axis that this level walks, and how far one step of it goes along that axis.
  size_t axis;
  int64_t step;
  bool isCompressed;
  int64_t denseSize;
  Ints segments;
  Ints indices;
};

std::vector<Level> levelsOf(const schema::Sparsity& sparsity, size_t rank) {
  const Ints order = intsOf(sparsity.traversal_order());
  const Ints blockAxes = intsOf(sparsity.block_map());
  if (order.size() != rank + blockAxes.size() || blockAxes.size() > rank) failSparse();
  std::vector<Level> levels;
  for (const int64_t walked : order) {
    const schema::SparseLevel& level = *entryOf(sparsity.levels(), std::ssize(levels), "level of a sparse tensor");
    const int64_t block = walked - static_cast<int64_t>(rank);
    const size_t axis = resolveAxis(block < 0 ? walked : at(blockAxes, block), rank);
    Ints segments = indicesOf(level.segments_type(), level.segments());
    if (level.is_compressed() ? !std::is_sorted(segments.begin(), segments.end()) : level.dense_size() < 1)
      failSparse();
    for (Level& outer : levels) {
      if (outer.axis == axis) outer.step = checkedMul(outer.step, level.dense_size());
    }
    levels.push_back({axis, 1, level.is_compressed(), level.dense_size(), std::move(segments),
                      indicesOf(level.indices_type(), level.indices())});
  }
  return levels;
}

struct Spreader {
  const TensorView& dense;
  size_t elementSize;
  std::span<const uint8_t> stored;

  void visit(std::span<const Level> levels, int64_t parent, Shape position) {
    if (levels.empty()) return place(position);
    const Level& level = levels.front();
    const int64_t first = level.isCompressed ? at(level.segments, parent) : checkedMul(parent, level.denseSize);
    const int64_t last =
        level.isCompressed ? at(level.segments, checkedAdd(parent, 1)) : checkedAdd(first, level.denseSize);
    const int64_t origin = position[level.axis];
    for (int64_t child = first; child < last; ++child) {
      const int64_t index = level.isCompressed ? at(level.indices, child) : child - first;
      position[level.axis] = checkedAdd(origin, checkedMul(index, level.step));
      visit(levels.subspan(1), child, position);
    }
  }

  void place(const Shape& position) {
    if (stored.size() < elementSize) failSparse();
    int64_t offset = 0;
    for (size_t axis = 0; axis < position.rank(); ++axis) {
      if (position[axis] < 0 || position[axis] >= dense.shape[axis]) failSparse();
      offset = offset * dense.shape[axis] + position[axis];
    }
    std::copy_n(stored.begin(), elementSize, dense.data<uint8_t>() + static_cast<size_t>(offset) * elementSize);
    stored = stored.subspan(elementSize);
  }
};

}  // namespace

Tensor densify(const schema::Sparsity& sparsity, const ElementType& type, const Shape& shape,
               std::span<const uint8_t> stored) {
  if (type.storage() == DType::Int4) unsupported("a sparse int4 tensor");
  Tensor dense(type, shape);
  Spreader spreader{dense.view(), byteSizeOf(type.storage(), 1), stored};
  spreader.visit(levelsOf(sparsity, shape.rank()), 0, Shape(Ints(shape.rank())));
  return dense;
}

}  // namespace netfold::tflite
