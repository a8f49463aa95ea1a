#include "torch/trace/control_flow.h"

#include <algorithm>
#include <utility>

#include "ops/binary.h"
#include "ops/control_flow.h"
#include "torch/trace/lowering.h"

namespace netfold::torch {
namespace {

using LeafMap = std::function<Datum(const Datum&, const Datum&)>;

/// Maps the pairs of leaves of two nests of lists. A list in which nothing changes stays the same list.
Datum mapLeaves(Heap& heap, const Datum& a, const Datum& b, const LeafMap& map) {
  const Budget::Level level(heap.budget());
  if (!a.isList() || !b.isList() || a.items().size() != b.items().size() || a.list().keys != b.list().keys) {
    return map(a, b);
  }
  Data items;
  for (size_t i = 0; i < a.items().size(); ++i) items.push_back(mapLeaves(heap, a.item(i), b.item(i), map));
  return items == a.items() ? a : heap.list(items, a.list().keys);
}

void checkMergeable(const Datum& a, const Datum& b) {
  if ((a.isTensor() && b.isTensor()) || (a.isNumber() && b.isNumber())) return;
  refuse("a value is ", a.kind(), " or ", a.kind() == b.kind() ? "another" : b.kind(),
         ", depending on a branch or a loop that only a run decides");
}

Value* valueOf(Tracer& tracer, const Datum& leaf) {
  Lowering lowering(tracer);
  if (leaf.isTensor() && leaf.tensor().storage->rounding) refuse("a quantized tensor cannot leave a branch or a loop");
  return leaf.isTensor() ? lowering.decode(lowering.read(leaf)) : lowering.listOfOne(leaf, leaf.dtype());
}

Value* contentsOf(Tracer& tracer, Storage& storage) {
  return Lowering(tracer).decode(tracer.local(tracer.contentsOf(storage)));
}

/// Zeros, for a value that is not read on this path.
Value* standIn(Graph& graph, const TensorType& type) {
  Shape shape;
  for (const Dim& dim : type.dims.value_or(Dims())) shape.append(dim.isStatic() ? dim.value() : 1);
  return graph.addConstant(Tensor(type.element, shape));
}

/// A value that is like each of the leaves, and may be in the memory of any.
Datum likeLeaves(Heap& heap, Value* value, const Data& leaves) {
  if (std::ranges::none_of(leaves, &Datum::isTensor)) return Symbol{value};
  Variable* tensor = heap.tensor(value);
  for (const Datum& leaf : leaves) {
    if (leaf.isTensor()) heap.relate(*leaf.tensor().storage, *tensor->storage);
  }
  return tensor;
}

/// The tracer is within a region while this lives.
class Inside {
 public:
  Inside(Tracer& tracer, Region& region) : tracer_(tracer) { tracer.enter(region); }
  Inside(const Inside&) = delete;
  Inside& operator=(const Inside&) = delete;
  ~Inside() { tracer_.leave(); }

 private:
  Tracer& tracer_;
};

class Branches {
 public:
  explicit Branches(Tracer& tracer)
      : tracer_(tracer), regions_{{tracer.import().newGraph()}, {tracer.import().newGraph()}} {}

  Datum trace(Value* condition, const std::function<Datum(bool)>& run) {
    Datum results[2];
    for (const int side : {0, 1}) {
      try {
        const Inside inside(tracer_, regions_[side]);
        results[side] = run(side == 0);
      } catch (const Raised&) {
        return run(side != 0);
      }
    }
    tracer_.nameNodes("if");
    mapLeaves(tracer_.heap(), results[0], results[1], [&](const Datum& a, const Datum& b) {
      if (differ(a, b)) addLeaves(a, b);
      return a;
    });
    const std::vector<Storage*> written = addWrites();
    const Values merged = regions_[0].graph.outputs().empty() ? Values() : addNode(condition);
    for (size_t i = 0; i < written.size(); ++i)
      tracer_.overwrite(*written[i], merged[merged.size() - written.size() + i]);
    size_t next = 0;
    return mapLeaves(tracer_.heap(), results[0], results[1], [&](const Datum& a, const Datum& b) {
      if (differ(a, b)) return likeLeaves(tracer_.heap(), merged[next++], {a, b});
      return a.is<Absent>() ? b : a;
    });
  }

 private:
  static bool differ(const Datum& a, const Datum& b) {
    const auto isPlain = [](const Datum& leaf) { return leaf.isStaticNumber() || leaf.isNone() || leaf.isText(); };
    return a != b && !(a.is<Absent>() && isPlain(b)) && !(b.is<Absent>() && isPlain(a));
  }

