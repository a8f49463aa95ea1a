#include "torch/script/module.h"

#include <algorithm>
#include <deque>

#include "torch/files/pickle.h"
#include "torch/script/inputs.h"
#include "torch/trace/control_flow.h"
#include "torch/trace/lowering.h"
#include "torch/trace/method.h"

namespace netfold::torch {
namespace {

constexpr std::string_view kForward = "forward";

/// The model as the file has it, made afresh for each trace since its code may change it.
class LoadedModule {
 public:
  LoadedModule(Archive& archive, Code& code, Tracer& tracer)
      : archive_(archive),
        code_(code),
        tracer_(tracer),
        interpreter_(tracer, code, unpickled("constants").items()),
        root_(unpickled("data").object()) {
    // Those within an object come after it, and its state may need them.
    std::deque<Object>& objects = tracer.heap().objects();
    for (size_t i = objects.size(); i-- > 0;) restore(objects[i]);
    namePaths();
  }

  /// `forward`, or else the first, and then the other public ones.
  std::vector<std::string> methodNames() {
    std::vector<std::string> names;
    const Syntax* definition = code_.find(root_.type);
    if (definition == nullptr || definition->kind != Syntax::Kind::Class)
      failInvalid("the file has no code for its model");
    for (const Syntax& member : (*definition)[0].children) {
      if (member.kind != Syntax::Kind::Function || member.text.starts_with('_')) continue;
      names.emplace(member.text == kForward ? names.begin() : names.end(), member.text);
    }
    if (names.empty()) refuse("the model has no method to run");
    return names;
  }

  Inputs inputsOf(std::string_view method, const InputShapes& shapes) {
    const Syntax* definition = code_.member(root_.type, method);
    if (definition->kind != Syntax::Kind::Function) failInvalid("the model has two members named ", quote(method));
    Datum examples;
    if (archive_.has("traced_inputs.pkl")) {
      const List& byMethod = unpickled("traced_inputs").list();
      if (byMethod.find(method) < byMethod.items.size()) examples = byMethod.items[byMethod.find(method)];
    }
    return {tracer_, interpreter_, shapes, *definition, examples};
  }

  Datum run(std::string_view method, const std::vector<Argument>& arguments) {
    interpreter_.startRun();
    const Datum outputs = snapshotOf(interpreter_.callMethod(root_, method, arguments));
    interpreter_.finishRun();
    return outputs;
  }

 private:
  Datum unpickled(std::string_view name) {
    return readPickle(archive_, name, tracer_.heap(), tracer_.import().tensors);
  }

  /// Outputs as they are before state is handed on.
  Datum snapshotOf(const Datum& nest) {
    const Budget::Level level(tracer_.budget());
    if (nest.isTensor()) return tracer_.heap().tensor(Lowering(tracer_).read(nest));
    if (!nest.isList()) return nest;
    Data items;
    for (const Datum& item : nest.items()) items.push_back(snapshotOf(item));
    return tracer_.heap().list(items, nest.list().keys);
  }

  /// PyTorch's own classes, such as packed weights, have no code and are read from their state.
  void restore(Object& object) {
    if (object.type.starts_with("__torch__.torch.classes.") || object.state.isNone()) return;
    if (code_.member(object.type, "__setstate__") != nullptr) {
      interpreter_.callMethod(object, "__setstate__", {{.value = object.state}});
    } else {
      const List& state = object.state.list();
      tracer_.budget().spend(state.keys.size());
      for (size_t i = 0; i < state.keys.size(); ++i) object.attributes[state.keys[i].text()] = state.items[i];
    }
    const auto training = object.attributes.find("training");
    if (training == object.attributes.end()) return;
    if (&object == &root_ && training->second == Datum(true) && !archive_.has("traced_inputs.pkl")) {
      tracer_.warn("The model was saved in training mode, and is read as it is after eval().");
    }
    training->second = false;
  }

