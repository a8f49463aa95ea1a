#include "ops/registry.h"

#include <algorithm>
#include <array>

#include "ops/binary.h"
#include "ops/col2im.h"
#include "ops/control_flow.h"
#include "ops/convert.h"
#include "ops/convolution.h"
#include "ops/fourier.h"
#include "ops/heads.h"
#include "ops/indexing.h"
#include "ops/matrix.h"
#include "ops/movement.h"
#include "ops/normalization.h"
#include "ops/pooling.h"
#include "ops/random.h"
#include "ops/recurrent.h"
#include "ops/reduction.h"
#include "ops/roi_align.h"
#include "ops/sampling.h"
#include "ops/selection.h"
#include "ops/shaping.h"
#include "ops/unary.h"
#include "ops/unique.h"

namespace netfold::ops {
namespace {

// clang-format off
constexpr auto kAll = std::to_array<const OpDef*>({
    // binary.h
    &Add, &Sub, &Mul, &Div, &Pow, &Min, &Max, &PRelu, &Mod, &Equal, &Less, &LessOrEqual, &Greater, &GreaterOrEqual,
    &And, &Or, &Xor, &BitwiseAnd, &BitwiseOr, &BitwiseXor, &ShiftLeft, &ShiftRight, &Where,
    // col2im.h
    &Col2Im,
    // control_flow.h
    &If, &Loop,
    // convert.h
    &Identity, &Dropout, &Cast, &Quantize, &Dequantize, &Reinterpret,
    // convolution.h
    &Conv, &ConvTranspose,
    // fourier.h
    &FourierBasis,
    // heads.h
    &Rotary, &CachedAttention,
    // indexing.h
    &Gather, &GatherElements, &GatherND, &ScatterElements, &ScatterND, &Range,
    // matrix.h
    &Linear, &MatMul, &Attention,
    // movement.h
    &Transpose, &Concat, &Split, &Slice, &Pad, &Expand, &Tile, &DepthToSpace, &SpaceToDepth,
    // normalization.h
    &BatchNormalization, &LayerNormalization, &RMSNormalization, &GroupNormalization, &LRN, &Softmax, &LogSoftmax,
    // pooling.h
    &MaxPool, &AveragePool,
    // random.h
    &RandomUniform, &RandomNormal,
    // recurrent.h
    &RNN, &GRU, &LSTM,
    // reduction.h
    &ReduceSum, &ReduceMean, &ReduceMax, &ReduceMin, &ReduceProd, &CumSum,
    // roi_align.h
    &RoiAlign,
    // sampling.h
    &Resize, &GridSample,
    // selection.h
    &ArgMax, &ArgMin, &TopK, &NonZero, &NonMaxSuppression,
    // shaping.h
    &Reshape, &Flatten, &Squeeze, &Unsqueeze, &ShapeOf, &Size,
    // unary.h
    &Abs, &Neg, &Sign, &Ceil, &Floor, &Round, &Sqrt, &Reciprocal, &Exp, &Log, &Erf, &Sin, &Cos, &Tan, &Asin, &Acos,
    &Atan, &Sinh, &Cosh, &Tanh, &Asinh, &Acosh, &Atanh, &Not, &BitwiseNot, &IsNaN, &Relu, &Sigmoid, &HardSwish,
    &Softplus, &Mish, &Silu, &Clip, &LeakyRelu, &Elu, &HardSigmoid, &Gelu,
    // unique.h
    &Unique,
});
// clang-format on

}  // namespace

std::span<const OpDef* const> all() { return kAll; }

const OpDef* find(std::string_view name) {
  const auto found = std::find_if(kAll.begin(), kAll.end(), [&](const OpDef* def) { return def->name == name; });
  return found == kAll.end() ? nullptr : *found;
}

}  // namespace netfold::ops
