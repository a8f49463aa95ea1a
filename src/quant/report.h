// What the quantizer tells its user. web/lib/quantize/types.ts explains each field.
#pragma once

#include "quant/pass_log.h"
#include "quant/search/budget.h"
#include "quant/search/sensitivity.h"

namespace netfold::quant {

/// In few bins, zeros included.
struct Histogram {
  Range range;
  Floats counts;

  void fields(auto& field) {
    field("min", range.min);
    field("max", range.max);
    field("counts", counts);
  }
};

struct ActivationReport {
  Observer observer;
  Range covered;
  float scale;
  int32_t zeroPoint;
  Histogram histogram;

  void fields(auto& field) {
    field("observer", static_cast<ObserverKind>(observer));
    field("range", std::pair(covered.min, covered.max));
    field("scale", scale);
    field("zeroPoint", zeroPoint);
    field("histogram", histogram);
  }
};

/// Why a layer that could compute on integers does not.
enum class Reason : uint8_t { Settings, Budget, Lint, NoGain };
std::span<const std::string_view> namesOf(Reason);

struct LayerReport {
  std::string_view op;
  Sources sources;
  Precision precision;
  /// Empty if it is int8, or could never be.
  std::optional<Reason> reason;
  size_t weights = 0;
  /// Of a layer that multiplies its weights on integers.
  std::optional<int> activationBits;
  std::optional<double> sensitivity;
  std::optional<double> errorShare;
  std::optional<double> decibels;
  std::optional<ActivationReport> activation;

  void fields(auto& field) {
    field("name", sources.first());
    field("op", op);
    field("sources", sources);
    field("precision", precision);
    field("int8", computesOnIntegers(precision));
    field("reason", reason);
    field("weights", weights);
    field("activationBits", activationBits);
    field("sensitivity", sensitivity);
    field("errorShare", errorShare);
    field("decibels", decibels);
    field("activation", activation);
  }
};

/// A Quality that was measured, and so has its decibels.
struct Measurement : Quality {
  void fields(auto& field) {
    field("decibels", decibels.value_or(0));
    field("headDecibels", headDecibels.value_or(0));
    field("agreement", agreement);
    field("metric", metric);
    field("divergence", divergence);
  }
};

struct BudgetReport {
  Budget limits;
  Quality measured;
  size_t samples;
  bool heldOut;
  bool generated;

  bool isMet() const { return limits.isMetBy(measured); }
  bool isRuined() const { return limits.isRuinous(measured); }
  std::string message() const;

  void fields(auto& field) {
    field("met", isMet());
    field("ruined", isRuined());
    field("message", message());
    field("target", limits.target);
    field("measured", Measurement{measured});
    field("samples", samples);
    field("heldOut", heldOut);
    field("generated", generated);
  }
};

struct QuantizationReport {
  size_t samples = 0;
  std::vector<LayerReport> layers;
  Findings lint;
  std::optional<BudgetReport> budget;
  std::vector<std::string_view> steps;
  std::vector<PrintedPass> printed;
  std::optional<Buffer> ranges;

  void fields(auto& field) {
    field("samples", samples);
    field("layers", layers);
    field("lint", lint);
    field("budget", budget);
    field("steps", steps);
    field("printed", printed);
    field("ranges", ranges);
  }
};

/// The precisions that were chosen, and what was learned on the way.
struct Selection {
  Plan plan;
  /// Empty if the layers were not ranked.
  std::vector<NoiseSource> sources;
  /// For the layers that changed once the budget had chosen, by index.
  std::map<size_t, Reason> reasons;

  /// Takes another plan, and gives the layers in which it differs.
  std::vector<size_t> change(const Plan& to, Reason reason);
};

std::vector<LayerReport> reportLayers(const Lowering& lowering, const Selection& selection);

/// Reports a model that did not change, and each weightless float node that int8 is converted for and back.
void lintResult(const Model& quantized, const Plan& plan, Findings& findings);

}  // namespace netfold::quant
