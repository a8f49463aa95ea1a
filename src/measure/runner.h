#pragma once

#include <map>

#include "format/writer/writer.h"
#include "runtime/session.h"

namespace netfold {

using Feeds = std::map<std::string, Tensor>;

/// Runs a model on the runtime, as its users will. It runs the first method unless the options name another.
class Runner {
 public:
  explicit Runner(const Model& model);
  /// Also gives `taps`, values of that method, after its outputs.
  Runner(const Model& model, const Values& taps);
  Runner(format::File file, const SessionOptions& options) : session_(std::move(file), options) {}

  /// Valid until the next run.
  std::span<const TensorView> run(const Feeds& feeds);
  /// Copies of the outputs. Random operators draw the same each time, so that two answers can be compared.
  std::vector<Tensor> answer(const Feeds& feeds);
  std::vector<StepProfile> profile(const Feeds& feeds, int runs);
  std::optional<double> workLeft() const { return session_.workLeft(); }

 private:
  Session session_;
};

Tensor copyOf(const TensorView& view);
std::vector<Tensor> copiesOf(std::span<const TensorView> views);
/// The numbers that a tensor of any type stands for, in `storage` unless it is float32 already.
std::span<const float> realsOf(const TensorView& tensor, Floats& storage);

}  // namespace netfold
