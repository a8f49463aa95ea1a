// What the runtime module exports.
#pragma once

#include "bindings/export.h"
#include "bindings/tensors.h"
#include "runtime/kernels/device.h"
#include "runtime/state.h"

namespace netfold::js {

using EncodedFeeds = std::map<std::string, EncodedTensor>;

/// A session, and the memory into which its feeds are copied.
struct FedSession {
  Session session;
  std::vector<StatePair> declaredState;
  StateKeeper keeper{session};
  std::vector<Feed> feeds;
  std::vector<Buffer> storage;

  /// Reuses the memory of the run before.
  std::span<const Feed> stage(const EncodedFeeds& given) {
    feeds.clear();
    storage.resize(std::max(storage.size(), given.size()));
    for (const auto& [name, encoded] : given) {
      TensorView tensor = encoded.emptyView();
      Buffer& staged = storage[feeds.size()];
      if (staged.data() == nullptr || staged.size() < tensor.byteSize()) {
        staged = {};  // Freed first, so that the larger one can take its place.
        staged = Buffer::allocate(tensor.byteSize());
      }
      tensor.bytes = staged.mutableData();
      encoded.bytes.copyTo(staged.mutableData());
      feeds.push_back({.name = name, .tensor = tensor, .isPadded = true});
    }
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

inline auto createSession(format::Receiver& receiver, std::string method, int threads) {
  format::File file = format::read(receiver.finish());
  const auto chosen =
      method.empty() ? file.methods.begin() : std::ranges::find(file.methods, method, &format::Method::name);
  std::vector<StatePair> state = chosen == file.methods.end() ? std::vector<StatePair>() : chosen->state;
  // NOLINTNEXTLINE(modernize-make-unique): a session cannot be moved.
  return std::unique_ptr<FedSession>(
      new FedSession{{std::move(file), {.method = method, .threads = threads}}, std::move(state)});
}

inline Info sessionInfoOf(const FedSession& fed) {
  const Session& session = fed.session;
  return {session.inputs(), session.outputs(), session.methods(), session.metadata(), fed.declaredState};
}

inline void keepInside(FedSession& fed, GivenPairs pairs) {
  for (const auto& [input, output] : pairs) fed.keeper.keep(input, output);
}

inline void reset(FedSession& fed) { fed.keeper.reset(); }

inline MemoryUse memoryOf(const FedSession& fed) {
  MemoryUse use = fed.session.memory();
  use.activations += fed.keeper.bytes();
  for (const Buffer& staged : fed.storage) use.activations += staged.size();
  return use;
}

inline auto run(FedSession& fed, EncodedFeeds feeds) { return fed.keeper.run(fed.stage(feeds)); }

inline auto profile(FedSession& fed, EncodedFeeds feeds, int runs) {
  return fed.keeper.profile(fed.stage(feeds), runs);
}

inline constexpr std::tuple kRuntimeExports{
    Export<createReceiver>{"createReceiver"},
    Export<receive>{"receive"},
    Export<createSession>{"createSession"},
    Export<sessionInfoOf>{"infoOf"},
    Export<memoryOf>{"memoryOf"},
    Export<keepInside>{"keepInside"},
    Export<reset>{"reset"},
    Export<run>{"run"},
    Export<profile>{"profile"},
    Export<kernels::measurePeak>{"measurePeak"},
};

}  // namespace netfold::js
