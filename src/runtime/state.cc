#include "runtime/state.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/error.h"
#include "ops/heads.h"

namespace netfold {
namespace {

using ops::cached::kPositionAxis;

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
Shape firstShapeOf(const Port& port, int64_t batch) {
  if (!port.type.dims) fail(ErrorCode::InvalidInput, "the state ", quote(port.name), " has no shape to start from");
  Shape shape;
  for (const Dim& dim : *port.type.dims) {
    const std::string size = dim.symbolName().value_or("");
    const bool isPast = (port.name + size).find("past") != std::string::npos;
    const bool isBatch = shape.rank() == 0 || size.find("batch") != std::string::npos;
    shape.append(dim.isStatic() ? dim.value() : isPast && !isBatch ? 0 : batch);
  }
  return shape;
}

Tensor zerosFor(const Port& port, int64_t batch) {
  const Shape shape = firstShapeOf(port, batch);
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

void StateKeeper::keepCache(std::span<const std::string> growingInputs, int64_t capacity) {
  if (capacity < 1) fail(ErrorCode::InvalidArgument, "a context must hold at least one position, not ", capacity);
  capacity_ = capacity;
  const auto indexOf = [&](const Port& input) { return static_cast<size_t>(&input - session_.inputs().data()); };
  std::vector<size_t> growing;
  for (const std::string& name : growingInputs) growing.push_back(indexOf(portNamed(session_.inputs(), name)));
  std::vector<PortPair> pairs;
  for (Slot& slot : slots_) {
    slot.grows = std::ranges::count(growingInputs, slot.input->name) > 0;
    const bool startsEmpty = slot.grows && !slot.input->optional && slot.input->type.hasRank(4) &&
                             firstShapeOf(*slot.input, 1)[kPositionAxis] == 0;
    if (startsEmpty) pairs.push_back({indexOf(*slot.input), slot.output});
  }
  const std::vector<PortPair> inPlace = session_.keepCache(std::move(growing), pairs, capacity);
  for (Slot& slot : slots_) {
    if (std::ranges::count(inPlace, PortPair{indexOf(*slot.input), slot.output}) > 0) slot.length = 0;
  }
}

TensorView StateKeeper::cacheOf(Slot& slot, std::span<const Feed> feeds) const {
  if (slot.length == 0) {
    TensorView room{slot.input->type.element, firstShapeOf(*slot.input, batchOf(session_, feeds))};
    room.shape[kPositionAxis] = capacity_;
    if (!slot.held || slot.held->shape() != room.shape) {
      slot.held.reset();
      // Unwritten, so that the system gives it pages only as it fills.
      slot.held.emplace(room.type, room.shape, Buffer::allocateUnwritten(room.byteSize()));
    }
  }
  TensorView past = slot.held->view();
  past.shape[kPositionAxis] = *slot.length;
  return past;
}

std::span<const Feed> StateKeeper::withState(std::span<const Feed> feeds) {
  feeds_.resize(feeds.size() + slots_.size());
  auto end = std::ranges::copy(feeds, feeds_.begin()).out;
  for (Slot& slot : slots_) {
    // An input that is not fed takes its default value.
    if (!slot.held && slot.input->optional) continue;
    if (!slot.held && !slot.length) slot.next = zerosFor(*slot.input, batchOf(session_, feeds));
    end->name = slot.input->name;
    end->isPadded = true;
    end++->tensor = slot.length ? cacheOf(slot, feeds) : (slot.held ? slot.held : slot.next)->view();
  }
  return {feeds_.begin(), end};
}

std::span<const TensorView> StateKeeper::run(std::span<const Feed> feeds) {
  const std::span<const TensorView> outputs = session_.run(withState(feeds));
  results_.clear();
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (std::ranges::find(slots_, i, &Slot::output) == slots_.end()) results_.push_back(outputs[i]);
  }
  // A merged decoder gives an empty present for the encoder's keys and values, once it has them as its past.
  const auto isCopied = [&](const Slot& slot) {
    return !slot.length &&
           !(slot.grows && slot.held && outputs[slot.output].shape.rank() == 4 && outputs[slot.output].shape[0] == 0);
  };
  for (Slot& slot : slots_) {
    if (isCopied(slot)) store(outputs[slot.output], slot.input->type.element, slot.next);
  }
  for (Slot& slot : slots_) {
    if (slot.length) slot.length = outputs[slot.output].shape[kPositionAxis];
    if (isCopied(slot)) std::swap(slot.held, slot.next);
  }
  return results_;
}

std::vector<StepProfile> StateKeeper::profile(std::span<const Feed> feeds, int runs) {
  return session_.profile(withState(feeds), runs);
}

void StateKeeper::reset() {
  for (Slot& slot : slots_) {
    if (slot.length) {
      slot.length = 0;
    } else {
      slot.held.reset();
    }
  }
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
