#include "runtime/graph_builder.h"

#include <utility>

#include "ops/control_flow.h"
#include "ops/cost.h"
#include "runtime/fusion.h"
#include "runtime/kernel_table.h"

namespace netfold::runtime {
namespace {

void checkElement(const TensorType& type, const ElementType& wanted, const char* what) {
  if (type.element != wanted) fail(ErrorCode::InvalidModel, what, " has the wrong type");
}

class GraphBuilder {
 public:
  GraphBuilder(Engine& engine, bool mayNeverRun) : engine_(engine), mayNeverRun_(mayNeverRun) {}

  Graph build(format::Graph& source, std::vector<ValueInfo> inputs) {
    countUses(source);
    graph_.inputCount = inputs.size();
    for (ValueInfo& input : inputs) define(std::move(input));
    for (const format::Constant& constant : std::exchange(source.constants, {})) define(ValueInfo::of(constant.tensor));
    for (format::Node& node : std::exchange(source.nodes, {})) addNode(node);
    for (const format::ValueId id : source.outputs) graph_.outputs.push_back(&graph_.values[id]);
    graph_.groups = groupNodes(std::move(nodes_), graph_.values.size(), engine_);
    return std::move(graph_);
  }

 private:
  void countUses(const format::Graph& source) {
    size_t count = source.inputs.size() + source.constants.size();
    for (const format::Node& node : source.nodes) count += node.resultNames.size();
    graph_.values = std::vector<Value>(count);
    for (const format::Node& node : source.nodes) {
      for (const format::ValueId id : node.operands) ++graph_.values[id].uses;
    }
    for (const format::ValueId id : source.outputs) ++graph_.values[id].uses;
  }

  Value* define(ValueInfo info) {
    Value& value = graph_.values[defined_];
    value.id = defined_++;
    value.isConstant = info.constant.has_value();
    if (value.uses == 0) info.constant.reset();
    static_cast<ValueInfo&>(value) = std::move(info);
    return &value;
  }

  void addNode(format::Node& source) {
    Node node{.op = source.op,
              .kernelHint = std::string(findKernelHint(source.hints)),
              .encoding = source.encoding,
              .sources = std::move(source.sources)};
    for (const format::ValueId id : source.operands) node.operands.push_back(&graph_.values[id]);
    std::vector<ValueInfo> results;
    try {
      results = node.op.has(kControlFlow) ? buildControlFlow(node, source.regions) : foldOrInfer(node);
      if (results.size() != source.resultNames.size()) fail(ErrorCode::InvalidModel, "has the wrong number of results");
    } catch (const Error& error) {
      throw node.blame(error);
    }
    const bool isFolded = !results.empty() && results[0].constant;
    for (ValueInfo& result : results) node.results.push_back(define(std::move(result)));
    if (isFolded) {
      for (Value* operand : node.operands) operand->release();
    } else {
      nodes_.push_back(std::move(node));
    }
  }

  std::vector<ValueInfo> foldOrInfer(Node& node) const {
    std::vector<const ValueInfo*> operands(node.operands.begin(), node.operands.end());
    try {
      if (!givesConstants(node.op, operands)) return inferResults(node.op, operands, node.encoding);
      std::vector<Tensor> constants;
      for (const ValueInfo* operand : operands) constants.push_back(*operand->constant);
      if (engine_.workLeft) engine_.spend(estimateWork(node.op, constants, node.encoding));
      std::vector<ValueInfo> results;
      for (const Tensor& result : evaluate(node.op, constants, node.encoding)) results.push_back(ValueInfo::of(result));
      return results;
    } catch (const Error& error) {
      if (!mayNeverRun_ || error.code() == ErrorCode::OutOfMemory) throw;
    }
    // The error comes back if the region does run. Until then, only the element types have to fit.
    node.fitsOperands = false;
    std::vector<ValueInfo> vague(operands.size());
    for (size_t i = 0; i < operands.size(); ++i) {
      vague[i].type.element = operands[i]->type.element;
      operands[i] = &vague[i];
    }
    return inferResults(node.op, operands, node.encoding);
  }

  /// A region's inputs line up with the node's last operands. The first `varying` of them differ from trip to trip.
  void addRegion(Node& node, format::Graph& region, size_t varying) const {
    std::vector<ValueInfo> inputs;
    for (const ValueInfo* operand : std::span(node.operands).last(region.inputs.size())) {
      if (inputs.size() < varying) {
        inputs.push_back({{operand->type.element}});
      } else {
        inputs.push_back(operand->constant ? *operand : ValueInfo{operand->type});
      }
    }
    node.regions.push_back(GraphBuilder(engine_, true).build(region, std::move(inputs)));
  }

  std::vector<ValueInfo> buildControlFlow(Node& node, std::span<format::Graph> regions) const {
    const bool isLoop = node.op.is(ops::Loop);
    const size_t firstCapture = isLoop ? static_cast<size_t>(node.op.attrs(ops::Loop).carried) + 2 : 1;
    checkElement(node.operands[isLoop ? 1 : 0]->type, DType::Bool, "the condition");
    if (isLoop) checkElement(node.operands[0]->type, DType::Int64, "the trip count");
    for (format::Graph& region : regions) addRegion(node, region, isLoop ? firstCapture : 0);
    // The regions have their own hold on the constants that they capture.
    for (Value* capture : std::span(node.operands).subspan(firstCapture)) capture->release();

    std::vector<ValueInfo> results;
    for (size_t i = 0; i < node.regions[0].outputs.size(); ++i) {
      const TensorType& type = node.regions[0].outputs[i]->type;
      if (!isLoop) {
        results.push_back({ops::commonType(type, node.regions[1].outputs[i]->type)});
        continue;
      }
      // The body gives the condition, which is no result of the node, and then the carried values.
      if (i + 1 < firstCapture) checkElement(type, node.type(i + 1), "a value that the body feeds back");
      if (i > 0) results.push_back({{type.element}});
    }
    return results;
  }

  Engine& engine_;
  bool mayNeverRun_;
  Graph graph_;
  format::ValueId defined_ = 0;
  std::vector<Node> nodes_;
};

}  // namespace

Graph buildGraph(format::Graph& source, Engine& engine) {
  std::vector<ValueInfo> inputs;
  for (const format::Input& input : source.inputs) inputs.push_back({input.type});
  return GraphBuilder(engine, false).build(source, std::move(inputs));
}

}  // namespace netfold::runtime
