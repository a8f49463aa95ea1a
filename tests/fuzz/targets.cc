#include "fuzz/targets.h"

#include <algorithm>
#include <cstring>
#include <new>
#include <stdexcept>

#include "base/error.h"
#include "format/container.h"
#include "format/writer/importer.h"
#include "format/writer/writer.h"
#include "ir/text/parser.h"
#include "ir/verifier.h"
#include "onnx/import.h"
#include "passes/standard.h"
#include "rewrite/pass_manager.h"
#include "tflite/import.h"
#include "torch/import.h"

namespace netfold::fuzz {
namespace {

/// Larger tensors would find no more faults, and take the time of many small ones.
constexpr size_t kMostElements = 4096;

/// Without the right checksum, no change would get past the first check.
Buffer withChecksum(std::span<const uint8_t> bytes) {
  Buffer file = Buffer::copyOf(bytes);
  if (bytes.size() < format::kChecksumSize) return file;
  const size_t checked = bytes.size() - format::kChecksumSize;
  const uint64_t checksum = format::checksum(bytes.first(checked));
  std::memcpy(file.mutableData() + checked, &checksum, sizeof checksum);
  return file;
}

Model open(std::string_view reader, std::span<const uint8_t> bytes) {
  if (reader == "onnx") return importOnnx(Buffer::copyOf(bytes));
  if (reader == "tflite") return importTflite(Buffer::copyOf(bytes));
  if (reader == "torch") return importTorch(Buffer::copyOf(bytes), {{"x", {"batch", "4"}}});
  if (reader == "nfm") return importNfm(withChecksum(bytes));
  invariant(reader == "text", "the reader is known");
  return parseModel({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

bool isSmall(const Value* value) {
  const std::optional<Shape> shape = value->type().staticShape();
  return shape && shape->count() <= kMostElements;
}

/// Runs the nodes whose tensors are small, each on its constants and otherwise on zeros.
void evaluateNodes(const Graph& graph) {
  for (const Node* node : graph.nodes()) {
    const Values results = node->results();
    if (!node->regions().empty() || !std::all_of(node->operands().begin(), node->operands().end(), isSmall) ||
        !std::all_of(results.begin(), results.end(), isSmall)) {
      continue;
    }
    std::vector<Tensor> operands;
    for (const Value* operand : node->operands()) {
      const TensorType& type = operand->type();
      operands.push_back(operand->constant() != nullptr ? *operand->constant()
                                                        : Tensor(type.element, *type.staticShape()));
    }
    evaluate(node->op(), operands, node->encoding());
  }
}

}  // namespace

void exercise(std::string_view reader, std::span<const uint8_t> bytes) {
  static const std::vector<Pass> kPasses = standardPasses();
  try {
    Model model = open(reader, bytes);
    verify(model);
    runPasses(model, kPasses);
    evaluateNodes(*importNfm(writeNfm(model)).method().graph);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::Internal) throw;
  } catch (const std::bad_alloc&) {     // NOLINT(bugprone-empty-catch): the bindings word these two
  } catch (const std::length_error&) {  // NOLINT(bugprone-empty-catch)
  }
}

}  // namespace netfold::fuzz