  /// Gives each module, and each of their tensors, its shortest path.
  void namePaths() {
    root_.path = "";
    for (std::deque<Object*> pending{&root_}; !pending.empty(); pending.pop_front()) {
      const Object& owner = *pending.front();
      for (const auto& [name, value] : owner.attributes) {
        std::string path = concat(*owner.path, owner.path->empty() ? "" : ".", name);
        tracer_.budget().spend(1 + path.size() / 16);
        if (value.isTensor()) {
          Storage& storage = *value.tensor().storage;
          storage.isShared = !storage.name.empty();
          if (!storage.isShared) storage.name = std::move(path);
        } else if (value.is<Object*>() && !value.object().path) {
          value.object().path = std::move(path);
          pending.push_back(&value.object());
        }
      }
    }
  }

  Archive& archive_;
  Code& code_;
  Tracer& tracer_;
  Interpreter interpreter_;
  Object& root_;
};

/// Gives `look` the model, without tracing a method.
auto inspect(Archive& archive, Code& code, Import& import, const auto& look) {
  Findings findings;
  Tracer tracer(import, findings);
  try {
    LoadedModule module(archive, code, tracer);
    return look(module);
  } catch (const Raised& raised) {
    failInvalid("restoring the model raises the exception ", quote(raised.message));
  }
}

[[noreturn]] void failShapeless(const std::vector<std::string>& inputs) {
  std::vector<std::string> names;
  for (const std::string& input : inputs) names.push_back(quote(input));
  fail(ErrorCode::MissingData, "this TorchScript file does not say what ",
       names.size() == 1 ? "shape its input " : "shapes its inputs ", join(names), names.size() == 1 ? " has" : " have",
       ". Give each to load(), as in { shapes: { ", names[0],
       ": [1, 3, 224, 224] } }, or to the command, as in --shape ", names[0], "=1,3,224,224");
}

void checkAllUsed(const InputShapes& shapes, const Model& model) {
  std::set<std::string> known;
  std::set<std::string> quoted;
  for (const Method& method : model.methods) {
    for (const Value* input : method.graph->inputs()) {
      known.insert({input->name, concat(method.name, '.', input->name)});
      quoted.insert(quote(input->name));
    }
  }
  for (const auto& [name, shape] : shapes) {
    if (known.contains(name) || !model.unreadMethods.empty()) continue;
    fail(ErrorCode::InvalidArgument, "a shape is given for ", quote(name), ", but the model's inputs are ",
         join(quoted));
  }
}

}  // namespace

bool isScriptModule(const Archive& archive) { return archive.has("data.pkl") && archive.has("constants.pkl"); }

Model importModule(Archive& archive, Import& import, const InputShapes& shapes) {
  Code code(archive, import.budget);
  const auto trace = [&](const std::string& name) {
    return traceMethod(import, name, [&](Tracer& tracer) {
      LoadedModule module(archive, code, tracer);
      const Inputs inputs = module.inputsOf(name, shapes);
      if (!inputs.shapeless().empty()) failShapeless(inputs.shapeless());
      return module.run(name, inputs.arguments());
    });
  };
  Model model;
  for (const std::string& name : inspect(archive, code, import, std::mem_fn(&LoadedModule::methodNames))) {
    const std::set<std::string> warnings = import.warnings;
    try {
      model.methods.push_back(trace(name));
      model.methods.back().onRequest = model.methods.size() > 1;
    } catch (const Error& error) {
      if (model.methods.empty() || error.code() == ErrorCode::Internal || error.code() == ErrorCode::OutOfMemory) throw;
      model.unreadMethods[name] = error.what();
      import.warnings = warnings;
    }
  }
  checkAllUsed(shapes, model);
  return model;
}

std::vector<std::string> shapelessInputs(Archive& archive, Import& import, const InputShapes& shapes) {
  Code code(archive, import.budget);
  return inspect(archive, code, import,
                 [&](LoadedModule& module) { return module.inputsOf(module.methodNames()[0], shapes).shapeless(); });
}

}  // namespace netfold::torch
