#include "bindings/optimizer/convert.h"

namespace netfold::js {
namespace {

std::string_view nameOf(Remark::Kind kind) {
  if (kind == Remark::Kind::Changed) return "changed";
  return kind == Remark::Kind::Declined ? "declined" : "warning";
}

val fromRemark(const Remark& remark) {
  return Object()
      .set("kind", nameOf(remark.kind))
      .set("rule", remark.rule)
      .set("message", remark.message)
      .set("sources", remark.sources.names());
}

}  // namespace

val fromModel(Model&& model) { return own(std::make_unique<Model>(std::move(model))); }

val fromReport(const Report& report) {
  return toList(report, [](const PassReport& pass) {
    return Object()
        .set("pass", pass.pass)
        .set("skipped", pass.skipped)
        .set("nodesBefore", pass.nodesBefore)
        .set("nodesAfter", pass.nodesAfter)
        .set("remarks", toList(pass.remarks, fromRemark));
  });
}

std::vector<Object> inputPortsOf(const Method& method) {
  std::vector<Object> ports;
  for (const Value* input : method.graph->inputs()) {
    ports.push_back(fromPort(input->name, input->type(), input->defaultValue.has_value()));
  }
  return ports;
}

std::vector<Object> outputPortsOf(const Method& method) {
  std::vector<Object> ports;
  for (const Value* output : method.graph->outputs()) {
    ports.push_back(fromPort(method.outputNames[ports.size()], output->type(), false));
  }
  return ports;
}

std::string toString(const val& text) {
  const val bytes = val::global("TextEncoder").new_().call<val>("encode", text);
  std::string result(lengthOf(bytes), '\0');
  copyBytes(bytes, reinterpret_cast<uint8_t*>(result.data()));
  return result;
}

std::vector<std::string> toStrings(const val& list) {
  std::vector<std::string> strings;
  if (list.isUndefined()) return strings;
  for (const val& item : toItems(list)) strings.push_back(toString(item));
  return strings;
}

std::map<std::string, Tensor> toSample(const val& feeds) {
  std::map<std::string, Tensor> sample;
  for (const val& feed : toItems(feeds)) {
    const TensorView view = toEmptyView(feed);
    sample.emplace(toString(feed["name"]), Tensor(view.type, view.shape, toBuffer(feed["bytes"])));
  }
  return sample;
}

std::function<void(std::string_view, size_t, size_t)> progressTo(const val& callback) {
  return [callback](std::string_view step, size_t done, size_t total) {
    if (!callback(toJs(step), toJs(done), toJs(total)).as<bool>()) throw Cancelled{};
  };
}

}  // namespace netfold::js
