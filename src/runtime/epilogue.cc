#include "runtime/epilogue.h"

#include <algorithm>
#include <utility>

#include "base/encoding.h"
#include "ops/binary.h"

namespace netfold::runtime {
namespace {

using kernels::Binary;
using kernels::Unary;

std::optional<Unary> powerKernelOf(const Op& op, const ValueInfo& base, const ValueInfo& exponent) {
  if (!exponent.constant || exponent.constant->count() != 1 || !op.attrs(ops::Pow).isNone()) return std::nullopt;
  // An exponent of higher rank would add axes to the result.
  if (exponent.constant->shape().rank() > (base.type.dims ? base.type.dims->size() : 0)) return std::nullopt;
  return kernels::powerOf(toFloats(*exponent.constant)[0]);
}

Value& otherOperand(const Node& node, const Value& input) { return *node.operands[node.operands[0] == &input ? 1 : 0]; }

/// Whether it is a constant that broadcasting repeats along `input`: one number, or one for each index of the last
/// axis.
bool repeatsAlong(const Value& value, const Value& input) {
  if (!value.constant) return false;
  const Shape& shape = value.constant->shape();
  const std::optional<Dims>& dims = input.type.dims;
  if (shape.rank() == 0) return true;
  if (!dims || shape.rank() > dims->size() || shape.count() == 0) return false;
  return shape.count(0, shape.rank() - 1) == 1 && (shape.back() == 1 || dims->back() == shape.back());
}

}  // namespace

std::optional<Unary> unaryKernelOf(const Node& node) {
  const Op& op = node.op;
  return op.is(ops::Pow) ? powerKernelOf(op, *node.operands[0], *node.operands[1]) : kernels::unaryOf(op);
}

std::optional<Binary> binaryKernelOf(const Op& op) {
  static constexpr std::pair<const OpDef*, Binary::Kind> kClamped[] = {
      {&ops::Add, Binary::Add}, {&ops::Sub, Binary::Sub}, {&ops::Mul, Binary::Mul},
      {&ops::Div, Binary::Div}, {&ops::Min, Binary::Min}, {&ops::Max, Binary::Max}};
  for (const auto& [def, kind] : kClamped) {
    if (op.is(*def)) return Binary{kind, op.attrs(ops::Add)};
  }
  return op.is(ops::PRelu) ? std::optional(Binary{Binary::PRelu}) : std::nullopt;
}

bool Epilogue::canApply(const Node& node, const Value& input) {
  if (unaryKernelOf(node)) return node.operands[0] == &input;
  if (!binaryKernelOf(node.op)) return false;
  const Value* tensor = tensorReadBy(node, input);
  return tensor == nullptr || (tensor->type.element == DType::Float32 && tensor->type.hasShapeOf(input.type));
}

Value* Epilogue::tensorReadBy(const Node& node, const Value& input) {
  if (!binaryKernelOf(node.op)) return nullptr;
  Value& other = otherOperand(node, input);
  return repeatsAlong(other, input) ? nullptr : &other;
}

Epilogue::Epilogue(const Group& group, const Node& producer) {
  for (const Node& node : std::span(&producer + 1, std::to_address(group.nodes.end()))) {
    if (!node.isInEpilogue) break;
    if (const auto unary = unaryKernelOf(node)) {
      stages_.emplace_back(*unary);
    } else {
      stages_.emplace_back(binaryStageOf(group, node, *std::prev(&node)->results[0]));
    }
  }
}

Epilogue::BinaryStage Epilogue::binaryStageOf(const Group& group, const Node& node, const Value& input) {
  BinaryStage stage{*binaryKernelOf(node.op), node.operands[1] == &input};
  if (const Value* tensor = tensorReadBy(node, input)) {
    // Its last place is taken, because the first node may read it too, and have it packed or decoded.
    for (size_t i = 0; i < group.operands.size(); ++i) {
      if (group.operands[i] == tensor) stage.operand = i;
    }
    return stage;
  }
  const Floats constant = toFloats(*otherOperand(node, input).constant);
  stage.period = constant.size();
  stage.repeated.resize(constant.size() + kTile + Buffer::kPadding / sizeof(float));
  for (size_t i = 0; i < stage.repeated.size(); ++i) stage.repeated[i] = constant[i % constant.size()];
  return stage;
}

void Epilogue::apply(float* values, size_t first, size_t count, Views operands) const {
  if (empty()) return;
  for (size_t done = 0; done < count; done += kTile) {
    float* tile = values + done;
    const size_t size = std::min(kTile, count - done);
    for (const auto& stage : stages_) {
      if (const auto* unary = std::get_if<Unary>(&stage)) {
        kernels::apply(*unary, tile, tile, size);
      } else if (const auto* binary = std::get_if<BinaryStage>(&stage)) {
        const float* other = binary->period > 0 ? &binary->repeated[(first + done) % binary->period]
                                                : operands[binary->operand].data<const float>() + first + done;
        const bool swapped = binary->resultIsSecond;
        kernels::apply(binary->function, swapped ? other : tile, swapped ? tile : other, tile, size);
      }
    }
  }
}

void Epilogue::applyToRows(float* result, size_t first, size_t rows, size_t columns, size_t stride,
                           Views operands) const {
  if (empty()) return;
  if (columns == stride) return apply(result + first, first, rows * columns, operands);
  for (size_t row = 0; row < rows; ++row, first += stride) apply(result + first, first, columns, operands);
}

}  // namespace netfold::runtime
