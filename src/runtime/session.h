#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "format/reader/reader.h"
#include "ops/tensor_type.h"

namespace netfold {

class LoadedFile;

struct SessionOptions {
  /// Empty for the model's first.
  std::string method;
  /// A build without threads uses one, whatever this says.
  int threads = 1;
  /// Kernels to do without, by the start of their names, such as "winograd". docs/runtime.md lists them.
  std::vector<std::string> withoutKernels;
  /// For loading and all runs together, as `estimateWork` counts it. Past it, the error is ErrorCode::LimitExceeded.
  std::optional<double> maxWork;
  /// Has `method` compute its logits for the last position alone. See runtime/last_position.h.
  bool lastPositionOnly = false;
  /// Keeps weights near their size in the file, even where a larger form would be faster.
  bool prefersMemory = false;
};

/// An input or an output of a method.
struct Port {
  std::string name;
  TensorType type;
  /// An input with a default value.
  bool optional = false;
};

struct Feed {
  std::string name;
  /// Only its storage type counts: a quantized input is fed its stored integers.
  TensorView tensor;
  /// Whether it lies in an allocated Buffer, and so has the padding that kernels need. It is then read where it lies.
  bool isPadded = false;
};

/// An input and the output that feeds it next, by their indices.
struct PortPair {
  size_t input;
  size_t output;
  bool operator==(const PortPair&) const = default;
};

/// What one step of a run cost.
struct StepProfile {
  /// Fused operators are joined, as in "Conv+Add+Relu".
  std::string op;
  /// Such as "xnnpack-conv-f32", or "reference" where there is no fast kernel.
  std::string kernel;
  std::vector<std::string> sources;
  /// The mean over the runs.
  double milliseconds = 0;
  /// In one run, by the operator's definition: a kernel may get by with fewer.
  double multiplyAdds = 0;
  /// Whether the kernel computes on integers.
  bool isInteger = false;

  void fields(auto& field) {
    field("op", op);
    field("kernel", kernel);
    field("sources", sources);
    field("milliseconds", milliseconds);
    field("multiplyAdds", multiplyAdds);
    field("isInteger", isInteger);
  }
};

/// In bytes.
struct MemoryUse {
  /// Packed weights and the constants that were kept. The sessions of one loaded file share them.
  size_t weights = 0;
  /// The arena and every other buffer for values and temporaries, as large as the runs so far have needed.
  size_t activations = 0;

  void fields(auto& field) {
    field("weights", weights);
    field("activations", activations);
  }
};

/// One method of a .nfm file, ready to run. The weights are packed once, when it is made.
class Session {
 public:
  explicit Session(Buffer file, const SessionOptions& options = {});
  /// Takes the least memory if no tensor of the file views a larger buffer.
  Session(format::File file, const SessionOptions& options);
  /// Shares the weights of a file that has loaded the method. The options for threads, kernels and work are the file's.
  Session(std::shared_ptr<LoadedFile> file, const SessionOptions& options);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  const std::vector<Port>& inputs() const;
  const std::vector<Port>& outputs() const;
  const std::map<std::string, std::string>& metadata() const;
  /// The names of all the file's methods, the default one first.
  const std::vector<std::string>& methods() const;
  MemoryUse memory() const;
  /// What is left of `maxWork`.
  std::optional<double> workLeft() const;

  /// Says that the shapes of those inputs will change with each run, so that no plan depends on them. Gives those of
  /// the pairs among them that runs will from now on extend in place. The input of such a pair must be fed, as padded,
  /// from memory in which each head has room for `capacity` positions. Its output is that same memory.
  std::vector<PortPair> keepCache(std::vector<size_t> growingInputs, std::span<const PortPair> pairs, int64_t capacity);

  /// The outputs in order, valid until the next run. Throws ErrorCode::InvalidInput for wrong feeds.
  std::span<const TensorView> run(std::span<const Feed> feeds);
  /// Random operators draw anew in each run. After this, they draw as they did from the first run on.
  void rewindDraws();
  /// Runs once to warm up, then times every step over `runs` runs. An If or a Loop gives way to the steps within it.
  std::vector<StepProfile> profile(std::span<const Feed> feeds, int runs = 1);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace netfold
