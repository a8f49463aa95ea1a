#include "onnx/export/blocks.h"

#include <algorithm>
#include <numeric>

#include "ops/indexing.h"
#include "ops/matrix.h"

namespace netfold::onnx::out {
namespace {

/// onnxruntime's blocks are powers of two between these.
constexpr int64_t kSmallestBlock = 16;
constexpr int64_t kLargestBlock = 256;

/// A matrix of signed integers with no zero points, whose rows fall into blocks that onnxruntime takes.
struct Blocks {
  const Value* matrix;
  int64_t rows;
  int64_t columns;
  int64_t bits;
  int64_t blockSize;
  /// How many neighbours in a row have one scale in our own type: a multiple of the block size.
  int64_t sharing;

  int64_t blocksPerRow() const { return columns / blockSize; }
};

std::optional<Blocks> blocksOf(const Value* matrix) {
  const Tensor* tensor = matrix->constant();
  const Quantization* quantization = tensor != nullptr ? tensor->type().quantization() : nullptr;
  if (quantization == nullptr || tensor->shape().rank() != 2 || tensor->count() == 0) return std::nullopt;
  const bool isSigned = tensor->dtype() == DType::Int4 || tensor->dtype() == DType::Int8;
  const bool isCentred = std::ranges::count(quantization->zeroPoints, 0) == std::ssize(quantization->zeroPoints);
  const bool isAlongRows = quantization->axis == (quantization->blockSize > 0 ? 1 : 0);
  const int64_t columns = tensor->shape()[1];
  const int64_t sharing = quantization->blockSize > 0 ? quantization->blockSize : columns;
  const int64_t blockSize = std::gcd(sharing, kLargestBlock);
  if (!isSigned || !isCentred || !isAlongRows || columns % sharing != 0 || blockSize < kSmallestBlock)
    return std::nullopt;
  return Blocks{matrix, tensor->shape()[0], columns, static_cast<int64_t>(bitsOf(tensor->dtype())), blockSize, sharing};
}

/// The names of the codes, as [rows, blocks, bytes], and of the scales. A tied table is written once.
const Names& store(const Blocks& blocks, GraphWriter& writer) {
  Names& names = writer.state().blocks[blocks.matrix];
  if (!names.empty()) return names;
  const Tensor& tensor = *blocks.matrix->constant();
  // The codes are unsigned, around half their range.
  const uint8_t signBits = blocks.bits == 4 ? 0x88 : 0x80;
  Tensor codes(DType::UInt8, {blocks.rows, blocks.blocksPerRow(), blocks.blockSize * blocks.bits / 8});
  std::ranges::transform(tensor.buffer().bytes(), codes.mutableElements<uint8_t>().begin(),
                         [signBits](uint8_t byte) { return byte ^ signBits; });
  Floats scales;
  for (const float scale : tensor.type().quantization()->scales) {
    scales.insert(scales.end(), static_cast<size_t>(blocks.sharing / blocks.blockSize), scale);
  }
  return names = {writer.constant(codes), writer.constant(Tensor::of({blocks.rows, blocks.blocksPerRow()}, scales))};
}

std::string spellProduct(const Node& node, const Blocks& blocks, GraphWriter& writer) {
  constexpr int64_t kInInt8 = 4;
  const Names& stored = store(blocks, writer);
  std::string result = writer
                           .addContrib("MatMulNBits", {writer.real(node.operand(0)), stored[0], stored[1]},
                                       {{"K", blocks.columns},
                                        {"N", blocks.rows},
                                        {"bits", blocks.bits},
                                        {"block_size", blocks.blockSize},
                                        {"accuracy_level", kInInt8}})
                           .outputs[0];
  if (node.operand(2) != nullptr) result = writer.add("Add", {result, writer.real(node.operand(2))});
  return writer.clamp(result, node.attrs(ops::Linear).clamp, *node.result());
}

std::string spellLookup(const Node& node, const Blocks& blocks, GraphWriter& writer) {
  const Names& stored = store(blocks, writer);
  const std::string rows =
      writer.add("Reshape", {stored[0], writer.ints({blocks.rows, blocks.columns * blocks.bits / 8})});
  return writer
      .addContrib("GatherBlockQuantized", {rows, writer.real(node.operand(1)), stored[1]},
                  {{"bits", blocks.bits},
                   {"block_size", blocks.blockSize},
                   {"gather_axis", int64_t{0}},
                   {"quantize_axis", int64_t{1}}})
      .outputs[0];
}

bool multipliesIntegers(const Node& node) { return node.is(ops::Linear) && node.attrs(ops::Linear).dynamicInt8; }

}  // namespace

bool multipliesInt4(const Node& node) { return multipliesIntegers(node) && node.operand(1)->dtype() == DType::Int4; }

std::optional<std::string> spellOnBlocks(const Node& node, GraphWriter& writer) {
  const bool isLookup = node.is(ops::Gather) && node.attrs(ops::Gather).axis == 0;
  if (!writer.state().multipliesInt4 || (!isLookup && !multipliesIntegers(node))) return std::nullopt;
  const std::optional<Blocks> blocks = blocksOf(node.operand(isLookup ? 0 : 1));
  if (!blocks) return std::nullopt;
  return isLookup ? spellLookup(node, *blocks, writer) : spellProduct(node, *blocks, writer);
}

}  // namespace netfold::onnx::out
