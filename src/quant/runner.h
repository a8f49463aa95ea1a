#pragma once

#include <map>

#include "base/checked.h"
#include "format/writer/writer.h"
#include "runtime/session.h"

namespace netfold::quant {

using Feeds = std::map<std::string, Tensor>;

/// Runs a model's first method on the runtime, as its users will.
class Runner {
 public:
  explicit Runner(const Model& model);
  /// Also gives `taps`, values of that method, after its outputs.
  Runner(const Model& model, const Values& taps);

  /// Valid until the next run.
  std::span<const TensorView> run(const Feeds& feeds);
  void rewindDraws() { session_.rewindDraws(); }
  std::vector<StepProfile> profile(const Feeds& feeds, int runs);
  size_t fileSize() const { return checkedCast<size_t>(fileSize_); }

 private:
  explicit Runner(const NfmFile& file) : fileSize_(file.size()), session_(file.contents(), {}) {}

  uint64_t fileSize_;
  Session session_;
};

Tensor copyOf(const TensorView& view);
std::vector<Tensor> copiesOf(std::span<const TensorView> views);
/// The numbers that a tensor of any type stands for, in `storage` unless it is float32 already.
std::span<const float> realsOf(const TensorView& tensor, Floats& storage);

}  // namespace netfold::quant
