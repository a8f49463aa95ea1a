#include "runtime/epilogue.h"

#include <algorithm>
#include <utility>

#include "base/encoding.h"
#include "ops/binary.h"
#include "ops/convert.h"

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

std::optional<kernels::ByteSum> byteSumOf(const Node& node) {
  if (!node.op.is(ops::Add) && !node.op.is(ops::Sub)) return std::nullopt;
  const auto a = byteCodingOf(node.type(0));
  auto b = byteCodingOf(node.type(1));
  const auto result = byteCodingOf(node.resultType());
  if (!a || !b || !result) return std::nullopt;
  // The range of the fixed point that the kernel computes in.
  const float ratio = std::max(a->scale, b->scale) / result->scale;
  if (ratio < 0x1p-10F || ratio >= 0x1p8F) return std::nullopt;
  if (node.op.is(ops::Sub)) b->scale = -b->scale;
  return kernels::ByteSum{*a, *b, *result, binaryKernelOf(node.op)->clamp};
}

bool Epilogue::canApply(const Node& node, const Value& input) {
  const auto isScalar = [&](const Value* operand) {
    return operand == &input || (repeatsAlong(*operand, input) && operand->constant->count() == 1);
  };
  const Value* tensor = tensorReadBy(node, input);
  if (tensor != nullptr && !(Codec::of(tensor->type.element) && tensor->type.hasShapeOf(input.type))) return false;
  if (input.type.element != DType::Float32) {
    if (tabulatedOperandOf(node)) return std::all_of(node.operands.begin(), node.operands.end(), isScalar);
    return tensor != nullptr && byteSumOf(node);
  }
  if (node.resultType() != DType::Float32 && !byteCodingOf(node.resultType())) return false;
  if (node.op.is(ops::Quantize) || unaryKernelOf(node)) return node.operands[0] == &input;
  return binaryKernelOf(node.op).has_value();
}

Value* Epilogue::tensorReadBy(const Node& node, const Value& input) {
  if (!binaryKernelOf(node.op)) return nullptr;
  Value& other = otherOperand(node, input);
  return repeatsAlong(other, input) ? nullptr : &other;
}

Epilogue::Epilogue(const Group& group, const Node& producer) {
  for (const Node& node : std::span(&producer + 1, std::to_address(group.nodes.end()))) {
    if (!node.isInEpilogue) break;
    const Value& input = *std::prev(&node)->results[0];
    if (input.type.element == DType::Float32) {
      if (const auto unary = unaryKernelOf(node)) floatStages_.emplace_back(*unary);
      if (binaryKernelOf(node.op)) floatStages_.emplace_back(binaryStageOf(group, node, input));
      rounding_ = byteCodingOf(node.resultType());
    } else if (tabulatedOperandOf(node)) {
      byteStages_.emplace_back(tabulate(node));
    } else {
      byteStages_.emplace_back(SumStage{*byteSumOf(node), otherOf(group, node, input)});
    }
  }
}

Epilogue::Other Epilogue::otherOf(const Group& group, const Node& node, const Value& input) {
  Other other{.isFirst = node.operands[1] == &input};
  // Its last place is taken, because the first node may read it too, and have it packed or decoded.
  for (size_t i = 0; i < group.operands.size(); ++i) {
    if (group.operands[i] == &otherOperand(node, input)) other.operand = i;
  }
  return other;
}

Epilogue::BinaryStage Epilogue::binaryStageOf(const Group& group, const Node& node, const Value& input) {
  BinaryStage stage{*binaryKernelOf(node.op), otherOf(group, node, input)};
  if (const Value* tensor = tensorReadBy(node, input)) {
    if (tensor->type.element != DType::Float32) stage.codec = Codec::of(tensor->type.element);
    return stage;
  }
  const Floats constant = toFloats(*otherOperand(node, input).constant);
  stage.period = constant.size();
  stage.repeated.resize(constant.size() + kTile + Buffer::kPadding / sizeof(float));
  for (size_t i = 0; i < stage.repeated.size(); ++i) stage.repeated[i] = constant[i % constant.size()];
  return stage;
}

void Epilogue::applyToFloats(float* tile, size_t first, size_t count, Views operands) const {
  alignas(16) Tile decoded;  // NOLINT(*-member-init): written before it is read
  for (const auto& stage : floatStages_) {
    if (const auto* unary = std::get_if<Unary>(&stage)) {
      kernels::apply(*unary, tile, tile, count);
    } else if (const auto* binary = std::get_if<BinaryStage>(&stage)) {
      const float* other = decoded.data();
      if (binary->period > 0) {
        other = &binary->repeated[first % binary->period];
      } else if (binary->codec) {
        binary->codec->decode(operands[binary->other.operand].bytes, first, count, decoded.data());
      } else {
        other = operands[binary->other.operand].data<const float>() + first;
      }
      const bool isFirst = binary->other.isFirst;
      kernels::apply(binary->function, isFirst ? other : tile, isFirst ? tile : other, tile, count);
    }
  }
}

void Epilogue::applyToBytes(uint8_t* bytes, size_t first, size_t count, Views operands) const {
  for (const auto& stage : byteStages_) {
    if (const auto* table = std::get_if<ByteTable>(&stage)) {
      kernels::lookUp(table->data(), bytes, bytes, count);
    } else if (const auto* sum = std::get_if<SumStage>(&stage)) {
      const uint8_t* other = operands[sum->other.operand].data<const uint8_t>() + first;
      const bool isFirst = sum->other.isFirst;
      kernels::addBytes(sum->function, isFirst ? other : bytes, isFirst ? bytes : other, bytes, count);
    }
  }
}

void Epilogue::apply(void* values, void* result, size_t first, size_t count, Views operands) const {
  auto* bytes = static_cast<uint8_t*>(result);
  for (size_t done = 0; done < count && (rounding_ || !floatStages_.empty()); done += kTile) {
    float* tile = static_cast<float*>(values) + done;
    const size_t size = std::min(kTile, count - done);
    applyToFloats(tile, first + done, size, operands);
    if (rounding_) kernels::roundToBytes(*rounding_, tile, bytes + done, size);
  }
  applyToBytes(bytes, first, count, operands);
}

void Epilogue::applyToRows(Rows values, Rows result, size_t first, size_t rows, size_t columns, Views operands) const {
  if (empty()) return;
  if (columns == result.stride) return apply(values.data, result.data, first, rows * columns, operands);
  const size_t valueSize = rounding_ || byteStages_.empty() ? sizeof(float) : 1;
  const size_t resultSize = rounding_ ? 1 : valueSize;
  for (size_t row = 0; row < rows; ++row) {
    apply(values.data + row * values.stride * valueSize, result.data + row * result.stride * resultSize,
          first + row * result.stride, columns, operands);
  }
}

}  // namespace netfold::runtime
