// A 3x3 convolution of stride 1 as one matrix product for each position of a transformed tile.
#include "runtime/kernels/winograd.h"

#include <cstdlib>

#include "runtime/kernels/byte_gemm.h"
#include "runtime/steps/arithmetic.h"
#include "runtime/steps/steps.h"
#include "runtime/steps/tiling.h"

namespace netfold::runtime {
namespace {

using kernels::kPanel;
using kernels::kWordSize;
using kernels::Winograd;

constexpr size_t kSlice = Winograd::kSlice;
constexpr size_t kTaps = 9;
static_assert(Tiling::kColumnMultiple % kSlice == 0);
/// Words between the positions' arrays, so that those do not all fall into the same sets of the cache.
constexpr size_t kStagger = 16;

class WinogradStep final : public FilterStep {
 public:
  WinogradStep(Engine& engine, const Filter& filter, Arithmetic arithmetic, Winograd winograd)
      : arithmetic_(std::move(arithmetic)),
        winograd_(winograd),
        geometry_(filter.geometry),
        inputs_(filter.inputs()),
        outputs_(filter.outputs()),
        words_(arithmetic_.wordsOf(inputs_)),
        rowWords_(roundUp<size_t>(words_, 4)),
        tiling_(engine.pool),
        panels_(Buffer::allocate(roundUp(outputs_, kSlice) * winograd.positions() * words_ * kWordSize)),
        padding_(Buffer::allocate(inputs_ * sizeof(float))) {
    if (const auto& coding = arithmetic_.inputCoding()) {
      std::fill_n(padding_.mutableData(), inputs_, coding->zeroByte());
    }
    pack(filter);
    panels_ = engine.weights.share(panels_);
  }

  Epilogue* epilogue() override { return &epilogue_; }

  Workspace reshape(Views operands, Views results) override {
    geometry_.reshape(operands[0].shape, results[0].shape);
    tilesDown_ = divideRoundingUp<size_t>(geometry_.rows().output, winograd_.tile);
    tilesAcross_ = divideRoundingUp<size_t>(geometry_.columns().output, winograd_.tile);
    constexpr size_t kBudget = 320 << 10;
    const size_t positions = winograd_.positions();
    tiling_.plan({.rows = geometry_.batch() * tilesDown_ * tilesAcross_,
                  .columns = outputs_,
                  .depth = positions * inputs_,
                  .mostRows = kBudget / (positions * (rowWords_ + kSlice) * kWordSize),
                  .fewestRows = 16});
    inputStride_ = tiling_.blockRows() * rowWords_ + kStagger;
    sumStride_ = tiling_.blockRows() * kSlice + kStagger;
    WorkspaceLayout scratch;
    scratch.add<uint32_t>(positions * inputStride_);
    sumsOffset_ = scratch.add<uint32_t>(positions * sumStride_);
    placesOffset_ = scratch.add<Winograd::Place>(tiling_.blockRows());
    if (epilogue_.rounds()) {
      unroundedOffset_ = scratch.add<float>(uint64_t{tiling_.blockRows()} * tilePixels() * outputs_);
      unroundedPlacesOffset_ = scratch.add<Winograd::Place>(tiling_.blockRows());
    }
    return tiling_.reserve(scratch);
  }

  void run(Views operands, Views results, uint8_t* workspace) override {
    tiling_.forEachPiece(workspace, [&](const Tiling::Piece& piece) {
      const std::span places(arrayAt<Winograd::Place>(piece.scratch, placesOffset_), piece.rows);
      if (!piece.hadSameRows) {
        auto* tiles = arrayAt<uint32_t>(piece.scratch, 0);
        for (size_t i = 0; i < piece.rows; ++i)
          places[i] = transformTile(operands[0], piece.firstRow + i, tiles + i * rowWords_);
      }
      computePiece(piece, places, operands, results[0].data<uint8_t>());
    });
  }

