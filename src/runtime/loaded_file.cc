#include "runtime/loaded_file.h"

#include <algorithm>

#include "ops/indexing.h"
#include "ops/matrix.h"
#include "runtime/graph_builder.h"
#include "runtime/kernel_table.h"
#include "runtime/last_position.h"

namespace netfold {
namespace {

using runtime::Engine;
using runtime::Group;

size_t checkedThreads(int threads) {
  constexpr int kMaxThreads = 256;
  if (threads < 1 || threads > kMaxThreads) {
    fail(ErrorCode::InvalidArgument, "threads must be from 1 to ", kMaxThreads, ", not ", threads);
  }
  return static_cast<size_t>(threads);
}

void collectGraphs(runtime::Graph& graph, std::vector<runtime::Graph*>& graphs) {
  graphs.push_back(&graph);
  for (Group& group : graph.groups) {
    for (runtime::Graph& region : group.nodes.front().regions) collectGraphs(region, graphs);
  }
}

/// A tied matrix is known by its bytes' address, which is the same in every method and region that reads it.
void markTiedWeights(std::span<runtime::Graph* const> graphs) {
  std::vector<runtime::Value*> tables;
  std::vector<runtime::Value*> weights;
  for (runtime::Graph* graph : graphs) {
    for (const Group& group : graph->groups) {
      const runtime::Node& node = group.first();
      if (node.op.is(ops::Gather) && node.constant(0) != nullptr) tables.push_back(node.operands[0]);
      if (node.op.is(ops::Linear) && node.constant(1) != nullptr) weights.push_back(node.operands[1]);
    }
  }
  std::multimap<const uint8_t*, runtime::Value*> byAddress;
  for (runtime::Value* matrix : weights) byAddress.emplace(matrix->constant->buffer().data(), matrix);
  for (runtime::Value* table : tables) {
    for (auto [match, end] = byAddress.equal_range(table->constant->buffer().data()); match != end; ++match) {
      if (match->second->constant == table->constant) table->isTied = match->second->isTied = true;
    }
  }
}

/// Gives the group its step, and frees the constants that only the step needed.
void lower(Group& group, Engine& engine) {
  const runtime::Node& first = group.first();
  for (runtime::Value* operand : first.operands) {
    operand->isExpendable = operand->constant && operand->uses == 1 && operand->constant->buffer().isSoleOwner();
  }
  try {
    group.step = runtime::makeStep(group, engine);
  } catch (const Error& error) {
    throw first.blame(error);
  }
  // The step takes the place of its nodes as the user of what it reads in each run.
  for (size_t i = 0; i < group.operands.size(); ++i) {
    if (!first.has(i) || !group.step->hasPacked(i)) ++group.operands[i]->uses;
  }
  for (const runtime::Node& node : group.nodes) {
    for (runtime::Value* operand : node.operands) operand->release();
  }
}

void packWeights(std::span<runtime::Graph* const> graphs, Engine& engine) {
  // From the largest down, so that later weights fit where the sources of earlier ones were.
  std::multimap<size_t, Group*, std::greater<>> order;
  for (runtime::Graph* graph : graphs) {
    for (Group& group : graph->groups) {
      size_t bytes = 0;
      for (const runtime::Value* operand : group.operands) {
        if (operand->constant) bytes = std::max(bytes, operand->constant->buffer().size());
      }
      if (!group.isAlias && group.first().regions.empty()) order.emplace(bytes, &group);
    }
  }
  for (const auto& [bytes, group] : order) lower(*group, engine);

  // The constants that are left are read as they are.
  for (runtime::Graph* graph : graphs) {
    for (runtime::Value& value : graph->values) {
      if (value.constant) value.constant = engine.weights.share(*value.constant);
    }
  }
}

}  // namespace

LoadedFile::LoadedFile(format::File file, std::span<const std::string> names, const SessionOptions& options)
    : engine_{runtime::ThreadPool(checkedThreads(options.threads)), options.withoutKernels, options.prefersMemory,
              options.maxWork},
      metadata_(std::move(file.metadata)),
      methods_(file.methods.size()) {
  for (const format::Method& method : file.methods) methodNames_.push_back(method.name);
  for (const std::string& name : names) {
    const size_t index = indexOf(name);
    if (!methods_[index]) methods_[index] = std::make_unique<Method>(Method{std::move(file.methods[index])});
  }
  // The other methods' hold on the weights would keep those in memory.
  file.methods.clear();
  if (options.lastPositionOnly) runtime::keepLastPosition(method(options.method).declared);

  std::vector<runtime::Graph*> graphs;
  for (const std::unique_ptr<Method>& method : methods_) {
    if (!method) continue;
    method->graph = runtime::buildGraph(method->declared.graph, engine_);
    collectGraphs(method->graph, graphs);
  }
  markTiedWeights(graphs);
  packWeights(graphs, engine_);
}

size_t LoadedFile::indexOf(const std::string& name) const {
  std::vector<std::string> quoted;
  for (size_t index = 0; index < methodNames_.size(); ++index) {
    if (name.empty() || methodNames_[index] == name) return index;
    quoted.push_back(quote(methodNames_[index]));
  }
  fail(ErrorCode::InvalidArgument, "the model has no method ", quote(name), "; its methods: ", join(quoted));
}

LoadedFile::Method& LoadedFile::method(const std::string& name) {
  const size_t index = indexOf(name);
  if (!methods_[index]) fail(ErrorCode::InvalidArgument, "the method ", quote(methodNames_[index]), " is not loaded");
  return *methods_[index];
}

}  // namespace netfold
