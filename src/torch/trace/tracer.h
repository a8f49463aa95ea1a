// Both of PyTorch's formats are read by running them: what is known now is computed, and the rest becomes nodes.
#pragma once

#include <set>

#include "frontend/known_values.h"
#include "torch/values/heap.h"

namespace netfold::torch {

/// What the traces of one file share.
class Import {
 public:
  /// It stays here until it is taken, since `known` refers even to graphs that were traced in vain.
  Graph& newGraph();
  std::unique_ptr<Graph> take(const Graph& graph);

  Budget budget;
  DenseTensors tensors;
  frontend::KnownValues known;
  std::set<std::string> warnings;

 private:
  Regions graphs_;
};

/// What one trace of a method found out, and the next must know from the start.
struct Findings {
  /// The stored tensors that a run changes, each by its birth, with a type that covers all that it may hold.
  std::map<Moment, TensorType> state;
  /// The inputs that turned out not to be floats.
  std::map<std::string, DType> inputTypes;
};

/// Ends a trace that cannot go on, since `Findings` has changed.
struct Retrace {};

/// A branch or a loop's body, while it is traced.
struct Region {
  Graph& graph;
  /// Values of the graph around it, and the inputs that stand for them.
  Values captures;
  std::unordered_map<const Value*, Value*> inputs;
  /// The older storages that it writes, each with what it holds on the side of the region where the tracer is not.
  std::vector<std::pair<Storage*, Value*>> written;
  /// Whether it has made an older storage stale.
  bool spoils = false;
  std::optional<Moment> start;
};

/// One trace of one method.
class Tracer {
 public:
  Tracer(Import& import, Findings& findings);
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;

  Import& import() const { return import_; }
  Heap& heap() { return heap_; }
  Budget& budget() const { return import_.budget; }
  void warn(std::string sentence) const { import_.warnings.insert(std::move(sentence)); }
  void warnOfDoubles() const;

  /// Where nodes go now.
  Graph& graph() const { return regions_.empty() ? *root_ : regions_.back()->graph; }
  /// What a region writes is undone when it is left, and done again if it is entered once more.
  void enter(Region& region);
  void leave();
  bool isInRegion() const { return !regions_.empty(); }
  /// The value as the current graph sees it, though it may be of one around that.
  Value* local(Value* value) { return localIn(regions_.size(), value); }
  bool isVisible(const Value* value) const;
  /// Refuses to change something older than the current region, other than a tensor's elements.
  void checkMayChange(Moment birth, std::string_view what) const;

  /// An input of the method. Without a type, it is float32 until `findType` says otherwise.
  Variable* input(const std::string& name, std::optional<DType> dtype, Dims dims);
  Symbol numberInput(const std::string& name, DType dtype);
  /// If the tensor is an input whose type was assumed, this starts the trace again with another.
  void findType(const Variable& tensor, DType dtype);

  Value* contentsOf(Storage& storage);
  void overwrite(Storage& storage, Value* contents);
  /// The stored tensors that are state, with the inputs that bring them.
  const std::vector<std::pair<Storage*, Value*>>& state() const { return state_; }

  /// Nodes are named after the module that runs now, and the operator.
  std::string modulePath;
  void nameNodes(std::string_view op);
  const Sources& sources() const { return sources_; }

 private:
  Value* localIn(size_t depth, Value* value);
  Value* load(Storage& storage);
  std::string unusedInputName(std::string name) const;

  Import& import_;
  Findings& findings_;
  Heap heap_;
  Graph* root_;
  std::vector<Region*> regions_;
  std::vector<std::pair<Storage*, Value*>> state_;
  std::map<std::string, int> namesUsed_;
  Sources sources_;
};

}  // namespace netfold::torch
