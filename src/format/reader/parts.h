// Takes a .nfm file apart into its FlatBuffer and its tensors' bytes, once both have been found whole.
#pragma once

#include <map>
#include <vector>

#include "base/buffer.h"
#include "base/error.h"
#include "format/container.h"

namespace netfold {

/// Whether the bytes start as a .nfm file does. They may still be damaged.
bool isNfm(std::span<const uint8_t> bytes);

namespace format {

inline constexpr std::string_view kUpdateAdvice = "; a later netfold wrote it, so update netfold";

template <class... Words>
[[noreturn]] void failDamaged(const Words&... words) {
  fail(ErrorCode::InvalidModel, "the .nfm file is damaged: ", words..., "; download or save it again");
}

struct Parts {
  /// A start of the file that holds the whole FlatBuffer, verified.
  Buffer head;
  /// Each tensor's bytes by their size and their offset in the data, from the largest down.
  std::map<std::pair<uint64_t, uint64_t>, Buffer, std::greater<>> tensors;
};

/// The parts view the file.
Parts split(const Buffer& file);

/// Does the same with a file that comes piece by piece, and never holds it whole. Each tensor gets memory of its own.
class Receiver {
 public:
  /// When a tensor gets its memory: all at the start, in the order that suits a session, or each with its first byte.
  enum class Allocation : uint8_t { AtOnce, OnArrival };

  /// A damaged file cannot make it allocate for more than `mostBytes`.
  explicit Receiver(uint64_t mostBytes, Allocation allocation = Allocation::AtOnce)
      : mostBytes_(mostBytes), allocation_(allocation) {}

  /// Refuses a file of another format as soon as it can say what that is. All other faults wait for `finish`.
  void take(std::span<const uint8_t> piece);
  /// Whether what has come is known to be a file from its start to its checksum.
  bool isWhole() const;
  Parts finish();

 private:
  /// Where the file's bytes from `start` to `end` go.
  struct Target {
    uint64_t start;
    uint64_t end;
    Buffer* bytes;

    /// Does nothing the second time.
    void allocate() const;
  };

  void hashAllButTheEnd(std::span<const uint8_t> piece);
  /// Refuses a file of another format once its start says what it is. A zip archive is told by its end too, so of that
  /// the start and the end are kept.
  void refuseOnceRecognized();
  void tryHead();
  void awaitTensors();
  /// Copies the latest piece to the tensors that it overlaps.
  void place(std::span<const uint8_t> piece);

  uint64_t mostBytes_;
  Allocation allocation_;
  uint64_t size_ = 0;
  Checksum checksum_;
  /// The last bytes so far, which may turn out to be the checksum.
  std::vector<uint8_t> end_;
  /// All the bytes so far, until the FlatBuffer is whole. Its length is not stored, so only verifying it shows that.
  std::vector<uint8_t> start_;
  uint64_t nextTry_ = 0;
  Parts parts_;
  /// By their start.
  std::multimap<uint64_t, Target> awaited_;
  std::vector<Target> begun_;
};

}  // namespace format
}  // namespace netfold
