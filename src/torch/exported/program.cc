#include "torch/exported/program.h"

#include <algorithm>

#include "torch/exported/graph.h"
#include "torch/exported/weights.h"
#include "torch/trace/lowering.h"
#include "torch/trace/method.h"

namespace netfold::torch {
namespace {

/// Up to version 2.7.
constexpr std::string_view kLoneProgram = "serialized_exported_program.json";
constexpr std::string_view kModels = "models/";
constexpr std::string_view kJson = ".json";
constexpr int64_t kSchema = 8;

/// The inputs and outputs of one trace.
class Signature {
 public:
  Signature(Tracer& tracer, const Json& program, const Weights& weights)
      : tracer_(tracer), program_(program), module_(program["graph_module"]), weights_(weights) {
    for (const auto& [name, meta] : module_["graph"]["tensor_values"].members()) declared_.emplace(name, meta);
  }

  Data inputs() {
    Data inputs;
    for (const Json& spec : module_["signature"]["input_specs"].items()) {
      const auto [kind, input] = spec.choice();
      if (kind == "parameter" || kind == "buffer" || kind == "tensor_constant") {
        inputs.emplace_back(&weights_.at(input[concat(kind, "_name")].text()));
      } else if (kind == "user_input") {
        inputs.push_back(userInput(input["arg"]));
      } else if (kind == "constant_input") {
        inputs.push_back(constantIn(tracer_, input["value"]));
      } else {
        refuse("the program has an input of the kind ", quote(kind));
      }
    }
    return inputs;
  }

  /// A decomposed program gives a buffer's new contents as an output, where a plain one writes to it.
  Datum outputs(const Data& results) {
    const std::vector<Json> specs = module_["signature"]["output_specs"].items();
    if (specs.size() != results.size()) failInvalid("the program's signature does not fit its outputs");
    Lowering lowering(tracer_);
    std::vector<std::pair<Variable*, Value*>> writes;
    for (size_t i = 0; i < specs.size(); ++i) {
      const auto [kind, output] = specs[i].choice();
      if (kind == "user_output") {
        outputs_.push_back(results[i].isTensor() ? asDeclared(results[i], output["arg"]) : results[i]);
      } else if (kind == "buffer_mutation" || kind == "parameter_mutation") {
        const Json name = output[kind == "buffer_mutation" ? "buffer_name" : "parameter_name"];
        writes.emplace_back(&weights_.at(name.text()), lowering.read(results[i]));
      } else if (kind != "user_input_mutation") {
        refuse("the program has an output of the kind ", quote(kind), ", which is for training or side effects");
      }
    }
    for (const auto& [buffer, contents] : writes) lowering.write(*buffer, contents);
    const std::vector<Json> calls = module_["module_call_graph"].items();
    if (calls.empty() || !calls[0]["signature"]["out_spec"].isText()) return tracer_.heap().list(outputs_);
    const JsonDocument tree(calls[0]["signature"]["out_spec"].text());
    const std::vector<Json> versioned = tree.root().items();
    const Datum nest = versioned.size() == 2 ? nested(versioned[1]) : Datum();
    return next_ == outputs_.size() ? nest : tracer_.heap().list(outputs_);
  }

 private:
  Json metaOf(const Json& argument) const {
    const std::string_view name = argument["as_tensor"]["name"].text();
    if (!declared_.contains(name)) failInvalid("the program gives ", quote(name), " no type");
    return declared_.at(name);
  }

  Datum userInput(const Json& argument) {
    const auto [kind, value] = argument.choice();
    if (kind == "as_sym_int" && value["as_name"].isText()) {
      return tracer_.numberInput(std::string(value["as_name"].text()), DType::Int64);
    }
    if (kind != "as_tensor") return constantIn(tracer_, argument);
    const std::string name(value["name"].text());
    const Json meta = metaOf(argument);
    Dims dims;
    for (const Json& size : meta["sizes"].items()) {
      dims.push_back(size["as_expr"].isNull() ? Dim(size["as_int"].integer())
                                              : dynamicSize(size["as_expr"]["expr_str"].text(), name, dims.size()));
    }
    const ScalarType type = scalarTypeIn(meta["dtype"]);
    if (type == ScalarType::Double) tracer_.warnOfDoubles();
    if (type == ScalarType::BFloat16 || type == ScalarType::Short) {
      tracer_.warn(concat("The input ", quote(name), " is ", heldAs(type), ", where the source takes 16 bits."));
    }
    return tracer_.input(name, heldAs(type), dims);
  }

