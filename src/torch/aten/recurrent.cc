#include "ops/recurrent.h"

#include "ops/movement.h"
#include "torch/aten/mapping.h"

namespace netfold::torch {
namespace {

/// One kind of recurrent layer, as the operator's name tells it.
class Recurrence {
 public:
  explicit Recurrence(Call& c)
      : c_(c),
        isLstm_(c.name().starts_with("lstm")),
        isGru_(c.name().starts_with("gru")),
        states_(isLstm_ ? c["hx"].items() : Data{c["hx"]}) {
    if (states_.size() != (isLstm_ ? 2 : 1)) failInvalid("it has ", states_.size(), " states");
  }

  const Data& states() const { return states_; }

  /// Each direction has its two weights, and then perhaps two biases. Gives y and the last states, as the IR has them.
  Values layer(Value* x, const std::vector<Data>& directions, const Values& states) {
    Values weights[3];
    for (const Data& own : directions) {
      Value* recurrent = reordered(own[1]);
      const auto bias = [&](size_t i) {
        return i < own.size() && !own[i].isNone() ? reordered(own[i]) : c_.zeros(x, c_.size(recurrent, 0));
      };
      weights[0].push_back(c_.unsqueeze(reordered(own[0]), {0}));
      weights[1].push_back(c_.unsqueeze(recurrent, {0}));
      weights[2].push_back(c_.unsqueeze(c_.joined({bias(2), bias(3)}), {0}));
    }
    Values operands{x, c_.joined(weights[0]), c_.joined(weights[1]), c_.joined(weights[2])};
    operands.insert(operands.end(), states.begin(), states.end());
    const ops::RecurrentAttrs attrs{
        .direction = directions.size() == 2 ? ops::Direction::Bidirectional : ops::Direction::Forward,
        .linearBeforeReset = isGru_,
        .relu = c_.name().starts_with("rnn_relu")};
    return c_.addNode((isLstm_ ? ops::LSTM : isGru_ ? ops::GRU : ops::RNN)(attrs), operands)->results();
  }

 private:
  /// From PyTorch's order of gates to ONNX's.
  Value* reordered(const Datum& tensor) {
    Value* all = c_.read(tensor);
    const Ints order = isLstm_ ? Ints{0, 3, 1, 2} : isGru_ ? Ints{1, 0, 2} : Ints{0};
    const int64_t size = staticSizeOf(all, 0, "the size of the state") / std::ssize(order);
    Values gates;
    for (const int64_t gate : order) gates.push_back(c_.slice(all, 0, gate * size, (gate + 1) * size));
    return c_.joined(gates);
  }

  Call& c_;
  bool isLstm_;
  bool isGru_;
  Data states_;
};

Result sequence(Call& c) {
  if (c.flag("train") && c.real("dropout") != 0) refuseTraining();
  Recurrence recurrence(c);
  const Data parameters = c.items("params");
  const int64_t directions = c.flag("bidirectional") ? 2 : 1;
  const int64_t each = c.flag("has_biases") ? 4 : 2;
  const int64_t layers = std::ssize(parameters) / (directions * each);
  if (layers < 1 || layers != c.integer("num_layers") || layers * directions * each != std::ssize(parameters)) {
    refuse("an LSTM with a projection is not supported");
  }
  const auto inOrder = [&](Value* x) { return c.flag("batch_first") ? c.permute(x, {1, 0, 2}) : x; };
  Value* x = inOrder(c.self());
  std::vector<Values> last(recurrence.states().size());
  auto next = parameters.begin();
  for (int64_t layer = 0; layer < layers; ++layer) {
    std::vector<Data> weights;
    for (; std::ssize(weights) < directions; next += each) weights.emplace_back(next, next + each);
    Values first;
    for (const Datum& state : recurrence.states()) {
      first.push_back(layers == 1 ? c.read(state)
                                  : c.slice(c.read(state), 0, layer * directions, (layer + 1) * directions));
    }
    const Values results = recurrence.layer(x, weights, first);
    x = directions == 1 ? c.squeeze(results[0], {1}) : c.reshape(c.permute(results[0], {0, 2, 1, 3}), {0, 0, -1});
    for (size_t i = 0; i < last.size(); ++i) last[i].push_back(results[i + 1]);
  }
  Values results{inOrder(x)};
  for (const Values& states : last) results.push_back(c.joined(states));
  return results;
}

Result cell(Call& c) {
  Recurrence recurrence(c);
  Values states;
  for (const Datum& state : recurrence.states()) states.push_back(c.unsqueeze(c.read(state), {0}));
  const Values results =
      recurrence.layer(c.unsqueeze(c.self(), {0}), {{c["w_ih"], c["w_hh"], c["b_ih"], c["b_hh"]}}, states);
  for (size_t i = 0; i < states.size(); ++i) states[i] = c.squeeze(results[i + 1], {0});
  return states.size() == 1 ? Result(states[0]) : states;
}

constexpr Mapping kMappings[] = {
    {"lstm gru rnn_tanh rnn_relu",
     "self hx params:list has_biases:bool num_layers dropout train bidirectional batch_first", sequence, kOwnLayout},
    {"lstm_cell gru_cell rnn_tanh_cell rnn_relu_cell", "self hx w_ih w_hh b_ih=None b_hh=None", cell},
};

}  // namespace

Mappings recurrentMappings() { return kMappings; }

}  // namespace netfold::torch
