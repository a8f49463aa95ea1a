// A saved calibration is little-endian 32-bit words: a signature, a version, the model's fingerprint, the number of
// samples, each tensor's statistics, from version 2 on each layer's correlations, and a hash of all that. A list is its
// length and then its elements.
#include "quant/observe/calibration.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <functional>

#include "base/error.h"
#include "passes/passes.h"
#include "passes/standard.h"
#include "quant/observe/alignment.h"
#include "rewrite/pass_manager.h"
#include "rewrite/rule_text.h"

namespace netfold::quant {
namespace {

using Words = std::vector<uint32_t>;

/// Reads "NFCL".
constexpr uint32_t kSignature = 0x4c43464e;
constexpr uint32_t kVersion = 2;

/// FNV-1a.
uint32_t hash(std::span<const uint8_t> bytes, uint32_t state = 0x811c9dc5) {
  for (const uint8_t byte : bytes) state = (state ^ byte) * 0x01000193;
  return state;
}

std::span<const uint8_t> bytesOf(const Words& words) {
  return {reinterpret_cast<const uint8_t*>(words.data()), words.size() * sizeof(uint32_t)};
}

/// The first weights of each layer are enough to tell models apart.
uint32_t fingerprintOf(const Network& network) {
  uint32_t state = hash(bytesOf({static_cast<uint32_t>(network.activations().size())}));
  for (const Layer& layer : network.layers()) {
    if (layer.weightCount == 0) continue;
    const std::span<const uint8_t> bytes = layer.weights().buffer().bytes();
    state = hash(bytes.first(std::min<size_t>(bytes.size(), 1024)), state);
  }
  return state;
}

[[noreturn]] void failDamaged() {
  fail(ErrorCode::InvalidArgument, "the ranges are damaged, or are no calibration that netfold saved");
}

struct Writer {
  Words words;

  void operator()(bool flag) { words.push_back(flag ? 1 : 0); }
  void operator()(float number) { words.push_back(std::bit_cast<uint32_t>(number)); }
  void operator()(const Floats& list) {
    words.push_back(static_cast<uint32_t>(list.size()));
    for (const float number : list) (*this)(number);
  }
};

struct Reader {
  std::span<const uint32_t> words;

  uint32_t next() {
    if (words.empty()) failDamaged();
    const uint32_t word = words[0];
    words = words.subspan(1);
    return word;
  }
  void operator()(bool& flag) { flag = next() != 0; }
  void operator()(float& number) {
    number = std::bit_cast<float>(next());
    if (!std::isfinite(number)) failDamaged();
  }
  void operator()(Floats& list) {
    const uint32_t size = next();
    if (size > words.size()) failDamaged();
    list.resize(size);
    for (float& number : list) (*this)(number);
  }
};

template <class Statistics, class Visit>
void visitFields(Statistics& tensor, Visit& visit, uint32_t version) {
  const auto visitDistribution = [&](auto& values) {
    for (auto* number : {&values.range.min, &values.range.max, &values.typical.min, &values.typical.max})
      visit(*number);
    visit(values.zeros);
    visit(values.counts);
  };
  visit(tensor.finite);
  visit(tensor.elementsPerSample);
  visitDistribution(tensor.values);
  for (auto* list : {&tensor.channels.min, &tensor.channels.max, &tensor.channels.mean}) visit(*list);
  const auto visitAmplified = [&](auto& amplified) {
    visit(amplified.gains);
    if (!amplified.gains.empty()) visitDistribution(amplified.values);
  };
  visitAmplified(tensor.equalized);
  if (version >= 2) visitAmplified(tensor.smoothed);
}

bool isSound(const Distribution& values) {
  return values.counts.size() == Distribution::kBins && values.range.min <= 0 && values.range.max >= 0;
}

bool isSound(const Amplified& amplified, size_t channels) {
  const Floats& gains = amplified.gains;
  return isSound(amplified.values) && (gains.empty() || (gains.size() == channels && std::ranges::min(gains) > 0));
}

bool isSound(const TensorStatistics& tensor, size_t channels) {
  return isSound(tensor.values) && isSound(tensor.equalized, channels) && isSound(tensor.smoothed, channels) &&
         tensor.channels.min.size() == channels && tensor.channels.max.size() == channels &&
         tensor.channels.size() == channels;
}

/// Calls `visit` with each number of the upper triangles, in the order in which they are saved.
template <class Sums, class Visit>
void visitTriangles(Sums& correlations, Visit visit) {
  for (auto& submatrix : correlations.submatrices) {
    for (size_t row = 0; row < submatrix.matrix.size(); ++row) {
      for (size_t column = row; column < submatrix.matrix.size(); ++column) visit(submatrix.matrix[row][column]);
    }
  }
}

/// A layer without correlations has no patches, and nothing follows their number.
void writeCorrelations(const Calibration& calibration, const Layer& layer, Writer& writer) {
  const auto found = calibration.correlations.find(layer.node);
  writer.words.push_back(found != calibration.correlations.end() ? static_cast<uint32_t>(found->second.patches) : 0);
  if (writer.words.back() > 0) visitTriangles(found->second, std::ref(writer));
}

void readCorrelations(Calibration& calibration, const Layer& layer, Reader& reader) {
  const uint32_t patches = reader.next();
  if (patches == 0) return;
  Correlations& correlations = calibration.correlations[layer.node] = InputCorrelations(layer, DType::Int8).finish();
  correlations.patches = patches;
  visitTriangles(correlations, std::ref(reader));
}

/// A file whose checksum is right, and the ways in which it may fit a network.
class SavedCalibration {
 public:
  explicit SavedCalibration(const Buffer& file) : words_(file.size() / sizeof(uint32_t)) {
    if (file.size() == 0 || file.size() % sizeof(uint32_t) != 0) failDamaged();
    std::memcpy(words_.data(), file.data(), file.size());
    const uint32_t checksum = words_.back();
    words_.pop_back();
    body_ = {words_};
    if (body_.next() != kSignature || checksum != hash(bytesOf(words_))) failDamaged();
    version_ = body_.next();
    if (version_ > kVersion) fail(ErrorCode::NewerFormat, "a later netfold saved these ranges; update netfold");
    fingerprint_ = body_.next();
    samples_ = body_.next();
  }

