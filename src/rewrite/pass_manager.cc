#include "rewrite/pass_manager.h"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "base/error.h"
#include "rewrite/worklist.h"

namespace netfold {
namespace {

/// The most rounds in a row in which the model reaches no new smallest size. Real models settle in a handful.
constexpr size_t kMaxIdleRounds = 50;

size_t countNodes(const Model& model) {
  size_t count = 0;
  for (const Method& method : model.methods) count += countNestedNodes(*method.graph);
  return count;
}

/// A change within a region may tell more about its outputs, and so about all that follows its node.
void refreshTypesAfterRegions(Graph& root) {
  const std::vector<Graph*> graphs = nestedGraphs(root);
  for (auto graph = graphs.rbegin(); graph != graphs.rend(); ++graph) {
    if (!(*graph)->hasControlFlow()) continue;
    bool isStale = false;
    for (Node* node = (*graph)->firstNode(); node != nullptr; node = node->next()) {
      if (isStale || !node->regions().empty()) isStale = Graph::inferTypes(node) || isStale;
    }
  }
}

bool contains(const std::vector<std::string>& names, const std::string& name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

void checkOrder(std::span<const Pass> passes) {
  std::vector<std::string> earlier;
  for (const Pass& pass : passes) {
    if (contains(earlier, pass.name)) fail(ErrorCode::Internal, "two passes are named ", quote(pass.name));
    for (const std::string& needed : pass.needs) {
      if (contains(earlier, needed)) continue;
      fail(ErrorCode::Internal, "the pass ", quote(pass.name), " needs ", quote(needed), " before it");
    }
    earlier.push_back(pass.name);
  }
}

/// Every change is reported, but a repeated refusal or warning only once.
void dropRepeats(std::vector<Remark>& remarks) {
  std::unordered_set<std::string> seen;
  std::erase_if(remarks, [&](const Remark& remark) {
    if (remark.kind == Remark::Kind::Changed) return false;
    return !seen.insert(concat(remark.rule, '\n', remark.message, '\n', join(remark.sources.names()))).second;
  });
}

class PassManager {
 public:
  PassManager(Model& model, std::span<const Pass> passes, const PassOptions& options)
      : model_(model), passes_(passes), options_(options) {
    for (const Pass& pass : passes) {
      report_.push_back({.pass = pass.name, .skipped = contains(options.skip, pass.name)});
    }
    for (PassReport& entry : report_) states_.push_back({PassContext(model, entry)});
  }

  Report runAll() && {
    for (size_t first = 0, end = 0; first < passes_.size(); first = end) {
      while (end < passes_.size() && passes_[end].toFixedPoint) ++end;
      if (end > first) {
        runToFixedPoint(first, end);
      } else {
        run(end++);
      }
    }
    for (PassReport& entry : report_) dropRepeats(entry.remarks);
    return std::move(report_);
  }

 private:
  struct State {
    PassContext context;
    size_t runs = 0;
    /// The model's version when the pass last started. Until the model changes, the pass has nothing to do.
    size_t sawVersion = SIZE_MAX;
  };

  void runToFixedPoint(size_t first, size_t end) {
    std::set<size_t> cycling;
    size_t fewestNodes = nodeCount_;
    for (size_t idleRounds = 0;;) {
      const std::vector<size_t> changers = runRound(first, end);
      if (changers.empty()) return;
      idleRounds = nodeCount_ < fewestNodes ? 0 : idleRounds + 1;
      fewestNodes = std::min(fewestNodes, nodeCount_);
      // The passes of a cycle may take turns over several rounds.
      if (idleRounds <= kMaxIdleRounds / 2) cycling.clear();
      cycling.insert(changers.begin(), changers.end());
      if (idleRounds < kMaxIdleRounds) continue;
      stop(cycling);
      idleRounds = 0;
    }
  }

  /// Gives the passes that changed something.
  std::vector<size_t> runRound(size_t first, size_t end) {
    std::vector<size_t> changers;
    for (size_t index = first; index < end; ++index) {
      const State& state = states_[index];
      const bool mustWait = passes_[index].late && !changers.empty();
      if (state.sawVersion == version_ || mustWait || state.context.failure() != nullptr) continue;
      if (run(index)) changers.push_back(index);
    }
    return changers;
  }

  /// Every change leaves a valid graph, so the model is as right as it would have been had they settled.
  void stop(const std::set<size_t>& cycling) {
    std::vector<std::string> culprits;
    for (const size_t index : cycling) {
      culprits.push_back(concat(quote(passes_[index].name), " (rule ", quote(lastChangeOf(index).rule), ")"));
    }
    const std::string message = concat("these passes undo each other's work, and were stopped: ", join(culprits),
                                       ". The model is valid, but may be slower than it could be");
    for (const size_t index : cycling) {
      const Remark last = lastChangeOf(index);
      states_[index].context.giveUp(last.rule, message, last.sources);
    }
  }

  const Remark& lastChangeOf(size_t index) const {
    const std::vector<Remark>& remarks = report_[index].remarks;
    return *std::find_if(remarks.rbegin(), remarks.rend(),
                         [](const Remark& remark) { return remark.kind == Remark::Kind::Changed; });
  }

  bool run(size_t index) {
    const Pass& pass = passes_[index];
    PassReport& entry = report_[index];
    const PassRun current{pass, index, states_[index].runs++};
    states_[index].sawVersion = version_;
    if (current.round == 0) entry.nodesBefore = entry.nodesAfter = countNodes(model_);
    if (entry.skipped) return false;

    if (options_.before) options_.before(current);
    std::erase_if(entry.remarks, [](const Remark& remark) { return remark.kind == Remark::Kind::Declined; });
    const size_t nodesBefore = nodeCount_;
    PassContext& context = states_[index].context;
    pass.run(context);
    const bool hasChanged = context.takeChanged();
    if (hasChanged) {
      ++version_;
      for (const Method& method : model_.methods) {
        method.graph->collectGarbage();
        refreshTypesAfterRegions(*method.graph);
      }
      if (!contains(model_.passes, pass.name)) model_.passes.push_back(pass.name);
      nodeCount_ = countNodes(model_);
      // The two counts differ by what this pass alone did, over all its runs.
      entry.nodesAfter = std::max(entry.nodesAfter + nodeCount_, nodesBefore) - nodesBefore;
    }
    if (options_.after) options_.after(current, hasChanged);
    return hasChanged;
  }

  Model& model_;
  std::span<const Pass> passes_;
  const PassOptions& options_;
  std::vector<State> states_;
  Report report_;
  size_t version_ = 0;
  size_t nodeCount_ = countNodes(model_);
};

}  // namespace

void checkPassName(std::span<const Pass> passes, std::string_view name) {
  std::vector<std::string_view> names;
  for (const Pass& pass : passes) {
    if (pass.name == name) return;
    names.push_back(pass.name);
  }
  fail(ErrorCode::InvalidArgument, "there is no pass named ", quote(name), ". The passes are ", join(names));
}

Report runPasses(Model& model, std::span<const Pass> passes, const PassOptions& options) {
  checkOrder(passes);
  for (const std::string& name : options.skip) checkPassName(passes, name);
  return PassManager(model, passes, options).runAll();
}

}  // namespace netfold
