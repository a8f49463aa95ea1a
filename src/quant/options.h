// What a user can ask of the quantizer. web/lib/quantize/types.ts explains each option.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/buffer.h"
#include "base/shape.h"

namespace netfold::quant {

enum class Mode : uint8_t { Static, Dynamic, Int8Weights, Int4Weights, Float16 };
enum class Precision : uint8_t { Int8, Dynamic, Int4Weights, Int8Weights, Float16, Float };
enum class Observer : uint8_t { MinMax, MovingAverage, Percentile, Entropy, Mse, Auto };
enum class InputForm : uint8_t { Float, Int8, Pixels };

std::span<const std::string_view> namesOf(Mode);
std::span<const std::string_view> namesOf(Precision);
std::span<const std::string_view> namesOf(Observer);
std::span<const std::string_view> namesOf(InputForm);

inline bool computesOnIntegers(Precision precision) {
  return precision == Precision::Int8 || precision == Precision::Dynamic;
}

/// What is not set is inherited.
struct LayerSettings {
  std::optional<Precision> precision;
  std::optional<Observer> observer;
  std::optional<float> percentile;
  std::optional<bool> symmetric;
  std::optional<Observer> weightObserver;
  std::optional<bool> perChannel;
};

/// As a target, the least that must be kept. As a measurement, what was kept.
struct Quality {
  std::optional<double> decibels;
  /// At the heads: see Network::heads.
  std::optional<double> headDecibels;
  std::optional<double> agreement;
  std::optional<double> metric;
  /// Whether the outputs held a NaN or an infinity only where the float model's did.
  bool finite = true;

  bool isEmpty() const { return !decibels && !headDecibels && !agreement && !metric; }
  bool meets(const Quality& target) const;
};

/// The float model's input is (byte - mean) / deviation, with one of each for every index along `axis`.
struct Normalization {
  std::string input;
  size_t axis = 0;
  Floats mean;
  Floats deviation;
};

struct Options {
  Mode mode = Mode::Static;
  LayerSettings settings;
  std::map<std::string, LayerSettings> modules;
  /// A saved calibration.
  std::optional<Buffer> ranges;

  bool fallback = true;
  /// Empty for the default.
  Quality budget;
  /// Whether layers that measure faster in float go back to it. Needs `fallback`.
  bool tune = false;
  bool equalize = true;
  bool biasCorrection = true;
  bool compensatedRounding = false;

  InputForm inputs = InputForm::Float;
  /// For InputForm::Pixels.
  Normalization normalization;
  bool int8Outputs = false;

  std::vector<std::string> printAfter;
  std::string stopAfter;
};

}  // namespace netfold::quant