  void addLeaves(const Datum& a, const Datum& b) {
    checkMergeable(a.is<Absent>() ? b : a, b.is<Absent>() ? a : b);
    Value* values[2] = {};
    for (const int side : {0, 1}) {
      const Inside inside(tracer_, regions_[side]);
      if (const Datum& leaf = side == 0 ? a : b; !leaf.is<Absent>()) values[side] = valueOf(tracer_, leaf);
    }
    for (const int side : {0, 1}) {
      Graph& graph = regions_[side].graph;
      graph.addOutput(values[side] != nullptr ? values[side] : standIn(graph, values[1 - side]->type()));
    }
  }

  std::vector<Storage*> addWrites() {
    std::vector<Storage*> written;
    for (const Region& region : regions_) {
      for (const auto& [storage, contents] : region.written) {
        tracer_.budget().spend(written.size());
        if (std::ranges::count(written, storage) == 0) written.push_back(storage);
      }
    }
    for (Region& region : regions_) {
      const Inside inside(tracer_, region);
      for (Storage* storage : written) region.graph.addOutput(contentsOf(tracer_, *storage));
    }
    return written;
  }

  /// Both regions must take the same captures, in one order.
  Values addNode(Value* condition) {
    Values operands = regions_[0].captures;
    for (Value* capture : regions_[1].captures) {
      if (!regions_[0].inputs.contains(capture)) operands.push_back(capture);
    }
    Regions graphs;
    for (const Region& region : regions_) {
      Graph& graph = tracer_.import().newGraph();
      std::unordered_map<const Value*, Value*> inputs;
      for (const Value* operand : operands) inputs[operand] = graph.addInput(operand->name, operand->type());
      Values own;
      for (const Value* capture : region.captures) own.push_back(inputs.at(capture));
      for (Value* output : Builder(graph).inlineGraph(region.graph, own)) graph.addOutput(output);
      graphs.push_back(tracer_.import().take(graph));
    }
    operands.insert(operands.begin(), tracer_.local(condition));
    return Lowering(tracer_).addNode(ops::If(), operands, {}, std::move(graphs))->results();
  }

  Tracer& tracer_;
  Region regions_[2];
};

/// Traces a loop's body until it is known what that changes, and to which shapes.
class LoopTracer {
 public:
  using Body = std::function<Trip(const Datum&, const Datum&)>;

  LoopTracer(Tracer& tracer, const Trip& first, int64_t firstIndex, const Body& body)
      : tracer_(tracer), first_(first), firstIndex_(firstIndex), body_(body) {}

  Datum trace(const Datum& trips) {
    // The first round tells which values change, and the second which memory they may share.
    for (int round = 0;; ++round) {
      Region region{tracer_.import().newGraph()};
      if (traceBody(region) && round >= 2) return addNode(region, trips);
    }
  }

 private:
  struct Carried {
    /// Null if it has no value before the loop.
    Value* initial = nullptr;
    TensorType type;
    /// Of a leaf: what it starts as, and what the body makes of it.
    Data likeness;
  };

  /// Tells whether the body kept to what was assumed of it.
  bool traceBody(Region& region) {
    bool holds = true;
    {
      const Inside inside(tracer_, region);
      Graph& graph = region.graph;
      Value* trip = graph.addInput("trip", {DType::Int64, Dims()});
      graph.addInput("goes_on", {DType::Bool, Dims{1}});
      Values inputs;
      for (const auto& [leaf, carried] : leaves_) inputs.push_back(graph.addInput({}, carried.type));
      for (const auto& [storage, carried] : storages_) tracer_.overwrite(*storage, graph.addInput({}, carried.type));
      const Datum given = withLeaves(inputs);
      Lowering lowering(tracer_);
      const Trip last = body_(Symbol{lowering.apply(ops::Add(), {lowering.reshape(trip, {1}), firstIndex_})}, given);

      graph.addOutput(valueOf(tracer_, truthOf(tracer_, last.goesOn)));
      size_t leaf = 0;
      mapLeaves(tracer_.heap(), given, last.carried, [&](const Datum& before, const Datum& after) {
        if (const auto carried = leaves_.find(leaf); carried != leaves_.end()) {
          checkMergeable(before, after);
          carried->second.likeness.back() = after;
          holds = giveBack(graph, carried->second, valueOf(tracer_, after)) && holds;
        } else if (before != after) {
          checkMergeable(before.is<Absent>() ? after : before, after);
          newLeaves_[leaf] = {nullptr, valueOf(tracer_, after)->type(), {before, after}};
        }
        ++leaf;
        return before;
      });
      for (auto& [storage, carried] : storages_)
        holds = giveBack(graph, carried, contentsOf(tracer_, *storage)) && holds;
    }
    return !carryMore(region) && holds && !region.spoils;
  }

