#pragma once

#include "frontend/emitter.h"
#include "tflite/file.h"
#include "tflite/variables.h"

namespace netfold::tflite {

/// What all the subgraphs of one method share while it is translated.
struct Progress {
  const File& file;
  Variables variables;
  /// Subgraphs may call each other, so both of these are limited.
  int depth = 0;
  size_t operatorCount = 0;
};

/// One use of a subgraph: its operators are added to a graph, and its tensors become that graph's values.
class Subgraph {
 public:
  Subgraph(Progress& progress, int64_t index, Graph& graph);

  /// Gives the subgraph's outputs.
  Values translate(const Values& inputs);

  Progress& progress() const { return progress_; }
  Graph& graph() const { return graph_; }
  KnownValues& known() { return known_; }
  const schema::Tensor& tensor(int64_t index) const { return *entryOf(source_.tensors(), index, "tensor"); }
  ElementType typeOf(int64_t index) const { return progress_.file.typeOf(source_, tensor(index)); }

  /// A constant may be in a narrower encoding than its tensor declares: it is not decoded until it must be.
  Value* valueOf(int64_t index);
  /// In just the declared type, as whatever leaves the subgraph is.
  Value* outputOf(int64_t index);
  void bind(int64_t index, Value* value);

 private:
  void translate(const schema::Operator& op);

  Progress& progress_;
  const schema::Subgraph& source_;
  Graph& graph_;
  Values values_;
  KnownValues known_;
};

/// The same numbers in another type. A plain integer that becomes quantized keeps its stored value.
Value* convert(Builder& builder, Value* value, const ElementType& type);

}  // namespace netfold::tflite
