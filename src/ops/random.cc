#include "ops/random.h"

#include <cmath>
#include <numbers>
#include <random>

#include "ops/define.h"

namespace netfold::ops {
namespace {

/// The standard fixes this generator's numbers, though not those of its distributions.
using Generator = std::mt19937;

Generator generatorFor(const RandomAttrs& attrs, Occasion occasion) {
  // The strides are odd, so no two runs of a node have the same seed, and large, so neighbouring seeds stay apart.
  return Generator(static_cast<uint32_t>(attrs.seed) + occasion.run * 0x9e3779b1U + occasion.repeat * 0x85ebca6bU);
}

float nextUniform(Generator& generator) { return static_cast<float>(generator() >> 8) * 0x1p-24F; }

/// Every second number is skipped. That gives NumPy's draws, from which ONNX's reference makes its masks.
void drawUniform(Generator generator, std::span<float> numbers) {
  for (float& number : numbers) {
    number = nextUniform(generator);
    generator.discard(1);
  }
}

/// The Box-Muller transform.
void drawNormal(Generator generator, std::span<float> numbers) {
  for (size_t i = 0; i < numbers.size(); i += 2) {
    const float radius = std::sqrt(-2 * std::log(1 - nextUniform(generator)));
    const float angle = 2 * std::numbers::pi_v<float> * nextUniform(generator);
    numbers[i] = radius * std::cos(angle);
    if (i + 1 < numbers.size()) numbers[i + 1] = radius * std::sin(angle);
  }
}

void inferRandom(ShapeContext& context) { context.addResult(DType::Float32, context.list(0, "the shape")); }

template <auto Draw>
void runRandom(const RandomAttrs& attrs, KernelContext& context) {
  Draw(generatorFor(attrs, {}), {context.result().floats(), context.result().count});
}

}  // namespace

constinit const OpKind<RandomAttrs> RandomUniform =
    define<RandomAttrs, inferRandom, runRandom<drawUniform>>("RandomUniform", {1}, kRandom);
constinit const OpKind<RandomAttrs> RandomNormal =
    define<RandomAttrs, inferRandom, runRandom<drawNormal>>("RandomNormal", {1}, kRandom);

void draw(const Op& op, Occasion occasion, std::span<float> numbers) {
  (op.is(RandomNormal) ? drawNormal : drawUniform)(generatorFor(op.attrs(RandomUniform), occasion), numbers);
}

}  // namespace netfold::ops
