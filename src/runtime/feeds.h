#pragma once

#include "format/reader/reader.h"
#include "runtime/engine.h"
#include "runtime/session.h"
#include "runtime/step.h"

namespace netfold::runtime {

/// Checks feeds against a method's inputs, and copies those that kernels could not safely read past the end of.
class FeedBinder {
 public:
  explicit FeedBinder(const std::vector<format::Input>& inputs);

  const std::vector<Port>& ports() const { return ports_; }
  /// The inputs in order, valid until the next call. Throws ErrorCode::InvalidInput.
  Views bind(std::span<const Feed> feeds);
  /// Without data. Empty unless the model fixes every input's shape.
  std::optional<std::vector<TensorView>> staticInputs() const;
  /// Whether the tensor lies in memory that the next feeds may overwrite.
  bool holds(const TensorView& tensor) const;
  size_t bufferBytes() const;

 private:
  struct Input {
    std::optional<Tensor> defaultValue;
    const TensorView* fed = nullptr;
    bool isPadded = false;
    GrowingBuffer copy;
  };
  /// An axis whose size has a name.
  struct NamedSize {
    Dim size;
    size_t input;
    size_t axis;
    /// The index of the first that has this size.
    size_t first;
  };

  void match(std::span<const Feed> feeds);
  void checkNamedSizes() const;
  std::string inputNames() const;

  std::vector<Port> ports_;
  std::vector<Input> inputs_;
  std::vector<NamedSize> namedSizes_;
  std::vector<TensorView> views_;
};

}  // namespace netfold::runtime
