#include "torch/trace/method.h"

#include <algorithm>

#include "ops/control_flow.h"
#include "torch/trace/control_flow.h"
#include "torch/trace/lowering.h"

namespace netfold::torch {
namespace {

class Outputs {
 public:
  Outputs(Tracer& tracer, Method& method) : tracer_(tracer), method_(method) {}

  void addNest(const Datum& nest, const std::string& name) {
    const Budget::Level level(tracer_.budget());
    tracer_.budget().spend(name.size() / 16);
    if (nest.isNone()) return;
    if (!nest.isList()) {
      if (!nest.isTensor() && !nest.isNumber()) refuse("the model gives ", nest.kind(), ", which is not a tensor");
      Value* value = Lowering(tracer_).read(nest);
      if (value->type().element.isQuantized()) value = Lowering(tracer_).decode(value);
      add(value, name.empty() ? "output" : name);
      return;
    }
    const List& list = nest.list();
    for (size_t i = 0; i < list.items.size(); ++i) {
      if (i < list.keys.size() && list.keys[i].isText()) {
        addNest(list.items[i], concat(name, name.empty() ? "" : "_", list.keys[i].text()));
      } else {
        addNest(list.items[i], list.items.size() == 1 ? name : concat(name.empty() ? "output" : name, '_', i));
      }
    }
  }

  std::string add(Value* value, std::string name) {
    Heap::checkLength(taken_.size());
    for (; !taken_.insert(name).second; name += '_') tracer_.budget().spend(name.size());
    tracer_.graph().addOutput(value);
    return method_.outputNames.emplace_back(std::move(name));
  }

 private:
  Tracer& tracer_;
  Method& method_;
  std::set<std::string> taken_;
};

/// Tells whether the trace knew of every stored tensor that it changed, and of the shapes that those take.
bool findState(Tracer& tracer, Findings& findings) {
  bool knew = true;
  for (Storage* storage : tracer.heap().storedTensors()) {
    if (storage->isStale && storage->contents != nullptr) {
      refuse("the model writes to a tensor that may or may not share the memory of ", quote(storage->name),
             ". Add .clone() before that write");
    }
    if (!storage->isWritten) continue;
    if (storage->stored->quantization) refuse("the model changes the quantized tensor ", quote(storage->name));
    const TensorType initial = TensorType::of(tracer.import().tensors.of(*storage->stored));
    const auto [entry, isNew] = findings.state.emplace(storage->birth, initial);
    TensorType& type = entry->second;
    const TensorType& last = storage->contents->type();
    const std::optional<Dims> dims = ops::commonType(type, {type.element, last.dims}).dims;
    if (!dims || last.element.decoded() != type.element.decoded()) {
      refuse("the model changes the rank or the type of ", quote(storage->name));
    }
    knew = knew && !isNew && std::ranges::equal(*dims, *type.dims, &Dim::isIdenticalTo);
    type.dims = dims;
  }
  return knew;
}

/// Checks, sizes and views that nothing came to use.
void eraseUnused(Graph& graph) {
  const std::vector<Node*> nodes = graph.nodes();
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    for (const auto& region : (*node)->regions()) eraseUnused(*region);
    if (!(*node)->hasUses()) graph.erase(*node);
  }
}

std::optional<Method> traceOnce(Import& import, Findings& findings, const std::function<Datum(Tracer&)>& run) {
  Tracer tracer(import, findings);
  Method method;
  const Datum results = run(tracer);
  tracer.nameNodes("output");
  Outputs outputs(tracer, method);
  outputs.addNest(results, {});
  if (method.outputNames.empty()) refuse("the model gives no tensor");
  if (!findState(tracer, findings)) return std::nullopt;
  for (const auto& [storage, input] : tracer.state()) {
    method.state.push_back({input->name, outputs.add(storage->contents, input->name + "_next"), true});
  }
  eraseUnused(tracer.graph());
  method.graph = import.take(tracer.graph());
  return method;
}

}  // namespace

Method traceMethod(Import& import, std::string name, const std::function<Datum(Tracer&)>& run) {
  for (Findings findings;;) {
    try {
      if (std::optional<Method> method = traceOnce(import, findings, run)) {
        method->name = std::move(name);
        return *std::move(method);
      }
    } catch (const Retrace&) {
      continue;
    } catch (const Raised& raised) {
      failInvalid("with inputs of these shapes, the model raises the exception ", quote(raised.message));
    }
  }
}

}  // namespace netfold::torch
