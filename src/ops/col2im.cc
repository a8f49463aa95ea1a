#include "ops/col2im.h"

#include "ops/define.h"
#include "ops/float_rows.h"
#include "ops/sliding.h"

namespace netfold::ops {
namespace {

void inferCol2Im(const Window& window, ShapeContext& context) {
  context.expectFloats(0, 1);
  const Dims columns = context.dimsOfRank(0, 3, "the columns");
  const std::optional<Dims> image = context.list(1, "the image's sizes");
  const std::optional<Dims> block = context.list(2, "the block's sizes");
  if (!image || !block) return context.addResult(DType::Float32, std::nullopt);
  if (image->size() != block->size()) reject("the image ", *image, " and the block ", *block, " differ in rank");
  checkWindow(window, image->size());
  if (window.padding != Padding::Explicit) reject("its padding must be explicit");
  const std::optional<Ints> imageSizes = staticValuesOf(image);
  const std::optional<Ints> blockSizes = staticValuesOf(block);
  if (imageSizes) checkWindowList(*imageSizes, image->size(), 1, "the image's sizes");
  if (blockSizes) checkWindowList(*blockSizes, block->size(), 1, "the block's sizes");

  Dim places = 1;
  for (size_t axis = 0; axis < image->size(); ++axis) {
    places = places * placesOf(window, axis, (*image)[axis], (*block)[axis]);
  }
  const Dim taps = productOf(*block);
  if (imageSizes && blockSizes && !(places.isStatic() && taps.isStatic())) failOverflow();
  unify(columns[2], places, "the numbers of columns and of the block's places");
  Dims dims{columns[0], blockSizes ? floorDiv(columns[1], taps) : Dim::unknown()};
  if (dims[1].isStatic() && dims[1] * taps != columns[1]) {
    reject("columns of ", columns[1], " do not hold whole blocks of ", *block);
  }
  dims.insert(dims.end(), image->begin(), image->end());
  context.addResult(DType::Float32, std::move(dims));
}

void runCol2Im(const Window& window, KernelContext& context) {
  const Array& x = context.operand(0);
  const Array& y = context.result();
  const std::span<const int64_t> block = context.list(2);
  // Each plane of the result is an image of one channel.
  Shape plane{1};
  Shape places{1};
  for (size_t axis = 0; axis < block.size(); ++axis) {
    plane.append(y.shape[axis + 2]);
    places.append(placesOf(window, axis, plane.back(), block[axis]).value());
  }
  plane.append(1);
  places.append(1);
  const Sliding sliding(window, block.data(), plane, places);

  fillWithBias(y, nullptr);
  const size_t planes = y.shape.count(0, 2);
  for (size_t index = 0; index < planes; ++index) {
    const float* columns = x.floats() + index * (x.count / planes);
    float* image = y.floats() + index * (y.count / planes);
    for (size_t place = 0; place < x.lastSize(); ++place) {
      sliding.forEachTap(place, [&](size_t tap, size_t pixel) { image[pixel] += columns[tap * x.lastSize() + place]; });
    }
  }
}

}  // namespace

constinit const OpKind<Window> Col2Im = define<Window, inferCol2Im, runCol2Im>("Col2Im", {3});

}  // namespace netfold::ops
