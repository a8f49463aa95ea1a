#include "runtime/control_flow.h"

#include <algorithm>

#include "base/encoding.h"
#include "ops/control_flow.h"
#include "runtime/executor.h"

namespace netfold::runtime {
namespace {

int64_t onlyElement(const TensorView& tensor, const char* what) {
  if (tensor.count() != 1) fail(ErrorCode::InvalidInput, what, " must have one element, but has shape ", tensor.shape);
  return storedInteger(tensor, 0);
}

}  // namespace

Views runIf(std::vector<Executor>& branches, Views operands) {
  return branches[onlyElement(operands[0], "the condition") != 0 ? 0 : 1].run(operands.subspan(1));
}

LoopState::LoopState(const Node& loop)
    : carried_(static_cast<size_t>(loop.op.attrs(ops::Loop).carried)),
      fedBack_(carried_ + 1),
      stacks_(loop.results.size() - carried_) {
  for (const Value* result : loop.results) results_.push_back({result->type.element});
}

Views LoopState::run(Executor& body, Views operands) {
  const int64_t mostTrips = onlyElement(operands[0], "the trip count");
  inputs_.assign(operands.begin(), operands.end());
  inputs_[0] = {DType::Int64, {}, trip_.data()};
  for (Stack& stack : stacks_) stack.bytes.clear();

  int64_t& trip = trip_[0];
  for (trip = 0; trip < mostTrips; ++trip) {
    if (onlyElement(inputs_[1], "the condition") == 0) break;
    if (trip == kMaxLoopTrips) {
      fail(ErrorCode::LimitExceeded, "it has not ended after the limit of ", kMaxLoopTrips, " trips");
    }
    const Views outputs = body.run(inputs_);
    for (size_t i = 0; i < stacks_.size(); ++i) push(stacks_[i], outputs[fedBack_.size() + i]);
    feedBack(outputs);
  }

  if (trip == 0 && !stacks_.empty()) guessSliceShapes(body);
  std::copy_n(inputs_.begin() + 2, carried_, results_.begin());
  for (size_t i = 0; i < stacks_.size(); ++i) {
    TensorView& result = results_[carried_ + i];
    result.shape = {trip};
    for (const int64_t size : stacks_[i].slice) result.shape.append(size);
    result.bytes = stacks_[i].bytes.data();
  }
  return results_;
}

size_t LoopState::bufferBytes() const {
  size_t total = 0;
  for (const auto& buffers : fedBack_) total += buffers[0].size() + buffers[1].size();
  for (const Stack& stack : stacks_) total += stack.bytes.capacity();
  return total;
}

void LoopState::push(Stack& stack, const TensorView& slice) const {
  if (trip_[0] > 0 && slice.shape != stack.slice) {
    fail(ErrorCode::InvalidInput, "a value to stack changes its shape from ", stack.slice, " to ", slice.shape);
  }
  if (slice.byteSize() > kMaxTensorBytes - stack.bytes.size()) {
    fail(ErrorCode::LimitExceeded, "a stacked result grows past the limit of 2 GiB a tensor");
  }
  stack.slice = slice.shape;
  stack.bytes.insert(stack.bytes.end(), slice.data<uint8_t>(), slice.data<uint8_t>() + slice.byteSize());
}

/// An output may be one of this trip's inputs, so trips take turns in two sets of buffers.
void LoopState::feedBack(Views outputs) {
  for (size_t i = 0; i < fedBack_.size(); ++i) {
    const size_t size = outputs[i].byteSize();
    uint8_t* copy = fedBack_[i][trip_[0] % 2].reserve(size);
    std::copy_n(outputs[i].data<const uint8_t>(), size, copy);
    inputs_[i + 1].shape = outputs[i].shape;
    inputs_[i + 1].bytes = copy;
  }
}

/// Without a trip, a stacked result is empty, but should still have the shape that a trip would have given it.
void LoopState::guessSliceShapes(Executor& body) {
  for (Stack& stack : stacks_) stack.slice = {};
  try {
    body.prepare(inputs_);
  } catch (const Error& error) {
    // A body that never runs need not fit its inputs.
    if (error.code() == ErrorCode::InvalidModel || error.code() == ErrorCode::InvalidInput) return;
    throw;
  }
  for (size_t i = 0; i < stacks_.size(); ++i) {
    stacks_[i].slice = body.outputType(fedBack_.size() + i).staticShape().value_or(Shape{});
  }
}

}  // namespace netfold::runtime
