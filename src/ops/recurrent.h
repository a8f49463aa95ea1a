// Recurrent layers with ONNX's weight layout and gate order.
// Operands: (x [T, N, I], w [D, gates * H, I], r [D, gates * H, H], bias [D, 2 * gates * H], h [D, N, H], ...).
// Results: (y [T, D, N, H], last h, ...).
#pragma once

#include "ops/clamp.h"
#include "ops/op.h"

namespace netfold::ops {

enum class Direction : uint8_t { Forward, Reverse, Bidirectional };
std::span<const std::string_view> namesOf(Direction);

/// ONNX's functions for recurrent layers.
struct Activation {
  enum class Kind : uint8_t {
    Sigmoid,
    Tanh,
    Relu,
    Affine,
    LeakyRelu,
    ThresholdedRelu,
    ScaledTanh,
    HardSigmoid,
    Elu,
    Softsign,
    Softplus,
  };

  Kind kind;
  float alpha = 0;
  float beta = 0;

  bool takesAlpha() const { return kind >= Kind::Affine && kind <= Kind::Elu; }
  bool takesBeta() const { return kind == Kind::Affine || kind == Kind::ScaledTanh || kind == Kind::HardSigmoid; }
  float operator()(float x) const;
  bool operator==(const Activation&) const = default;

  void fields(Fields& field, std::string_view name, std::string_view alphaName, std::string_view betaName) {
    field(name, kind);
    field(alphaName, alpha);
    field(betaName, beta);
  }
};
/// As ONNX spells them.
std::span<const std::string_view> namesOf(Activation::Kind);

/// From -bound to bound. A bound that is not positive means none.
inline Clamp clampWithin(float bound) { return bound > 0 ? Clamp{-bound, bound} : Clamp{}; }

struct RecurrentAttrs {
  Direction direction = Direction::Forward;
  /// For GRU: the reset gate applies after the recurrent product.
  bool linearBeforeReset = false;
  /// For RNN: ReLU in place of `candidate`. Saved files say it this way.
  bool relu = false;
  /// For LSTM: a bound on the cell state. See `clampWithin`.
  float cellClip = 0;
  /// A bound on what goes into `gate` and `candidate`.
  float clip = 0;
  /// For LSTM: the forget gate is one less the input gate.
  bool coupled = false;
  Activation gate{Activation::Kind::Sigmoid};
  /// An RNN has only this one.
  Activation candidate{Activation::Kind::Tanh};
  /// For LSTM: from the cell state to the hidden one.
  Activation output{Activation::Kind::Tanh};

  /// These make an LSTM round and saturate as one that computes in integers does. The first is a bound on the input's
  /// product with its bias. If the step is positive, each hidden state is rounded to a multiple of it.
  float inputClip = 0;
  float hiddenStep = 0;
  Clamp hiddenRange;

  Activation candidateActivation() const { return relu ? Activation{Activation::Kind::Relu} : candidate; }
  bool mimicsIntegers() const { return inputClip > 0 || hiddenStep > 0 || !hiddenRange.isNone(); }

  void fields(Fields& field) {
    field("direction", direction);
    field("linear_before_reset", linearBeforeReset);
    field("relu", relu);
    field("cell_clip", cellClip);
    field("clip", clip);
    field("coupled", coupled);
    gate.fields(field, "gate", "gate_alpha", "gate_beta");
    candidate.fields(field, "candidate", "candidate_alpha", "candidate_beta");
    output.fields(field, "output", "output_alpha", "output_beta");
    field("input_clip", inputClip);
    field("hidden_step", hiddenStep);
    field("hidden_min", hiddenRange.min);
    field("hidden_max", hiddenRange.max);
  }
};

/// (x, w, r, bias, h, lengths?) gives (y, h).
extern const OpKind<RecurrentAttrs> RNN, GRU;
/// (x, w, r, bias, h, c, lengths?, peepholes?) gives (y, h, c).
extern const OpKind<RecurrentAttrs> LSTM;

}  // namespace netfold::ops
