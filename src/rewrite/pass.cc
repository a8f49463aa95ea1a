#include "rewrite/pass.h"

namespace netfold {
namespace {

void visitNested(Graph& graph, const std::function<void(Graph&)>& visit) {
  visit(graph);
  for (const Node* node : graph.nodes()) {
    for (const auto& region : node->regions()) visitNested(*region, visit);
  }
}

}  // namespace

void PassContext::forEachGraph(const std::function<void(Graph&)>& visit) const {
  for (const Method& method : model_.methods) visitNested(*method.graph, visit);
}

void PassContext::changed(std::string_view rule, std::string message, Sources sources) {
  hasChanged_ = true;
  report_.remarks.push_back({Remark::Kind::Changed, std::string(rule), std::move(message), std::move(sources)});
}

void PassContext::declined(std::string_view rule, std::string reason, Sources sources) {
  report_.remarks.push_back({Remark::Kind::Declined, std::string(rule), std::move(reason), std::move(sources)});
}

void PassContext::warn(std::string_view rule, std::string message, Sources sources) {
  report_.remarks.push_back({Remark::Kind::Warning, std::string(rule), std::move(message), std::move(sources)});
}

void PassContext::giveUp(std::string_view rule, std::string message, Sources sources) {
  warn(rule, std::move(message), std::move(sources));
  failure_ = report_.remarks.back();
}

}  // namespace netfold
