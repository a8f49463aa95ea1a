// Moving elements of one byte or of four.
#include <algorithm>

#include "base/encoding.h"
#include "ops/movement.h"
#include "runtime/xnnpack/operator.h"
#include "runtime/xnnpack/steps.h"

namespace netfold::runtime::xnnpack {
namespace {

using Sizes = std::array<size_t, kMaxRank>;

template <class Numbers>
Sizes sizesOf(const Numbers& numbers) {
  Sizes sizes{};
  std::copy(numbers.begin(), numbers.end(), sizes.begin());
  return sizes;
}

bool canMove(const Node& node) {
  const int bits = bitsOf(node.resultType().storage());
  return node.keepsStoredElements() && (bits == 8 || bits == 32);
}

class MovingStep : public Step {
 public:
  MovingStep(const Node& node, const Engine& engine)
      : op(engine), movesBytes(bitsOf(node.resultType().storage()) == 8) {}

  Operator op;
  const bool movesBytes;
};

class TransposeStep final : public MovingStep {
 public:
  TransposeStep(const Node& node, const Engine& engine) : MovingStep(node, engine), movement_(node.op) {
    check((movesBytes ? xnn_create_transpose_nd_x8 : xnn_create_transpose_nd_x32)(0, op.reset()));
  }

  Workspace reshape(Views operands, Views results) override {
    const auto [shape, perm] = asTranspose(operands[0].shape, results[0].shape);
    if (shape.rank() == 0 || shape.rank() > XNN_MAX_TENSOR_DIMS) return std::nullopt;
    const auto reshape = movesBytes ? xnn_reshape_transpose_nd_x8 : xnn_reshape_transpose_nd_x32;
    check(reshape(op.get(), shape.rank(), sizesOf(shape).data(), perm.data(), op.pool()));
    return 0;
  }

  void run(Views operands, Views results, uint8_t*) override {
    const auto setup = movesBytes ? xnn_setup_transpose_nd_x8 : xnn_setup_transpose_nd_x32;
    op.run(setup(op.get(), operands[0].bytes, results[0].bytes));
  }

 private:
  /// The shape to see the operand as, and the permutation of that.
  std::pair<Shape, Sizes> asTranspose(const Shape& x, const Shape& y) const {
    if (movement_.is(ops::Transpose)) return {x, sizesOf(movement_.attrs(ops::Transpose).perm)};
    const auto [block, channelsOuter] = movement_.attrs(ops::DepthToSpace);
    if (movement_.is(ops::SpaceToDepth)) {
      return {{y[0] * y[1], block, y[2], block, x[3]}, channelsOuter ? Sizes{0, 2, 4, 1, 3} : Sizes{0, 2, 1, 3, 4}};
    }
    if (channelsOuter) return {{x[0] * x[1], x[2], y[3], block, block}, {0, 3, 1, 4, 2}};
    return {{x[0] * x[1], x[2], block, block, y[3]}, {0, 2, 1, 3, 4}};
  }

  Op movement_;
};

class PadStep final : public MovingStep {
 public:
  PadStep(const Node& node, const Engine& engine, const Tensor& value) : MovingStep(node, engine) {
    const auto create = movesBytes ? xnn_create_constant_pad_nd_x8 : xnn_create_constant_pad_nd_x32;
    check(create(value.buffer().data(), 0, op.reset()));
  }

  Workspace reshape(Views operands, Views) override {
    const Shape& shape = operands[0].shape;
    const size_t rank = shape.rank();
    if (operands[1].bytes == nullptr || rank == 0 || rank > XNN_MAX_TENSOR_DIMS || shape.count() == 0)
      return std::nullopt;
    const Ints pads = toInts(Tensor::borrow(operands[1]));
    if (std::any_of(pads.begin(), pads.end(), [](int64_t pad) { return pad < 0; })) return std::nullopt;
    const auto reshape = movesBytes ? xnn_reshape_constant_pad_nd_x8 : xnn_reshape_constant_pad_nd_x32;
    check(reshape(op.get(), rank, sizesOf(shape).data(), sizesOf(std::span(pads).first(rank)).data(),
                  sizesOf(std::span(pads).last(rank)).data(), op.pool()));
    return 0;
  }

  void run(Views operands, Views results, uint8_t*) override {
    const auto setup = movesBytes ? xnn_setup_constant_pad_nd_x8 : xnn_setup_constant_pad_nd_x32;
    op.run(setup(op.get(), operands[0].bytes, results[0].bytes));
  }
};

}  // namespace

StepPointer makeTranspose(const Node& node, Engine& engine) {
  return canMove(node) ? std::make_unique<TransposeStep>(node, engine) : nullptr;
}

StepPointer makePad(const Node& node, Engine& engine) {
  const ElementType& type = node.resultType();
  if (!canMove(node) || type.decoded() != DType::Float32 || node.op.attrs(ops::Pad).mode != ops::PadMode::Constant ||
      !node.isConstantOrAbsent(2)) {
    return nullptr;
  }
  return std::make_unique<PadStep>(node, engine,
                                   fromFloats(type, {}, node.has(2) ? toFloats(*node.constant(2)) : Floats{0}));
}

}  // namespace netfold::runtime::xnnpack
