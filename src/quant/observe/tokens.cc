#include "quant/observe/tokens.h"

#include <algorithm>

namespace netfold::quant {
namespace {

Tensor withRowsCut(const Tensor& tensor, size_t length) {
  Shape shape = tensor.shape();
  const size_t rows = shape.count(0, shape.rank() - 1);
  shape[shape.rank() - 1] = static_cast<int64_t>(length);
  const Tensor cut(tensor.type(), shape);
  const size_t from = tensor.buffer().size() / rows;
  const size_t to = cut.buffer().size() / rows;
  for (size_t row = 0; row < rows; ++row) {
    std::copy_n(tensor.buffer().data() + row * from, to, cut.view().data<uint8_t>() + row * to);
  }
  return cut;
}

}  // namespace

size_t tokenCountOf(const Feeds& feeds) {
  size_t count = 1;
  for (const auto& [name, tensor] : feeds) {
    if (tensor.dtype() == DType::Int32 || tensor.dtype() == DType::Int64) count = std::max(count, tensor.count());
  }
  return count;
}

Samples drawTokens(const Samples& samples, size_t count) {
  uint64_t total = 0;
  for (const TaggedSample& sample : samples) total += tokenCountOf(sample.feeds);
  Samples drawn;
  uint64_t seen = 0;
  uint64_t taken = 0;
  for (const TaggedSample& sample : samples) {
    const size_t tokens = tokenCountOf(sample.feeds);
    seen += tokens;
    if (taken * total >= seen * count) continue;
    taken += tokens;
    drawn.push_back(sample);
  }
  return drawn;
}

TaggedSample firstTokensOf(TaggedSample sample, size_t count, const Graph& graph) {
  std::vector<Tensor*> texts;
  for (const Value* input : graph.inputs()) {
    const auto fed = sample.feeds.find(input->name);
    if (fed == sample.feeds.end() || fed->second.count() <= 1) continue;
    const Shape& shape = fed->second.shape();
    const bool isFixed = input->type().hasRank(shape.rank()) && input->type().dims->back().isStatic();
    if (isFixed || shape.rank() > 2 || (!texts.empty() && shape != texts[0]->shape())) return sample;
    texts.push_back(&fed->second);
  }
  for (Tensor* text : texts) {
    const size_t length = std::max<size_t>(count / text->shape().count(0, text->shape().rank() - 1), 1);
    if (length < static_cast<size_t>(text->shape().back())) *text = withRowsCut(*text, length);
  }
  return sample;
}

}  // namespace netfold::quant
