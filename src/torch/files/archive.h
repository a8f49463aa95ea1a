#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/buffer.h"

namespace netfold::torch {

/// The zip archive that PyTorch saves a model as. Entries are named without the one folder that they all lie in.
class Archive {
 public:
  /// Throws ErrorCode::InvalidModel if the file has no sound directory.
  explicit Archive(Buffer file);

  bool has(std::string_view name) const { return entries_.contains(name); }
  std::vector<std::string_view> namesIn(std::string_view folder) const;
  /// A view of the file, unless the entry is compressed. It lasts as long as the archive.
  const Buffer& bytes(std::string_view name);
  /// The same for what will be parsed, which counts towards kMaxTextBytes.
  std::string_view text(std::string_view name);
  /// An entry that is an archive itself.
  Archive& nested(std::string_view name);

 private:
  struct Entry {
    /// Where minizip finds it.
    uint64_t position;
    uint64_t number;
    uint64_t size;
    std::optional<Buffer> bytes;
    bool isText = false;
    std::shared_ptr<Archive> archive;
  };

  Entry& entry(std::string_view name);
  Buffer unpack(std::string_view name, const Entry& entry);

  Buffer file_;
  std::map<std::string, Entry, std::less<>> entries_;
  uint64_t unpackedBytes_ = 0;
  uint64_t textBytes_ = 0;
};

}  // namespace netfold::torch
