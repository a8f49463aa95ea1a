// What an input is for, as far as its name and its readers tell. That decides which values a model accepts in it.
#pragma once

#include "ir/graph.h"

namespace netfold::inputs {

enum class Role : uint8_t {
  Other,
  /// Says which positions count, those of a cache too.
  Mask,
  /// Holds the keys or the values of earlier positions.
  Cache,
  Sound,
  /// Says how many positions of another input count.
  Length,
  SampleRate,
  /// One truth value, which may choose a branch.
  Flag,
};

Role roleOf(const Value& input);

/// A name for the dynamic axes that are likely to have this one's size. It is the size's own name, except that a cache
/// and the mask over it are set apart: files often name their lengths as they do the sequence's.
std::string sizeGroupOf(const Value& input, size_t axis);
/// Whether the axis counts both the cached positions and the new ones.
bool coversCache(const Value& input, size_t axis);

/// The number of rows of the smallest table that the input's elements index, if they index any.
std::optional<int64_t> tableSizeOf(const Value& input);

/// Whether the name holds any of these lower-case words, in either case.
bool mentions(std::string name, std::initializer_list<std::string_view> words);

}  // namespace netfold::inputs