  /// The file keeps no name that the user gave a size. Nodes work sizes out themselves, so an expression only tells
  /// which are equal.
  Dim dynamicSize(std::string_view expression, const std::string& input, size_t axis) {
    if (const auto known = sizes_.find(expression); known != sizes_.end()) return known->second;
    std::string name = axis == 0 && sizes_.empty() ? "batch" : concat(input, "_dim", axis);
    std::ranges::replace(name, '"', '_');
    constexpr std::string_view kPlain = "Symbol('";
    if (expression.starts_with(kPlain)) {
      const std::string_view symbol = expression.substr(kPlain.size());
      warnOfRange(name, program_["range_constraints"][symbol.substr(0, symbol.find('\''))]);
    } else {
      tracer_.warn(concat("The size ", quote(name), " was exported as a function of another. That is not checked."));
    }
    return sizes_[expression] = Dim::symbol(name);
  }

  void warnOfRange(const std::string& name, const Json& range) const {
    // Every dynamic size starts at 2, though the program is taken to hold for 0 and 1 too.
    const int64_t least = range["min_val"].isNull() ? 0 : range["min_val"].integer();
    const int64_t most = range["max_val"].isNull() ? INT64_MAX : range["max_val"].integer();
    if (least <= 2 && most >= INT32_MAX) return;
    tracer_.warn(concat("The size ", quote(name), " was exported for values", least > 2 ? concat(" from ", least) : "",
                        most < INT32_MAX ? concat(" up to ", most) : "", ". That is not checked."));
  }

  /// As it is before any buffer changes.
  Datum asDeclared(const Datum& tensor, const Json& argument) {
    tracer_.nameNodes("output");
    Lowering lowering(tracer_);
    const ScalarType type = scalarTypeIn(metaOf(argument)["dtype"]);
    Value* value = lowering.read(tensor);
    return tracer_.heap().tensor(
        lowering.cast(type == ScalarType::Half ? value : lowering.decode(value), heldAs(type)));
  }

  /// Arranges the outputs as the module returned them. A container's context holds its keys, as JSON once more.
  Datum nested(const Json& tree) {
    const Budget::Level level(tracer_.budget());
    if (tree["type"].isNull()) return next_ < outputs_.size() ? outputs_[next_++] : Datum();
    Data items;
    for (const Json& child : tree["children_spec"].items()) items.push_back(nested(child));
    Data keys;
    const auto addKeys = [&](const Json& list) {
      for (const Json& key : list.items())
        keys.push_back(key.isText() ? Datum(tracer_.heap().text(std::string(key.text()))) : Datum());
    };
    const std::string_view context = tree["context"].isText() ? tree["context"].text() : "";
    if (context.starts_with('[')) {
      addKeys(JsonDocument(context).root());
    } else {
      addKeys(module_["treespec_namedtuple_fields"][context]["field_names"]);
    }
    return tracer_.heap().list(items, keys.size() == items.size() ? keys : Data());
  }

  Tracer& tracer_;
  Json program_;
  Json module_;
  const Weights& weights_;
  std::unordered_map<std::string_view, Json> declared_;
  std::map<std::string_view, Dim> sizes_;
  Data outputs_;
  size_t next_ = 0;
};

Method importEntry(Archive& archive, Import& import, std::string_view entry, std::string_view name) {
  const JsonDocument document(archive.text(entry));
  const Json program = document.root();
  if (const int64_t schema = program["schema_version"]["major"].integer(); schema != kSchema) {
    refuse("the program has version ", schema, " of the format, and netfold reads version ", kSchema,
           schema < kSchema ? ". Export it again with PyTorch 2.6 or later" : "");
  }
  const Json graph = program["graph_module"]["graph"];
  checkOperators(graph, import.budget);
  return traceMethod(import, std::string(name == "model" ? Model::kDefaultMethod : name), [&](Tracer& tracer) {
    const Weights weights(archive, name, tracer);
    Signature signature(tracer, program, weights);
    return signature.outputs(runGraph(tracer, graph, signature.inputs()));
  });
}

}  // namespace

bool isExportedProgram(const Archive& archive) { return archive.has("archive_format") || archive.has(kLoneProgram); }

Model importProgram(Archive& archive, Import& import) {
  Model model;
  if (archive.has(kLoneProgram)) model.methods.push_back(importEntry(archive, import, kLoneProgram, "model"));
  for (const std::string_view entry : archive.namesIn(kModels)) {
    if (!entry.ends_with(kJson)) continue;
    const std::string_view name = entry.substr(kModels.size(), entry.size() - kModels.size() - kJson.size());
    model.methods.insert(name == "model" ? model.methods.begin() : model.methods.end(),
                         importEntry(archive, import, entry, name));
  }
  if (model.methods.empty()) {
    refuse("this .pt2 file holds no graph. One that AOTInductor made has only machine code: use the file that ",
           "torch.export.save writes");
  }
  return model;
}

}  // namespace netfold::torch