  static bool giveBack(Graph& graph, Carried& carried, Value* value) {
    graph.addOutput(value);
    const TensorType before = std::exchange(carried.type, ops::commonType(carried.type, value->type()));
    if (!carried.type.dims) refuse("a tensor changes its rank from one trip of a loop to the next");
    return std::ranges::equal(*before.dims, *carried.type.dims, &Dim::isIdenticalTo);
  }

  /// Once leaves are carried they are other tensors, so the storages that are written are only known after that.
  bool carryMore(const Region& region) {
    const size_t count = leaves_.size() + storages_.size();
    for (auto& [leaf, carried] : newLeaves_) {
      const Datum& initial = carried.likeness.front();
      carried.initial = initial.is<Absent>() ? standIn(tracer_.graph(), carried.type) : valueOf(tracer_, initial);
      carried.type = carried.initial->type();
    }
    if (newLeaves_.empty()) {
      for (const auto& [storage, contents] : region.written) {
        tracer_.budget().spend(storages_.size());
        if (std::ranges::count(storages_, storage, &std::pair<Storage*, Carried>::first) > 0) continue;
        Value* initial = contentsOf(tracer_, *storage);
        storages_.emplace_back(storage, Carried{initial, initial->type()});
      }
    }
    leaves_.merge(newLeaves_);
    return leaves_.size() + storages_.size() > count;
  }

  /// What the loop carries, with these values for the leaves that change.
  Datum withLeaves(const Values& values) {
    size_t leaf = 0;
    size_t next = 0;
    return mapLeaves(tracer_.heap(), first_.carried, first_.carried, [&](const Datum& initial, const Datum&) {
      const auto carried = leaves_.find(leaf++);
      return carried == leaves_.end() ? initial : likeLeaves(tracer_.heap(), values[next++], carried->second.likeness);
    });
  }

  Datum addNode(const Region& region, const Datum& trips) {
    if (leaves_.empty() && storages_.empty()) return first_.carried;
    tracer_.nameNodes("loop");
    Lowering lowering(tracer_);
    Values operands{lowering.apply(ops::Sub(), {lowering.readAs(trips, DType::Int64), firstIndex_}),
                    valueOf(tracer_, first_.goesOn)};
    for (const auto& [leaf, carried] : leaves_) operands.push_back(carried.initial);
    for (const auto& [storage, carried] : storages_) operands.push_back(carried.initial);
    const Op op = ops::Loop({std::ssize(operands) - 2});
    operands.insert(operands.end(), region.captures.begin(), region.captures.end());
    Regions body;
    body.push_back(region.graph.clone());
    const Values results = lowering.addNode(op, operands, {}, std::move(body))->results();
    for (size_t i = 0; i < storages_.size(); ++i) tracer_.overwrite(*storages_[i].first, results[leaves_.size() + i]);
    return withLeaves(results);
  }

  Tracer& tracer_;
  Trip first_;
  int64_t firstIndex_;
  const Body& body_;
  /// By their places among all the leaves.
  std::map<size_t, Carried> leaves_;
  std::map<size_t, Carried> newLeaves_;
  std::vector<std::pair<Storage*, Carried>> storages_;
};

}  // namespace

Datum truthOf(Tracer& tracer, const Datum& condition) {
  if (condition.isStaticNumber()) return condition.flag();
  Lowering lowering(tracer);
  return lowering.number(lowering.listOfOne(condition, DType::Bool));
}

Datum branch(Tracer& tracer, const Datum& condition, const std::function<Datum(bool)>& run) {
  const Datum truth = truthOf(tracer, condition);
  return truth.is<Symbol>() ? Branches(tracer).trace(truth.symbol(), run) : run(truth.flag());
}

Datum loop(Tracer& tracer, const Datum& trips, Trip first, const LoopTracer::Body& body) {
  for (int64_t index = 0;; ++index) {
    tracer.budget().spend();
    first.goesOn = truthOf(tracer, first.goesOn);
    if (first.goesOn == Datum(false) || (!trips.is<Symbol>() && index >= trips.integer())) return first.carried;
    if (first.goesOn.is<Symbol>() || trips.is<Symbol>()) return LoopTracer(tracer, first, index, body).trace(trips);
    first = body(index, first.carried);
  }
}

}  // namespace netfold::torch
