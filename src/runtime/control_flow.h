// If and Loop, as ops/control_flow.h defines them. Their results are valid until the next run, and may share memory
// with their operands.
#pragma once

#include <array>

#include "runtime/engine.h"
#include "runtime/graph.h"

namespace netfold::runtime {

Views runIf(std::vector<Executor>& branches, Views operands);

/// The values that a Loop carries and stacks.
class LoopState {
 public:
  explicit LoopState(const Node& loop);

  Views run(Executor& body, Views operands);
  size_t bufferBytes() const;

 private:
  struct Stack {
    Shape slice;
    std::vector<uint8_t> bytes;
  };

  void push(Stack& stack, const TensorView& slice) const;
  void feedBack(Views outputs);
  void guessSliceShapes(Executor& body);

  size_t carried_;
  /// For the condition, then each carried value.
  std::vector<std::array<GrowingBuffer, 2>> fedBack_;
  std::vector<Stack> stacks_;
  /// The trip number, and the padding that every tensor has.
  std::array<int64_t, 1 + Buffer::kPadding / sizeof(int64_t)> trip_{};
  std::vector<TensorView> inputs_;
  std::vector<TensorView> results_;
};

}  // namespace netfold::runtime
