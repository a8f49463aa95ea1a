#pragma once

#include "measure/difference.h"
#include "measure/runner.h"

namespace netfold {

/// The quantizer's pass that scales channels. Its gains are powers of 2^(1/kGainsPerOctave), so they can be recognized.
inline constexpr std::string_view kEqualize = "equalize";
inline constexpr float kGainsPerOctave = 4;

/// Undoes the gain that equalizing gave each channel of a layer, so that it does not pass for an error.
/// A file does not list the gains, so each is fitted by least squares and rounded to the nearest possible one.
class GainRemover {
 public:
  void remove(std::span<const float> expected, Floats& actual, size_t channels);

 private:
  std::vector<double> products_;
  std::vector<double> squares_;
};

/// Runs two models on the same samples, and measures how far the second strays from the first.
class Comparison {
 public:
  struct LayerPair {
    /// Of the second model.
    std::string_view op;
    Sources sources;
    DifferenceMeter difference;
    /// Where equalizing may have scaled the channels.
    std::optional<GainRemover> gains;

    void fields(auto& field) {
      field("name", sources.first());
      field("op", op);
      field("sources", sources);
      field("decibels", difference.decibels());
      field("maxError", difference.maxError());
      field("cosine", difference.meanCosine());
    }
  };

  struct TopClasses {
    int64_t a;
    int64_t b;

    void fields(auto& field) {
      field("a", a);
      field("b", b);
    }
  };

  struct SampleResult {
    double decibels;
    /// Each model's, if an output is one row of scores.
    std::optional<TopClasses> topClasses;

    void fields(auto& field) {
      field("decibels", decibels);
      field("topClass", topClasses);
    }
  };

  /// Throws ErrorCode::InvalidArgument unless the second has the first's outputs.
  Comparison(const Model& a, const Model& b, bool withLayers);

  /// The feeds differ if one model takes its input in another form.
  SampleResult add(const Feeds& forA, const Feeds& forB);

  /// For each output of the first model.
  const std::vector<DifferenceMeter>& outputs() const { return outputs_; }
  double decibels() const { return decibels_; }
  /// The results that come from the same source node in both models and have the same shape.
  const std::vector<LayerPair>& layers() const { return layers_; }

 private:
  /// Where the second model has each output of the first.
  std::vector<size_t> positions_;
  std::vector<DifferenceMeter> outputs_;
  double decibels_ = 0;
  std::vector<LayerPair> layers_;
  std::optional<Runner> a_;
  std::optional<Runner> b_;
};

}  // namespace netfold
