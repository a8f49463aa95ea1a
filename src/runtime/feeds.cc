#include "runtime/feeds.h"

#include <algorithm>

#include "base/error.h"

namespace netfold::runtime {
namespace {

constexpr auto kInvalid = ErrorCode::InvalidInput;

bool fitsDims(const Shape& shape, const std::optional<Dims>& dims) {
  if (std::any_of(shape.begin(), shape.end(), [](int64_t size) { return size < 0; })) return false;
  return !dims || std::equal(shape.begin(), shape.end(), dims->begin(), dims->end(),
                             [](int64_t size, const Dim& dim) { return !dim.isStatic() || dim.value() == size; });
}

void checkFeed(const Port& port, const TensorView& tensor) {
  if (tensor.dtype() != port.type.dtype()) {
    fail(kInvalid, "the input ", quote(port.name), " must be ", port.type.dtype(), ", but is ", tensor.dtype());
  }
  if (!fitsDims(tensor.shape, port.type.dims)) {
    fail(kInvalid, "the input ", quote(port.name), " must have shape ",
         port.type.dims.value_or(Dims(tensor.shape.rank(), Dim::unknown())), ", but has ", tensor.shape);
  }
  port.type.element.checkFits(tensor.shape);
}

}  // namespace

FeedBinder::FeedBinder(const std::vector<format::Input>& inputs) {
  for (const format::Input& input : inputs) {
    const Dims dims = input.type.dims.value_or(Dims{});
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      if (!dims[axis].symbolName()) continue;
      const auto first = std::ranges::find(namedSizes_, dims[axis], &NamedSize::size) - namedSizes_.begin();
      namedSizes_.push_back({dims[axis], ports_.size(), axis, static_cast<size_t>(first)});
    }
    ports_.push_back({input.name, input.type, input.defaultValue.has_value()});
    views_.push_back({input.type.element});
    inputs_.emplace_back().defaultValue = input.defaultValue;
  }
}

std::string FeedBinder::inputNames() const {
  std::vector<std::string> names;
  for (const Port& port : ports_) names.push_back(quote(port.name));
  return names.empty() ? "none" : join(names);
}

void FeedBinder::match(std::span<const Feed> feeds) {
  for (Input& input : inputs_) {
    input.fed = nullptr;
    input.isPadded = false;
  }
  for (const Feed& feed : feeds) {
    const auto port = std::find_if(ports_.begin(), ports_.end(), [&](const Port& p) { return p.name == feed.name; });
    if (port == ports_.end())
      fail(kInvalid, "the model has no input ", quote(feed.name), "; its inputs: ", inputNames());
    Input& input = inputs_[static_cast<size_t>(port - ports_.begin())];
    if (input.fed != nullptr) fail(kInvalid, "the input ", quote(feed.name), " is fed twice");
    input.fed = &feed.tensor;
    input.isPadded = feed.isPadded;
  }
  for (size_t i = 0; i < inputs_.size(); ++i) {
    Input& input = inputs_[i];
    if (input.fed == nullptr && input.defaultValue) input.fed = &input.defaultValue->view();
    if (input.fed == nullptr) {
      fail(kInvalid, "the input ", quote(ports_[i].name), " is missing; the model's inputs: ", inputNames());
    }
    checkFeed(ports_[i], *input.fed);
  }
}

void FeedBinder::checkNamedSizes() const {
  const auto sizeOf = [&](const NamedSize& named) { return inputs_[named.input].fed->shape[named.axis]; };
  const auto describe = [&](const NamedSize& named) {
    return concat(sizeOf(named), " on axis ", named.axis, " of ", quote(ports_[named.input].name));
  };
  for (const NamedSize& named : namedSizes_) {
    const NamedSize& first = namedSizes_[named.first];
    if (sizeOf(first) != sizeOf(named)) {
      fail(kInvalid, "the size ", quote(concat(named.size)), " must be the same everywhere, but is ", describe(first),
           " and ", describe(named));
    }
  }
}

Views FeedBinder::bind(std::span<const Feed> feeds) {
  match(feeds);
  checkNamedSizes();
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const TensorView& fed = *inputs_[i].fed;
    views_[i].shape = fed.shape;
    views_[i].bytes = fed.bytes;
    // Kernels take a bool for 0 or 1, and a caller may give any byte.
    if (inputs_[i].isPadded && fed.dtype() != DType::Bool) continue;
    const size_t size = fed.byteSize();
    const auto* from = fed.data<const uint8_t>();
    uint8_t* copy = inputs_[i].copy.reserve(size);
    if (fed.dtype() == DType::Bool) {
      std::transform(from, from + size, copy, [](uint8_t byte) { return byte != 0; });
    } else {
      std::copy_n(from, size, copy);
    }
    views_[i].bytes = copy;
  }
  return views_;
}

std::optional<std::vector<TensorView>> FeedBinder::staticInputs() const {
  std::vector<TensorView> inputs;
  for (const Port& port : ports_) {
    const std::optional<Shape> shape = port.type.staticShape();
    if (!shape) return std::nullopt;
    inputs.push_back({port.type.element, *shape});
  }
  return inputs;
}

bool FeedBinder::holds(const TensorView& tensor) const {
  return std::any_of(views_.begin(), views_.end(), [&](const TensorView& view) { return view.bytes == tensor.bytes; });
}

size_t FeedBinder::bufferBytes() const {
  size_t total = 0;
  for (const Input& input : inputs_) total += input.copy.size();
  return total;
}

}  // namespace netfold::runtime