 private:
  /// Where the outputs' transform writes: pixels of all the channels, in images of that width.
  struct Canvas {
    uint8_t* data;
    std::span<const Winograd::Place> places;
    size_t width;
  };

  size_t tilePixels() const { return winograd_.tile * winograd_.tile; }

  /// Floats that the epilogue will round wait in an image that is one tile wide.
  Canvas unroundedCanvas(uint8_t* scratch, std::span<const Winograd::Place> places) const {
    const std::span stacked(arrayAt<Winograd::Place>(scratch, unroundedPlacesOffset_), places.size());
    for (size_t i = 0; i < places.size(); ++i) stacked[i] = {i * tilePixels(), places[i].height, places[i].width};
    return {scratch + unroundedOffset_, stacked, winograd_.tile};
  }

  void computePiece(const Tiling::Piece& piece, std::span<const Winograd::Place> places, Views operands, uint8_t* y) {
    const Canvas result{y, places, geometry_.columns().output};
    const Canvas values = epilogue_.rounds() ? unroundedCanvas(piece.scratch, places) : result;
    const size_t end = piece.firstColumn + piece.columns;
    for (size_t column = piece.firstColumn; column < end; column += kSlice) {
      computeSlice(piece.scratch, column, std::min(kSlice, end - column), values);
    }
    if (epilogue_.empty()) return;
    const size_t valueSize = arithmetic_.resultSize();
    const size_t resultSize = epilogue_.rounds() ? 1 : valueSize;
    for (size_t i = 0; i < places.size(); ++i) {
      for (size_t row = 0; row < places[i].height; ++row) {
        const auto firstOn = [&](const Canvas& canvas) {
          return (canvas.places[i].firstPixel + row * canvas.width) * outputs_ + piece.firstColumn;
        };
        epilogue_.applyToRows({values.data + firstOn(values) * valueSize, outputs_},
                              {y + firstOn(result) * resultSize, outputs_}, firstOn(result), places[i].width,
                              piece.columns, operands);
      }
    }
  }

  /// The weights lie in the order in which they are read: slice, position, panel.
  uint8_t* panelsAt(size_t column, size_t position) {
    const size_t columnsBefore = (column / kSlice * winograd_.positions() + position) * kSlice + column % kSlice;
    return panels_.mutableData() + columnsBefore * words_ * kWordSize;
  }

  void pack(const Filter& filter) {
    const std::optional<ByteWeights> bytes = ByteWeights::of(filter);
    const size_t rowSize = roundUp<size_t>(inputs_, 4);
    const size_t positionSize = kPanel * rowSize;
    Floats kernel(filter.depth() + 4);
    std::vector<int16_t> integers(bytes ? winograd_.positions() * positionSize : 0);
    Floats transformed(winograd_.positions() * positionSize);
    for (size_t column = 0; column < outputs_; column += kPanel) {
      const size_t count = std::min(kPanel, outputs_ - column);
      for (size_t i = 0; i < count; ++i) {
        if (bytes) {
          bytes->widen(column + i, integers.data());
          std::copy_n(integers.begin(), filter.depth(), kernel.begin());
        } else {
          std::copy_n(filter.weights.view().data<float>() + (column + i) * filter.depth(), filter.depth(),
                      kernel.begin());
        }
        winograd_.transformWeights(kernel.data(), inputs_, bytes ? 1 : 1 / winograd_.gain(), &transformed[i * rowSize],
                                   positionSize);
      }
      std::transform(transformed.begin(), transformed.begin() + std::ssize(integers), integers.begin(),
                     [](float weight) { return static_cast<int16_t>(weight); });
      for (size_t position = 0; position < winograd_.positions(); ++position) {
        const void* rows =
            bytes ? static_cast<void*>(&integers[position * positionSize]) : &transformed[position * positionSize];
        kernels::packTransposed(rows, arithmetic_.wordsOf(rowSize), count, words_, panelsAt(column, position));
      }
    }
  }

