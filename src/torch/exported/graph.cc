#include "torch/exported/graph.h"

#include <algorithm>

#include "torch/aten/table.h"
#include "torch/exported/weights.h"
#include "torch/trace/control_flow.h"
#include "torch/trace/lowering.h"

namespace netfold::torch {
namespace {

constexpr std::string_view kCond = "higher_order::cond";
constexpr std::string_view kWhile = "higher_order::while_loop";
/// Each runs a graph under a setting that does not matter here.
constexpr std::string_view kWrappers[] = {"higher_order::wrap_with_set_grad_enabled",
                                          "higher_order::wrap_with_autocast"};

/// From "torch.ops.aten.add.Tensor", or from a function on sizes such as "_operator.mul".
std::string operatorOf(const Json& node) {
  constexpr std::string_view kOps = "torch.ops.";
  std::string_view target = node["target"].text();
  if (!target.starts_with(kOps)) return std::string(target.substr(target.rfind('.') + 1));
  target.remove_prefix(kOps.size());
  const std::string_view space = target.substr(0, target.find('.'));
  target.remove_prefix(std::min(space.size() + 1, target.size()));
  return operatorName(space, target.substr(0, target.find('.')));
}

/// The stack is "key,path,class;key,path,class", with the innermost module last.
std::string_view modulePathOf(const Json& node) {
  const Json stack = node["metadata"]["nn_module_stack"];
  std::string_view path = stack.isText() ? stack.text() : "";
  path.remove_prefix(path.rfind(';') + 1);
  path.remove_prefix(path.find(',') + 1);
  return path.starts_with("_empty_nn_module_stack") ? "" : path.substr(0, path.find(','));
}

void findMissing(const Json& graph, Budget& budget, std::set<std::string>& missing) {
  const Budget::Level level(budget);
  for (const Json& node : graph["nodes"].items()) {
    const std::string name = operatorOf(node);
    if (!isSupported(name) && name != kCond && name != kWhile && std::ranges::count(kWrappers, name) == 0) {
      missing.insert(name);
    }
    for (const Json& input : node["inputs"].items()) {
      if (const Json inner = input["arg"]["as_graph"]; !inner.isNull()) findMissing(inner["graph"], budget, missing);
    }
  }
}

class GraphRun {
 public:
  GraphRun(Tracer& tracer, const Json& graph) : tracer_(tracer), graph_(graph), outerPath_(tracer.modulePath) {
    for (const auto& [name, meta] : graph["tensor_values"].members()) {
      tracer.budget().spend();
      declared_.emplace(name, meta);
    }
  }

  Data run(const Data& inputs) {
    const Budget::Level level(tracer_.budget());
    bindAll(graph_["inputs"].items(), inputs);
    for (const Json& node : graph_["nodes"].items()) {
      const std::string_view path = modulePathOf(node);
      tracer_.modulePath = path.empty() ? outerPath_ : path;
      const Datum result = call(node);
      const std::vector<Json> outputs = node["outputs"].items();
      const bool isSpread = result.isList() && !(outputs.size() == 1 && !outputs[0]["as_tensors"].isNull());
      if (!outputs.empty()) bindAll(outputs, isSpread ? result.items() : Data{result});
    }
    tracer_.modulePath = outerPath_;
    Data outputs;
    for (const Json& output : graph_["outputs"].items()) outputs.push_back(valueOf(output));
    return outputs;
  }

  Datum valueOf(const Json& argument) {
    const Budget::Level level(tracer_.budget());
    const auto [kind, value] = argument.choice();
    if (kind == "as_optional_tensor" || (kind.starts_with("as_sym_") && !kind.ends_with('s'))) return valueOf(value);
    if (!kind.ends_with('s')) return plainValueOf(kind, value);
    const std::string_view singular = kind.substr(0, kind.size() - 1);
    const bool holdsUnions = kind.starts_with("as_sym_") || kind == "as_optional_tensors";
    Data items;
    for (const Json& item : value.items()) items.push_back(holdsUnions ? valueOf(item) : plainValueOf(singular, item));
    return tracer_.heap().list(items);
  }

 private:
  Datum plainValueOf(std::string_view kind, const Json& value) {
    if (kind == "as_tensor" || kind == "as_name") {
      const std::string_view name = kind == "as_name" ? value.text() : value["name"].text();
      if (!values_.contains(name)) failInvalid("the program reads ", quote(name), " before it is computed");
      return values_.at(name);
    }
    if (kind == "as_none" || kind == "as_layout") return {};
    if (kind == "as_int") return value.integer();
    if (kind == "as_float") return value.real();
    if (kind == "as_bool") return value.flag();
    if (kind == "as_string") return value.text();
    if (kind == "as_device") return std::string_view("cpu");
    if (kind == "as_scalar_type") return static_cast<int>(scalarTypeIn(value));
    if (kind == "as_memory_format") {
      constexpr int kAsInTorchScript[] = {1, 0, 2, 3, 1};
      return kAsInTorchScript[resolveAxis(value.integer(), std::size(kAsInTorchScript))];
    }
    refuse("an argument of the kind ", quote(kind), " is not supported");
  }

