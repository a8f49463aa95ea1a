// What the quantizer tells its user. web/lib/quantize/types.ts explains each field.
#pragma once

#include "quant/pass_log.h"
#include "quant/search/budget.h"
#include "quant/search/sensitivity.h"

namespace netfold::quant {

struct ActivationReport {
  Observer observer;
  ElementType type;
  /// In few bins, zeros included.
  Distribution histogram;
};

struct LayerReport {
  std::string_view op;
  Sources sources;
  Precision precision;
  /// Empty if it is int8, or could never be.
  std::string_view reason;
  size_t weights = 0;
  std::optional<double> sensitivity;
  std::optional<double> decibels;
  std::optional<ActivationReport> activation;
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
};

struct QuantizationReport {
  size_t samples = 0;
  std::vector<LayerReport> layers;
  Findings lint;
  std::optional<BudgetReport> budget;
  std::vector<std::string_view> steps;
  std::vector<PrintedPass> printed;
  std::optional<Buffer> ranges;
};

/// `scheme` is null without calibration, and `sources` empty if the layers were not ranked.
std::vector<LayerReport> reportLayers(const Network& network, const Scheme* scheme, const Planner& planner,
                                      const Plan& plan, std::span<const NoiseSource> sources);

/// Reports a model that did not change, and each weightless float node that int8 is converted for and back.
void lintResult(const Model& quantized, const Plan& plan, Findings& findings);

}  // namespace netfold::quant