  Winograd::Place transformTile(const TensorView& x, size_t tile, uint32_t* out) const {
    const Geometry::Axis& rows = geometry_.rows();
    const Geometry::Axis& columns = geometry_.columns();
    const size_t image = tile / tilesAcross_ / tilesDown_;
    const size_t top = tile / tilesAcross_ % tilesDown_ * winograd_.tile;
    const size_t left = tile % tilesAcross_ * winograd_.tile;
    const size_t pixelSize = inputs_ * (arithmetic_.isInteger() ? 1 : sizeof(float));
    Winograd::Pixels pixels;  // NOLINT(*-member-init): as many as are read are set
    for (size_t i = 0, position = 0; i < winograd_.side(); ++i) {
      const int32_t row = rows.origin(top + i);
      const size_t line = (image * rows.input + static_cast<size_t>(row)) * columns.input;
      for (size_t j = 0; j < winograd_.side(); ++j) {
        const int32_t column = columns.origin(left + j);
        pixels[position++] = rows.holds(row) && columns.holds(column)
                                 ? x.data<uint8_t>() + (line + static_cast<size_t>(column)) * pixelSize
                                 : padding_.data();
      }
    }
    winograd_.transformInput(pixels, arithmetic_.inputCoding(), inputs_, out,
                             inputStride_ * (arithmetic_.isInteger() ? 2 : 1));
    return {(image * rows.output + top) * columns.output + left, std::min(winograd_.tile, rows.output - top),
            std::min(winograd_.tile, columns.output - left)};
  }

  void computeSlice(uint8_t* scratch, size_t column, size_t columns, const Canvas& canvas) {
    constexpr size_t kCachedWeights = 1 << 20;
    const uint8_t* streamedEnd = panels_.size() > kCachedWeights ? panels_.data() + panels_.size() : nullptr;
    auto* sums = arrayAt<uint32_t>(scratch, sumsOffset_);
    for (size_t position = 0; position < winograd_.positions(); ++position) {
      kernels::multiply({canvas.places.size(), roundUp(columns, kPanel), words_,
                         arrayAt<uint32_t>(scratch, 0) + position * inputStride_, rowWords_, panelsAt(column, position),
                         arithmetic_.isInteger(), streamedEnd},
                        {sums + position * sumStride_, kSlice});
    }
    winograd_.transformOutput(sums, sumStride_, canvas.places, canvas.width, columns,
                              arithmetic_.destination(canvas.data, outputs_, 0).from(column));
  }