  void bindAll(const std::vector<Json>& targets, const Data& values) {
    if (targets.size() != values.size()) {
      failInvalid("at ", quote(tracer_.sources().first()), ", the program wants ", targets.size(), " values, not ",
                  values.size());
    }
    for (size_t i = 0; i < targets.size(); ++i) {
      const auto [kind, target] = targets[i].choice();
      if (kind == "as_tensor") bindTensor(target["name"].text(), values[i]);
      if (kind.starts_with("as_sym_") && target["as_name"].isText()) values_[target["as_name"].text()] = values[i];
      if (kind != "as_tensors") continue;
      size_t next = 0;
      for (const Json& each : target.items()) bindTensor(each["name"].text(), values[i].item(next++));
    }
  }

  /// The file says what shape each tensor has, which is a check on the mappings, and how PyTorch lays it out.
  void bindTensor(std::string_view name, Datum value) {
    tracer_.budget().spend();
    if (value.isNumber()) value = tracer_.heap().tensor(Lowering(tracer_).read(value));
    values_[name] = value;
    const auto meta = declared_.find(name);
    if (meta == declared_.end() || !value.isTensor() || value.tensor().storage->stored) return;
    const std::vector<Json> sizes = meta->second["sizes"].items();
    const Dims& dims = frontend::knownDims(Lowering(tracer_).read(value));
    const auto fits = [](const Json& size, const Dim& dim) {
      return size["as_int"].isNull() || !dim.isStatic() || dim == size["as_int"].integer();
    };
    if (!std::ranges::equal(sizes, dims, fits)) {
      failInvalid("the program gives ", quote(name), " the shape [", join(hintedSizes(meta->second["sizes"])),
                  "], but it comes out as ", dims);
    }
    value.tensor().order = memoryOrderOf(hintedSizes(meta->second["sizes"]), hintedSizes(meta->second["strides"]));
  }

  Datum call(const Json& node) {
    constexpr int64_t kKeyword = 2;
    const std::string name = operatorOf(node);
    std::vector<Argument> arguments;
    std::vector<Json> graphs;
    size_t leading = 0;
    for (const Json& input : node["inputs"].items()) {
      if (const Json inner = input["arg"]["as_graph"]; !inner.isNull()) {
        graphs.push_back(inner["graph"]);
        leading = arguments.size();
      } else {
        const bool isKeyword = !input["kind"].isNull() && input["kind"].integer() == kKeyword;
        arguments.push_back({input["name"].text(), valueOf(input["arg"]), isKeyword});
      }
    }
    if (graphs.empty()) return invoke(tracer_, name, arguments);
    Data operands;
    for (const Argument& argument : arguments) operands.push_back(argument.value);
    if (graphs.size() == 2 && operands.size() == 2 && name == kCond) {
      return branch(tracer_, operands[0], [&](bool side) { return runInner(graphs[!side], operands[1].items()); });
    }
    if (graphs.size() == 2 && operands.size() == 2 && name == kWhile)
      return whileLoop(graphs, operands[0], operands[1]);
    if (std::ranges::count(kWrappers, name) == 0) failInvalid(quote(name), " has the wrong arguments");
    if (name == kWrappers[1] && leading > 2 && operands[2].flag()) {
      tracer_.warn("What the model runs under autocast is computed in float32.");
    }
    return runInner(graphs[0], {operands.begin() + static_cast<ptrdiff_t>(leading), operands.end()});
  }

  Datum runInner(const Json& graph, const Data& inputs) {
    return tracer_.heap().list(runGraph(tracer_, graph, inputs));
  }

  Datum whileLoop(const std::vector<Json>& graphs, const Datum& initial, const Datum& fixed) {
    const auto runOn = [&](const Json& graph, const Datum& carried) {
      Data inputs = carried.items();
      inputs.insert(inputs.end(), fixed.items().begin(), fixed.items().end());
      return runInner(graph, inputs);
    };
    return loop(tracer_, INT64_MAX, {runOn(graphs[0], initial).item(0), initial},
                [&](const Datum&, const Datum& carried) {
                  const Datum next = runOn(graphs[1], carried);
                  return Trip{runOn(graphs[0], next).item(0), next};
                });
  }

  Tracer& tracer_;
  Json graph_;
  std::string outerPath_;
  std::unordered_map<std::string_view, Json> declared_;
  std::unordered_map<std::string_view, Datum> values_;
};

}  // namespace

void checkOperators(const Json& graph, Budget& budget) {
  std::set<std::string> missing;
  findMissing(graph, budget, missing);
  if (!missing.empty()) failMissing(missing);
}

Data runGraph(Tracer& tracer, const Json& graph, const Data& inputs) { return GraphRun(tracer, graph).run(inputs); }

Datum constantIn(Tracer& tracer, const Json& argument) { return GraphRun(tracer, argument["graph"]).valueOf(argument); }

}  // namespace netfold::torch
