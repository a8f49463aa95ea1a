// Computes each value once. All but the random operators are functions of their attributes, operands and encoding, so
// two nodes that agree in those agree in their results. So do two small integer tensors whose elements are the same
// expressions in the inputs' sizes, however each was computed.
#include <algorithm>
#include <unordered_map>

#include "base/text.h"
#include "passes/passes.h"
#include "rewrite/rewriter.h"

namespace netfold::passes {
namespace {

constexpr const char* kTwinNodes = "twin-nodes";
constexpr const char* kEqualSizes = "equal-sizes";

template <class T>
void appendBytes(std::string& key, const T* items, size_t count) {
  key.append(reinterpret_cast<const char*>(&count), sizeof count);
  key.append(reinterpret_cast<const char*>(items), count * sizeof(T));
}

/// Two nodes have equal keys exactly when they apply the same operator to the same operands.
std::string keyOf(const Node& node) {
  std::string key(node.op().name());
  key += '\0';
  Values operands = node.operands();
  if (node.op().has(kCommutative)) std::sort(operands.begin(), operands.end(), std::less<>());
  appendBytes(key, operands.data(), operands.size());
  for (const Attribute& attribute : node.op().allAttributes()) {
    std::visit(
        [&]<class T>(const T& value) {
          if constexpr (std::is_arithmetic_v<T>) {
            appendBytes(key, &value, 1);
          } else {
            appendBytes(key, value.data(), value.size());
          }
        },
        attribute.value);
  }
  if (const Encoding& encoding = node.encoding()) {
    key += nameOf(encoding->storage());
    if (const Quantization* quantization = encoding->quantization()) {
      key += concat(' ', quantization->axis, ' ', quantization->blockSize, ' ');
      appendBytes(key, quantization->scales.data(), quantization->scales.size());
      appendBytes(key, quantization->zeroPoints.data(), quantization->zeroPoints.size());
    }
  }
  return key;
}

/// Null unless the node's one result is known in terms of dynamic sizes. Static ones become constants instead.
const Dims* symbolicElementsOf(const Node& node) {
  if (node.resultCount() != 1) return nullptr;
  const std::optional<Dims>& elements = node.result()->info().elements;
  if (!elements || std::any_of(elements->begin(), elements->end(), std::mem_fn(&Dim::isUnknown))) return nullptr;
  return std::all_of(elements->begin(), elements->end(), std::mem_fn(&Dim::isStatic)) ? nullptr : &*elements;
}

class TwinFinder {
 public:
  TwinFinder(PassContext& context, Graph& graph) : context_(context), graph_(graph), rewriter_(graph) {}

  /// Visits the nodes in order, so that a node's operands have merged before it is looked up.
  void run() {
    for (Node* node : graph_.nodes()) {
      if (node->isErased() || !node->hasUses() || node->op().has(kControlFlow) || node->op().has(kRandom)) continue;
      if (!mergeByElements(node)) mergeByKey(node);
    }
  }

 private:
  /// The node that came first with this key and still stands.
  static Node* firstWith(std::unordered_map<std::string, Node*>& seen, std::string key, Node* node) {
    Node*& first = seen[std::move(key)];
    if (first == nullptr || first->isErased()) first = node;
    return first;
  }

  bool mergeByElements(Node* node) {
    const Dims* elements = symbolicElementsOf(*node);
    if (elements == nullptr) return false;
    const TensorType& type = node->result()->type();
    Node* first = firstWith(byElements_, concat(type.dtype(), type.dims.value_or(Dims{}), *elements), node);
    // A size's name may be spelled like an expression, so equal keys are not yet proof.
    if (first == node || first->result()->info().elements != *elements) return false;
    merge(node, first, kEqualSizes, "reuses an earlier value that holds the same sizes");
    return true;
  }

  void mergeByKey(Node* node) {
    Node* first = firstWith(byKey_, keyOf(*node), node);
    if (first != node) merge(node, first, kTwinNodes, "merged two nodes that compute the same");
  }

  void merge(Node* node, Node* first, const char* rule, const char* message) {
    context_.changed(rule, message, Sources(std::vector{first->sources.first(), node->sources.first()}));
    first->sources.merge(node->sources);
    rewriter_.replace(node, first->results());
  }

  PassContext& context_;
  Graph& graph_;
  Rewriter rewriter_;
  std::unordered_map<std::string, Node*> byKey_;
  std::unordered_map<std::string, Node*> byElements_;
};

}  // namespace

Pass subexpressions() {
  return {
      .name = "merge-subexpressions",
      .description = "Computes common subexpressions once",
      .needs = {"pool-constants"},
      .toFixedPoint = true,
      .run =
          [](PassContext& context) { context.forEachGraph([&](Graph& graph) { TwinFinder(context, graph).run(); }); },
      .rules = {kTwinNodes, kEqualSizes}};
}

}  // namespace netfold::passes
