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

}  // namespace

std::optional<Unary> unaryKernelOf(const Op& op, std::span<const ValueInfo* const> operands) {
  return op.is(ops::Pow) ? powerKernelOf(op, *operands[0], *operands[1]) : kernels::unaryOf(op);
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

void Epilogue::add(const Unary& function) { stages_.emplace_back(function); }

void Epilogue::add(const Binary& function, bool resultIsSecond, const Floats& constant) {
  Floats repeated(constant.size() + kTile + Buffer::kPadding / sizeof(float));
  for (size_t i = 0; i < repeated.size(); ++i) repeated[i] = constant[i % constant.size()];
  stages_.emplace_back(BinaryStage{function, resultIsSecond, 0, constant.size(), std::move(repeated)});
}

void Epilogue::add(const Binary& function, bool resultIsSecond, size_t operand) {
  stages_.emplace_back(BinaryStage{function, resultIsSecond, operand});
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
