#include "torch/script/code.h"

#include <algorithm>

#include "torch/aten/table.h"

namespace netfold::torch {
namespace {

using Kind = Syntax::Kind;

const Syntax* findIn(const Syntax& block, std::string_view name, Budget& budget) {
  budget.spend(block.children.size() / 64);
  const auto found = std::ranges::find_if(block.children, [&](const Syntax& statement) {
    return (statement.kind == Kind::Assign ? statement[0] : statement).text == name;
  });
  return found == block.children.end() ? nullptr : &*found;
}

/// By whether they are only called under a condition.
void findMissing(const Syntax& syntax, bool isConditional, std::set<std::string> (&missing)[2]) {
  if (syntax.kind == Kind::Call && syntax[0].kind == Kind::Global) {
    const std::string name = operatorNamed(syntax[0].text);
    if (!name.empty() && !isSupported(name)) missing[isConditional].insert(name);
  }
  const bool mayNotRun =
      syntax.kind == Kind::If || (syntax.kind == Kind::Function && !syntax.text.starts_with("forward"));
  for (const Syntax& child : syntax.children) findMissing(child, isConditional || mayNotRun, missing);
}

}  // namespace

const Syntax& Code::parsed(const std::string& file) {
  const auto found = files_.find(file);
  if (found != files_.end()) return found->second;
  return files_.emplace(file, parseScript(file, archive_.text(file), heap_)).first->second;
}

const Syntax* Code::find(std::string_view name) {
  heap_.budget().spend(name.size() / 64);
  const size_t dot = name.rfind('.');
  std::string path(name.substr(0, dot));
  std::ranges::replace(path, '.', '/');
  const std::string file = concat("code/", path, ".py");
  const Syntax* found = archive_.has(file) ? findIn(parsed(file), name.substr(dot + 1), heap_.budget()) : nullptr;
  return found != nullptr && (found->kind == Kind::Class || found->kind == Kind::Function) ? found : nullptr;
}

const Syntax* Code::member(std::string_view type, std::string_view name) {
  const Syntax* definition = find(type);
  return definition != nullptr && definition->kind == Kind::Class ? findIn((*definition)[0], name, heap_.budget())
                                                                  : nullptr;
}

void Code::failMissing(const std::string& name) {
  std::set<std::string> missing[2] = {{name}, {}};
  for (const std::string_view file : archive_.namesIn("code/")) {
    if (file.ends_with(".py")) findMissing(parsed(std::string(file)), false, missing);
  }
  for (const std::string& certain : missing[0]) missing[1].erase(certain);
  torch::failMissing(missing[0], missing[1]);
}

std::string operatorNamed(std::string_view global) {
  const size_t dot = global.rfind('.');
  if (global.starts_with("torch.")) return std::string(global.substr(dot + 1));
  if (!global.starts_with("ops.") || dot < 4) return {};
  return operatorName(global.substr(4, dot - 4), global.substr(dot + 1));
}

}  // namespace netfold::torch