  bool wasMadeOn(const Network& network) const { return fingerprint_ == fingerprintOf(network); }

  /// For the network that it was made on.
  Calibration read(const Network& network) const {
    Reader reader = body_;
    Calibration calibration{.samples = samples_, .isFromFirstRelease = version_ < 2};
    for (const Value* activation : network.activations()) {
      TensorStatistics& tensor = calibration.tensors[activation];
      visitFields(tensor, reader, version_);
      if (!isSound(tensor, channelsOf(*activation))) failDamaged();
    }
    for (const Layer& layer : network.layers()) {
      if (version_ >= 2 && InputCorrelations::supports(layer)) readCorrelations(calibration, layer, reader);
    }
    return calibration;
  }

  /// Empty unless it is of release 0.1, which recognized less attention, and fits but for that.
  std::optional<Calibration> alignedTo(const Network& network) const {
    if (version_ != 1) return std::nullopt;
    std::vector<TensorStatistics> tensors;
    for (Reader reader = body_; !reader.words.empty();) {
      TensorStatistics& tensor = tensors.emplace_back();
      visitFields(tensor, reader, version_);
      if (!isSound(tensor, tensor.channels.size())) failDamaged();
    }
    std::optional<Calibration> calibration = alignCalibration(tensors, network);
    if (!calibration) return std::nullopt;
    calibration->samples = samples_;
    calibration->isFromFirstRelease = true;
    return calibration;
  }

 private:
  Words words_;
  /// At the first tensor.
  Reader body_;
  uint32_t version_;
  uint32_t fingerprint_;
  size_t samples_;
};

void equateSizesOfOneName(Graph& graph) {
  for (Value* input : graph.inputs()) {
    TensorType type = input->type();
    if (type.dims) std::ranges::transform(*type.dims, type.dims->begin(), &Dim::asDeclared);
    graph.setInputType(input, type);
  }
  graph.inferTypes();
}

}  // namespace

void TensorStatistics::apply(const Amplified& amplified) {
  const Floats& gains = amplified.gains;
  for (size_t c = 0; c < gains.size(); ++c) {
    for (Floats* list : {&channels.min, &channels.max, &channels.mean}) (*list)[c] *= gains[c];
  }
  values = amplified.values;
}

Buffer saveCalibration(const Calibration& calibration, const Network& network) {
  const uint32_t version = calibration.isFromFirstRelease ? 1 : kVersion;
  Writer writer{{kSignature, version, fingerprintOf(network), static_cast<uint32_t>(calibration.samples)}};
  for (const Value* activation : network.activations()) visitFields(calibration.of(activation), writer, version);
  for (const Layer& layer : network.layers()) {
    if (version >= 2 && InputCorrelations::supports(layer)) writeCorrelations(calibration, layer, writer);
  }
  writer.words.push_back(hash(bytesOf(writer.words)));
  return Buffer::copyOf(bytesOf(writer.words));
}

Calibration loadCalibration(const Buffer& file, const Network& network) {
  const SavedCalibration saved(file);
  if (saved.wasMadeOn(network)) return saved.read(network);
  if (std::optional<Calibration> aligned = saved.alignedTo(network)) return *std::move(aligned);
  fail(ErrorCode::InvalidArgument, "the ranges were calibrated on another model, or on this one optimized another way");
}

Model modelAsCalibrated(const Model& model, const Buffer& file) {
  const SavedCalibration saved(file);
  // The very form that it was made on is better, since that leaves no activation without a range.
  std::optional<Model> aligned;
  const auto fits = [&](const Model& candidate) {
    const Network network(candidate, {});
    if (saved.wasMadeOn(network)) return true;
    if (!aligned && saved.alignedTo(network)) aligned = candidate.clone();
    return false;
  };
  if (fits(model)) return model.clone();
  Model folded = model.clone();
  // Releases without the operators Mish and Rotary calibrated their parts.
  const char* const rule = "rule split-mish { Mish(%x) -> Mul(%x, Tanh(Softplus(%x))) }";
  runPasses(folded, std::vector{rulePass("split-mish", "", {}, parseRules(rule)), passes::spellOutRotary()});
  if (fits(folded)) return folded;
  for (const bool trustsNames : {false, true}) {
    if (trustsNames) equateSizesOfOneName(*folded.method().graph);
    runPasses(folded, standardPasses(Folding::Eager));
    if (fits(folded)) return folded;
  }
  return aligned ? *std::move(aligned) : model.clone();
}

}  // namespace netfold::quant
