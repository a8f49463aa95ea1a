// What the runtime module exports.
#pragma once

#include "bindings/export.h"
#include "bindings/tensors.h"
#include "runtime/kernels/device.h"
#include "runtime/loaded_file.h"
#include "runtime/state.h"

namespace netfold::js {

using EncodedFeeds = std::map<std::string, EncodedTensor>;

/// A session, and the memory into which its feeds are copied.
struct FedSession {
  FedSession(std::shared_ptr<LoadedFile> loaded, const std::string& method)
      : file(std::move(loaded)),
        session(file, {.method = method}),
        declaredState(file->method(method).declared.state) {}

  std::shared_ptr<LoadedFile> file;
  Session session;
  std::vector<StatePair> declaredState;
  StateKeeper keeper{session};
  std::vector<Feed> feeds;
  std::vector<Buffer> storage;
  /// Room for the mask of a whole context, so that a token finds its memory there.
  size_t leastStagedBytes = 0;
  /// Fed in every run.
  std::map<std::string, Tensor> held;

  /// Reuses the memory of the run before.
  std::span<const Feed> stage(const EncodedFeeds& given) {
    feeds.clear();
    storage.resize(std::max(storage.size(), given.size()));
    for (const auto& [name, encoded] : given) {
      TensorView tensor = encoded.emptyView();
      Buffer& staged = storage[feeds.size()];
      if (staged.data() == nullptr || staged.size() < tensor.byteSize()) {
        staged = {};  // Freed first, so that the larger one can take its place.
        staged = Buffer::allocate(std::max(tensor.byteSize(), leastStagedBytes));
      }
      tensor.bytes = staged.mutableData();
      encoded.bytes.copyTo(staged.mutableData());
      feeds.push_back({.name = name, .tensor = tensor, .isPadded = true});
    }
    for (const auto& [name, tensor] : held) feeds.push_back({.name = name, .tensor = tensor.view(), .isPadded = true});
    return feeds;
  }
};

inline auto createReceiver(uint64_t mostBytes) { return std::make_unique<format::Receiver>(mostBytes); }

/// Tells whether the file is whole with this piece.
inline bool receive(format::Receiver& receiver, Bytes piece) {
  std::array<uint8_t, 32 << 10> staged;
  for (size_t done = 0, size = piece.size(); done < size; done += staged.size()) {
    const size_t count = std::min(staged.size(), size - done);
    Bytes{piece.array.call<val>("subarray", done, done + count)}.copyTo(staged.data());
    receiver.take(std::span(staged).first(count));
  }
  return receiver.isWhole();
}

inline auto readReceived(format::Receiver& receiver) {
  kernels::warmUpProducts();
  return std::make_unique<format::File>(format::read(receiver.finish()));
}

/// An entry of the metadata, which may decide how the session is made.
inline std::optional<std::string> entryOf(const format::File& file, std::string key) {
  const auto found = file.metadata.find(key);
  return found == file.metadata.end() ? std::nullopt : std::optional(found->second);
}

/// Empties the file. With `loadsAll`, its other methods can be opened later.
inline auto createSession(format::File& file, std::string method, int threads, bool loadsAll, bool lastPositionOnly,
                          bool prefersMemory) {
  std::vector<std::string> names{method};
  if (loadsAll) std::ranges::transform(file.methods, std::back_inserter(names), &format::Method::name);
  const SessionOptions options{
      .method = method, .threads = threads, .lastPositionOnly = lastPositionOnly, .prefersMemory = prefersMemory};
  auto loaded = std::make_shared<LoadedFile>(std::move(file), names, options);
  return std::make_unique<FedSession>(std::move(loaded), method);
}

inline auto openMethod(FedSession& fed, std::string method) { return std::make_unique<FedSession>(fed.file, method); }

/// Replaces the feeds that every run gets, such as an encoder's result.
inline void hold(FedSession& fed, EncodedFeeds feeds) {
  fed.held.clear();
  for (const auto& [name, encoded] : feeds) {
    const TensorView view = encoded.emptyView();
    Buffer bytes = Buffer::allocate(view.byteSize());
    encoded.bytes.copyTo(bytes.mutableData());
    fed.held.try_emplace(name, view.type, view.shape, std::move(bytes));
  }
}

inline Info sessionInfoOf(const FedSession& fed) {
  const Session& session = fed.session;
  return {session.inputs(), session.outputs(), session.methods(), session.metadata(), fed.declaredState};
}

inline void keepInside(FedSession& fed, GivenPairs pairs) {
  for (const auto& [input, output] : pairs) fed.keeper.keep(input, output);
}

inline void keepCache(FedSession& fed, std::vector<std::string> growingInputs, int capacity) {
  fed.keeper.keepCache(growingInputs, capacity);
  fed.leastStagedBytes = byteSizeOf(DType::Int64, capacity);
}

inline void reset(FedSession& fed) { fed.keeper.reset(); }

inline MemoryUse memoryOf(const FedSession& fed) {
  MemoryUse use = fed.session.memory();
  use.activations += fed.keeper.bytes();
  for (const Buffer& staged : fed.storage) use.activations += staged.size();
  for (const auto& [name, tensor] : fed.held) use.activations += tensor.buffer().size();
  return use;
}

inline auto run(FedSession& fed, EncodedFeeds feeds) { return fed.keeper.run(fed.stage(feeds)); }

inline auto profile(FedSession& fed, EncodedFeeds feeds, int runs) {
  return fed.keeper.profile(fed.stage(feeds), runs);
}

inline constexpr std::tuple kRuntimeExports{
    Export<createReceiver>{"createReceiver"},
    Export<receive>{"receive"},
    Export<readReceived>{"readReceived"},
    Export<entryOf>{"entryOf"},
    Export<createSession>{"createSession"},
    Export<openMethod>{"openMethod"},
    Export<hold>{"hold"},
    Export<sessionInfoOf>{"infoOf"},
    Export<memoryOf>{"memoryOf"},
    Export<keepInside>{"keepInside"},
    Export<keepCache>{"keepCache"},
    Export<reset>{"reset"},
    Export<run>{"run"},
    Export<profile>{"profile"},
    Export<kernels::measurePeak>{"measurePeak"},
};

}  // namespace netfold::js
