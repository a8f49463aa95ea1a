#pragma once

#include <functional>

#include "format/reader/reader.h"
#include "ir/model.h"

namespace netfold {

/// A model's .nfm file before it is put together. It shares the constants' data, so it takes next to no memory.
/// The same model always gives the same bytes.
class NfmFile {
 public:
  explicit NfmFile(const Model& model);

  uint64_t size() const;
  /// Gives `take` the file's bytes in order.
  void write(const std::function<void(std::span<const uint8_t>)>& take) const;
  /// What a reader would find in the file, with the data still shared.
  format::File contents() const;
  /// The same, but really written and read again, as a user's session will read it.
  format::File roundTrip() const;

 private:
  format::Parts parts_;
};

/// The whole file.
Buffer writeNfm(const Model& model);

}  // namespace netfold
