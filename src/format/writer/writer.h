#pragma once

#include <deque>

#include "format/reader/reader.h"
#include "ir/model.h"

namespace netfold {

/// A model's .nfm file before it is put together. It shares the constants' data, so it takes next to no memory.
/// The same model always gives the same bytes.
class NfmFile {
 public:
  explicit NfmFile(const Model& model);

  uint64_t size() const;
  uint64_t checksum() const;
  /// The file's bytes, in order. It hands over its share of the data, so a piece that no model holds can be freed.
  std::deque<Buffer> takePieces() &&;
  /// What a reader would find in the file, with the data still shared.
  format::File contents() const;
  /// The same, but really written and read again, as a user's session will read it. Where no model holds the data any
  /// more, each tensor's copy takes the place of those before.
  format::File roundTrip() &&;

 private:
  /// All but the checksum.
  std::deque<Buffer> pieces() const;

  format::Parts parts_;
};

/// The whole file.
Buffer writeNfm(const Model& model);

}  // namespace netfold
