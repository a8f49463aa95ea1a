// How well a float32 stands for a double, and what each operator makes of that.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace netfold::onnx::importer {

/// From best to worst.
enum class Precision : uint8_t {
  Short,  ///< Exact, with so few digits that sums and products stay exact: sizes, and factors such as 0.5.
  Exact,
  Quotient,  ///< Of short numbers: rounded, but never across an integer.
  Rounded,
  LongInteger,  ///< Made from integers whose last digits float32 may have dropped, such as timestamps.
};

struct StandIn {
  /// The magnitude that floats which come at run time are taken to have. It leaves room for sums and for constant
  /// factors, but not for a square.
  static constexpr double kDataMagnitude = 80;

  Precision precision = Precision::Exact;
  /// The power of two that its largest elements may reach.
  double magnitude = kDataMagnitude;
  bool isConstant = false;

  static StandIn of(std::span<const double> constant);
  /// Whether the double may be too large or too small for a float32.
  bool mayLeaveRange() const;
};

/// The stand-in of an operator's results, from those of its float operands. `exponent` is that of a Pow, if it is one
/// constant. Throws ErrorCode::UnsupportedFeature where float32 would lose integers or range.
StandIn standInAfter(std::string_view type, std::span<const StandIn> operands, std::optional<double> exponent = {});

[[noreturn]] void refuseLostIntegers();
[[noreturn]] void refuseLostRange();

}  // namespace netfold::onnx::importer
