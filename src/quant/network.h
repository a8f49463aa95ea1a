#pragma once

#include <unordered_map>

#include "ir/model.h"
#include "ir/op_facts.h"
#include "measure/structure.h"
#include "quant/domains.h"
#include "quant/options.h"

namespace netfold::quant {

/// Beside a weighted layer's weights, a smaller constant saves too little to be worth storing in fewer bits.
inline constexpr size_t kLargeConstant = 1024;

/// A node whose arithmetic or constants can be quantized.
struct Layer {
  enum class Kind : uint8_t {
    /// Conv, ConvTranspose or Linear with float weights.
    Weighted,
    /// An embedding or a recurrent layer: its weights have rows to scale, but it computes in float.
    Table,
    Plain,
  };

  /// Whether other layers have the same weights.
  enum class Sharing : uint8_t {
    None,
    Shared,
    /// They are both an embedding table and a weighted layer's, as in a language model that ties its head.
    Tied,
  };

  Node* node;
  Kind kind;
  /// The operands that are float constants and may be stored in fewer bits. Never a bias.
  std::vector<size_t> weightOperands;
  size_t weightCount = 0;
  /// The operands that an int8 kernel would take as int8. Empty where there is no kernel, or no way to observe them.
  Values activations;
  /// The node of the first method's own graph that is or holds it. Null in another method.
  const Node* host = nullptr;
  LayerSettings settings;
  Guard guard = Guard::None;
  Sharing sharing = Sharing::None;

  bool hasInt8Kernel() const { return !activations.empty(); }
  /// Whether each result sums over many channels, which is where integers are faster than floats.
  bool isDense() const;
  Value* result() const { return node->result(); }
  const Tensor& weights() const { return *node->operand(weightOperands[0])->constant(); }
};

/// Whether the options want it int8, whatever that gains or costs.
bool isForcedToInt8(const Layer& layer, const Options& options);
/// Whether what a Gather reads from counts as weights.
bool isEmbeddingTable(const Tensor& table);
/// Whether the int8 kernel of a node with weights can give floats. Those of depthwise and transposed convolutions can
/// only give int8, so such a node with a float result computes in float.
bool givesFloatsFromInt8(const Node& node);

/// A float model as the quantizer sees it. The model's constants may change while this lives; its nodes only by
/// `insertGains`.
class Network {
 public:
  Network(const Model& model, const Options& options);

  const Model& model() const { return model_; }
  /// The first method's, which is the one that samples run.
  Graph& graph() const { return *model_.method().graph; }
  /// In the order in which they run.
  const std::vector<Layer>& layers() const { return layers_; }
  size_t indexOf(const Layer& layer) const { return static_cast<size_t>(&layer - layers_.data()); }
  /// Null if the node is null or no layer.
  const Layer* layerOf(const Node* node) const;

  /// The values to observe, in order: float inputs, what layers with an int8 kernel read and give, and float outputs.
  const Values& activations() const { return activations_; }
  /// Whether no layer with weights comes after the node.
  bool isLast(const Node& node) const { return !beforeWeights_.contains(&node); }
  /// What the last layers give, before any Softmax, box decoding or selection. Noise is measured here, because those
  /// hide it, mix unlike quantities, or change shape.
  const Values& heads() const { return heads_; }
  /// Null unless it is a language model. Its logits are then its only head, and its only comparable output.
  const Value* logits() const { return logits_; }
  /// For each output, whether it can be held to another model's element by element. It cannot if it holds no real
  /// numbers, or if a selection such as TopK decides what stands where.
  const std::vector<bool>& comparableOutputs() const { return comparableOutputs_; }
  /// Whether it has an operator that some numbers lie outside the domain of: see domains.h.
  bool hasDomains() const { return hasDomains_; }

  /// Has these readers of an activation read its product with a gain for each channel, which is a new activation. The
  /// product is no layer, and so always computes in float.
  Value* insertGains(Value* activation, std::span<const Use> uses, const Floats& gains);

 private:
  void findActivations();
  void findHeads();
  void findLogits(const std::string& name);

  const Model& model_;
  std::vector<Layer> layers_;
  std::unordered_map<const Node*, size_t> indices_;
  Values activations_;
  std::unordered_set<const Node*> beforeWeights_;
  Values heads_;
  const Value* logits_ = nullptr;
  std::vector<bool> comparableOutputs_;
  bool hasDomains_;
};

}  // namespace netfold::quant
