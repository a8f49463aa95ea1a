#include "quant/options.h"

namespace netfold::quant {

std::span<const std::string_view> namesOf(Mode) {
  static constexpr std::string_view kNames[] = {"static", "dynamic", "int8-weights", "int4-weights", "float16", "int4"};
  return kNames;
}

std::span<const std::string_view> namesOf(Precision) {
  static constexpr std::string_view kNames[] = {"int8",    "dynamic", "int4-weights", "int8-weights",
                                                "float16", "float",   "int4"};
  return kNames;
}

std::span<const std::string_view> namesOf(Observer) {
  static constexpr std::string_view kNames[] = {"min-max", "moving-average", "percentile", "entropy", "mse", "auto"};
  return kNames;
}

std::span<const std::string_view> namesOf(ObserverKind) {
  return namesOf(Observer{}).first(static_cast<size_t>(Observer::Auto));
}

std::span<const std::string_view> namesOf(WeightRounding) {
  static constexpr std::string_view kNames[] = {"nearest", "compensated"};
  return kNames;
}

std::span<const std::string_view> namesOf(InputForm) {
  static constexpr std::string_view kNames[] = {"float", "int8", "pixels"};
  return kNames;
}

std::span<const std::string_view> namesOf(OutputForm) { return namesOf(InputForm{}).first(2); }

bool Quality::meets(const Quality& target) const {
  const auto reaches = [&](std::optional<double> Quality::* measure) {
    return !(target.*measure) || (this->*measure && *(this->*measure) >= *(target.*measure));
  };
  return reaches(&Quality::decibels) && reaches(&Quality::headDecibels) && reaches(&Quality::agreement) &&
         reaches(&Quality::metric) && (!target.divergence || (divergence && *divergence <= *target.divergence));
}

}  // namespace netfold::quant
