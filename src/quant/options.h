// What a user can ask of the quantizer. web/lib/quantize/types.ts explains each option.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/buffer.h"
#include "base/dtype.h"
#include "base/shape.h"

namespace netfold::quant {

enum class Mode : uint8_t { Static, Dynamic, Int8Weights, Int4Weights, Float16, Int4 };
enum class Precision : uint8_t { Int8, Dynamic, Int4Weights, Int8Weights, Float16, Float, Int4 };
enum class Observer : uint8_t { MinMax, MovingAverage, Percentile, Entropy, Mse, Auto };
/// An Observer other than Auto.
enum class ObserverKind : uint8_t;
enum class WeightRounding : uint8_t { Nearest, Compensated };
enum class InputForm : uint8_t { Float, Int8, Pixels };
enum class OutputForm : uint8_t { Float, Int8 };

std::span<const std::string_view> namesOf(Mode);
std::span<const std::string_view> namesOf(Precision);
std::span<const std::string_view> namesOf(Observer);
std::span<const std::string_view> namesOf(ObserverKind);
std::span<const std::string_view> namesOf(WeightRounding);
std::span<const std::string_view> namesOf(InputForm);
std::span<const std::string_view> namesOf(OutputForm);

inline bool computesOnIntegers(Precision precision) {
  return precision == Precision::Int8 || precision == Precision::Dynamic || precision == Precision::Int4;
}

/// The same weights with float arithmetic, for a precision that computes on integers.
inline Precision inFloatArithmetic(Precision precision) {
  return precision == Precision::Int4 ? Precision::Int4Weights : Precision::Int8Weights;
}

/// Nothing if the weights are floats.
inline std::optional<DType> integerStorageOf(Precision precision) {
  if (precision == Precision::Float16 || precision == Precision::Float) return std::nullopt;
  return precision == Precision::Int4 || precision == Precision::Int4Weights ? DType::Int4 : DType::Int8;
}

/// What is not set is inherited.
struct LayerSettings {
  std::optional<Precision> precision;
  std::optional<Observer> observer;
  std::optional<float> percentile;
  std::optional<bool> symmetric;
  std::optional<Observer> weightObserver;
  std::optional<bool> perChannel;
  /// 7 or 8.
  std::optional<int> activationBits;

  void fields(auto& field) {
    field("precision", precision);
    field("observer", observer);
    field("percentile", percentile);
    field("symmetric", symmetric);
    field("weightObserver", weightObserver);
    field("perChannel", perChannel);
    field("activationBits", activationBits);
  }
};

/// As a target, the least that must be kept. As a measurement, what was kept.
struct Quality {
  std::optional<double> decibels;
  /// At the heads: see Network::heads.
  std::optional<double> headDecibels;
  std::optional<double> agreement;
  std::optional<double> metric;
  /// Of a language model's next tokens, in nats. As a target, it is the most that is allowed.
  std::optional<double> divergence;
  /// Whether the outputs held a NaN or an infinity only where the float model's did.
  bool finite = true;

  bool isEmpty() const { return !decibels && !headDecibels && !agreement && !metric && !divergence; }
  bool meets(const Quality& target) const;

  void fields(auto& field) {
    field("decibels", decibels);
    field("headDecibels", headDecibels);
    field("agreement", agreement);
    field("metric", metric);
    field("divergence", divergence);
  }
};

/// The float model's input is (byte - mean) / deviation, with one of each for every index along `axis`.
struct Normalization {
  std::string input;
  size_t axis = 0;
  Floats mean;
  Floats deviation;

  void fields(auto& field) {
    field("input", input);
    field("axis", axis);
    field("mean", mean);
    field("std", deviation);
  }
};

struct Options {
  Mode mode = Mode::Static;
  LayerSettings settings;
  std::map<std::string, LayerSettings> modules;
  /// A saved calibration.
  std::optional<Buffer> ranges;
  /// For a language model: the output that has a row of logits for each token. No other output is then judged.
  std::string logits;

  bool fallback = true;
  /// Empty for the default.
  Quality budget;
  /// Raises what the search aims for at the outputs, within the default budget's size. A miss is not reported.
  std::optional<double> aimDecibels;
  /// Whether layers that measure faster in float go back to it. Needs `fallback`.
  bool tune = false;
  bool equalize = true;
  bool biasCorrection = true;
  /// By default compensated in Mode::Static, and in Mode::Int4 if there are samples.
  std::optional<WeightRounding> rounding;

  InputForm inputs = InputForm::Float;
  /// For InputForm::Pixels.
  Normalization normalization;
  OutputForm outputs = OutputForm::Float;

  std::vector<std::string> printAfter;
  std::string stopAfter;

  void fields(auto& field) {
    field("mode", mode);
    settings.fields(field);
    field("modules", modules);
    field("ranges", ranges);
    field("logits", logits);
    field("fallback", fallback);
    field("budget", budget);
    field("aimDecibels", aimDecibels);
    field("tune", tune);
    field("equalize", equalize);
    field("biasCorrection", biasCorrection);
    field("rounding", rounding);
    field("inputs", inputs);
    field("normalization", normalization);
    field("outputs", outputs);
    field("printAfter", printAfter);
    field("stopAfter", stopAfter);
  }
};

}  // namespace netfold::quant