  Arithmetic arithmetic_;
  Winograd winograd_;
  Geometry geometry_;
  size_t inputs_;
  size_t outputs_;
  size_t words_;
  /// Of a transformed pixel: its words, up to a whole vector.
  size_t rowWords_;
  Epilogue epilogue_;
  Tiling tiling_;
  Buffer panels_;
  /// A pixel of real zeros.
  Buffer padding_;
  size_t tilesDown_ = 0;
  size_t tilesAcross_ = 0;
  /// In words, from one position to the next.
  size_t inputStride_ = 0;
  size_t sumStride_ = 0;
  size_t sumsOffset_ = 0;
  size_t placesOffset_ = 0;
  size_t unroundedOffset_ = 0;
  size_t unroundedPlacesOffset_ = 0;
};

bool hasSuitableShape(const Filter& filter) {
  constexpr size_t kFewestChannels = 8;
  // The transformed weights are up to four times as large.
  constexpr size_t kMostWeights = kTaps * 1024 * 1024;
  const auto isPlain = [](const Geometry::Axis& axis) {
    return axis.kernel == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  return filter.geometry.rank() == 2 && filter.groups == 1 && isPlain(filter.geometry.rows()) &&
         isPlain(filter.geometry.columns()) && std::min(filter.inputs(), filter.outputs()) >= kFewestChannels &&
         filter.weights.count() <= kMostWeights;
}

/// Whether the transform of each weight, and every sum of products, fits its integers.
bool isExact(const Winograd& winograd, const Filter& filter, const kernels::ByteCoding& input) {
  const ByteWeights weights = *ByteWeights::of(filter);
  const int64_t above = INT8_MAX - input.zeroPoint;
  const int64_t below = input.zeroPoint - INT8_MIN;
  std::vector<int16_t> channel(filter.depth());
  for (size_t output = 0; output < filter.outputs(); ++output) {
    weights.widen(output, channel.data());
    int32_t positive = 0;
    int32_t negative = 0;
    int32_t largest = 0;
    for (const int32_t weight : channel) {
      positive += std::max(weight, 0);
      negative -= std::min(weight, 0);
      largest = std::max(largest, std::abs(weight));
    }
    const int64_t sum = std::max(positive * above + negative * below, positive * below + negative * above);
    if (largest > winograd.largestWeight() || sum > winograd.largestSum()) return false;
  }
  return true;
}

/// Of a multiply-add on bytes, where one on Winograd's 16-bit operands costs 1.
constexpr double kByteProductCost = 0.65;
/// Holding a weight in its stored size counts as this many multiply-adds, so memory that buys little is not spent.
constexpr double kMemoryCost = 2.25;
/// So few weights take little memory in any form.
constexpr size_t kSmallWeights = 1 << 17;

/// In multiply-adds for each pair of channels. A tile of 1 is the direct convolution.
double costOf(const Node& node, size_t tile) {
  const Shape& weights = node.constant(1)->shape();
  // Where sizes are unknown, images are guessed to shrink as channels grow, from 56 pixels at 64 channels.
  const int64_t guessedSide = std::max<int64_t>(56 * 64 / std::max(weights[0], weights.back()), 7);
  const std::optional<Dims>& dims = node.results[0]->type.dims;
  const auto size = [&](size_t axis, int64_t guess) {
    return dims && (*dims)[axis].isStatic() ? (*dims)[axis].value() : guess;
  };
  const auto tilesAlong = [&](size_t axis) {
    return static_cast<double>(divideRoundingUp<int64_t>(size(axis, guessedSide), tile));
  };
  const bool isInteger = node.type(0).isQuantized();
  const bool isDirect = tile == 1;
  const double tiles = static_cast<double>(size(0, 1)) * tilesAlong(1) * tilesAlong(2);
  const double products = isInteger && isDirect && kernels::multipliesBytes() ? kByteProductCost * tiles : tiles;
  const double storedBytes = bitsOf(node.type(1).storage()) / 8.0;
  const double heldBytes = isDirect ? storedBytes : isInteger ? 2 : 4;
  const double memory = node.constant(1)->count() > kSmallWeights ? kMemoryCost * heldBytes / storedBytes : 0;
  const double fetch = (isInteger ? 2 : 1.5) * heldBytes;
  return static_cast<double>(Winograd{tile}.positions()) * (products + fetch + memory);
}

}  // namespace

StepPointer makeWinogradStep(const Node& node, Engine& engine, size_t tile) {
  const std::optional<Filter> filter = Filter::of(node);
  std::optional<Arithmetic> arithmetic =
      filter && hasSuitableShape(*filter) ? Arithmetic::of(node, *filter) : std::nullopt;
  // Integer operands come in pairs, and the spare half of an odd pair would not be zero.
  if (!arithmetic || (arithmetic->isInteger() && filter->inputs() % 2 != 0)) return nullptr;
  if (arithmetic->isInteger() && !isExact({tile}, *filter, *arithmetic->inputCoding())) return nullptr;
  return std::make_unique<WinogradStep>(engine, *filter, std::move(*arithmetic), Winograd{tile});
}

bool isWinogradCheapest(const Node& node, size_t tile) {
  const std::optional<Filter> filter = Filter::of(node);
  if (!filter || !hasSuitableShape(*filter)) return false;
  return costOf(node, tile) < std::min(costOf(node, 1), costOf(node, tile / 2));
}

}  // namespace netfold::runtime
