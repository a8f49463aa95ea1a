#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace netfold {

/// A file is told by this much of its start, and a zip archive also by this much of its end.
inline constexpr size_t kTellingStart = 4 << 10;
inline constexpr size_t kTellingEnd = 1 << 20;

bool isZip(std::span<const uint8_t> start);
/// Whether it is a zip archive with names in it that PyTorch gives. It may be cut short, or hold only weights.
bool mayBeTorchArchive(std::span<const uint8_t> bytes);

/// For a file that people take for a model that we read: what it is, and what to do. Completes "this file is ...".
std::optional<std::string_view> describeForeignFile(std::span<const uint8_t> bytes);

}  // namespace netfold
