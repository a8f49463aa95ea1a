#include "runtime/state.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/error.h"

namespace netfold {
namespace {

const Port& portNamed(const std::vector<Port>& ports, const std::string& name) {
  const auto found = std::ranges::find(ports, name, &Port::name);
  if (found == ports.end()) fail(ErrorCode::InvalidModel, "the state names ", quote(name), ", which is no such port");
  return *found;
}

/// The first axis of the first feed whose port leaves that size open.
int64_t batchOf(const Session& session, std::span<const Feed> feeds) {
  for (const Port& port : session.inputs()) {
    const auto feed = std::ranges::find(feeds, port.name, &Feed::name);
    const std::optional<Dims>& dims = port.type.dims;
    if (feed == feeds.end() || !dims || dims->size() < 2 || (*dims)[0].isStatic()) continue;
    if (feed->tensor.shape.rank() > 0) return feed->tensor.shape[0];
  }
  return 1;
}

/// A size that the model leaves open is the batch, except that a cache of the past starts with no positions.
Tensor zerosFor(const Port& port, int64_t batch) {
  if (!port.type.dims) fail(ErrorCode::InvalidInput, "the state ", quote(port.name), " has no shape to start from");
  Shape shape;
  for (const Dim& dim : *port.type.dims) {
    const std::string size = dim.symbolName().value_or("");
    const bool isPast = (port.name + size).find("past") != std::string::npos;
    const bool isBatch = shape.rank() == 0 || size.find("batch") != std::string::npos;
    shape.append(dim.isStatic() ? dim.value() : isPast && !isBatch ? 0 : batch);
  }
  const ElementType& type = port.type.element;
  return type.isQuantized() ? fromFloats(type, shape, Floats(shape.count())) : Tensor(type, shape);
}

/// Reuses the memory of `kept` while the shape stays the same.
void store(const TensorView& given, const ElementType& type, std::optional<Tensor>& kept) {
  if (!kept || kept->shape() != given.shape) kept.emplace(type, given.shape);
  if (given.type == type) {
    std::copy_n(given.data<const uint8_t>(), given.byteSize(), kept->view().data<uint8_t>());
  } else {
    // Converters give the two ports of a quantized state scales of their own.
    Floats values(given.count());
    decode(given, values.data());
    encode(values.data(), kept->view());
  }
}

}  // namespace

void StateKeeper::keep(const std::string& inputName, const std::string& outputName) {
  const Port& input = portNamed(session_.inputs(), inputName);
  const Port& output = portNamed(session_.outputs(), outputName);
  if (input.type.element.decoded() != output.type.element.decoded()) {
    fail(ErrorCode::InvalidModel, "the state ", quote(inputName), " has another type than ", quote(outputName));
  }
  slots_.push_back({&input, static_cast<size_t>(&output - session_.outputs().data())});
}

std::span<const Feed> StateKeeper::withState(std::span<const Feed> feeds) {
  feeds_.resize(feeds.size() + slots_.size());
  auto end = std::ranges::copy(feeds, feeds_.begin()).out;
  for (Slot& slot : slots_) {
    // An input that is not fed takes its default value.
    if (!slot.held && slot.input->optional) continue;
    if (!slot.held) slot.next = zerosFor(*slot.input, batchOf(session_, feeds));
    end->name = slot.input->name;
    end->isPadded = true;
    end++->tensor = (slot.held ? slot.held : slot.next)->view();
  }
  return {feeds_.begin(), end};
}

std::span<const TensorView> StateKeeper::run(std::span<const Feed> feeds) {
  const std::span<const TensorView> outputs = session_.run(withState(feeds));
  results_.clear();
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (std::ranges::find(slots_, i, &Slot::output) == slots_.end()) results_.push_back(outputs[i]);
  }
  for (Slot& slot : slots_) store(outputs[slot.output], slot.input->type.element, slot.next);
  for (Slot& slot : slots_) std::swap(slot.held, slot.next);
  return results_;
}

std::vector<StepProfile> StateKeeper::profile(std::span<const Feed> feeds, int runs) {
  return session_.profile(withState(feeds), runs);
}

void StateKeeper::reset() {
  for (Slot& slot : slots_) slot.held.reset();
  session_.rewindDraws();
}

size_t StateKeeper::bytes() const {
  size_t total = 0;
  for (const Slot& slot : slots_) {
    total += (slot.held ? slot.held->buffer().size() : 0) + (slot.next ? slot.next->buffer().size() : 0);
  }
  return total;
}

}  // namespace netfold
