#include "measure/runner.h"

#include "base/encoding.h"
#include "measure/model_copy.h"

namespace netfold {
namespace {

Model withTaps(const Model& model, const Values& taps) {
  ModelCopy copy(model);
  copy.tap(taps);
  return std::move(copy.model);
}

std::vector<Feed> listOf(const Feeds& feeds) {
  std::vector<Feed> list;
  list.reserve(feeds.size());
  for (const auto& [name, tensor] : feeds) list.push_back({name, tensor.view()});
  return list;
}

}  // namespace

Runner::Runner(const Model& model) : Runner(NfmFile(model).contents(), {}) {}

Runner::Runner(const Model& model, const Values& taps) : Runner(withTaps(model, taps)) {}

std::span<const TensorView> Runner::run(const Feeds& feeds) { return session_.run(listOf(feeds)); }

std::vector<Tensor> Runner::answer(const Feeds& feeds) {
  session_.rewindDraws();
  return copiesOf(run(feeds));
}

std::vector<StepProfile> Runner::profile(const Feeds& feeds, int runs) { return session_.profile(listOf(feeds), runs); }

Tensor copyOf(const TensorView& view) {
  return {view.type, view.shape, Buffer::copyOf({view.data<const uint8_t>(), view.byteSize()})};
}

std::vector<Tensor> copiesOf(std::span<const TensorView> views) {
  std::vector<Tensor> copies;
  copies.reserve(views.size());
  for (const TensorView& view : views) copies.push_back(copyOf(view));
  return copies;
}

std::span<const float> realsOf(const TensorView& tensor, Floats& storage) {
  if (tensor.dtype() == DType::Float32) return {tensor.data<const float>(), tensor.count()};
  storage.resize(tensor.count());
  decode(tensor, storage.data());
  return storage;
}

}  // namespace netfold
