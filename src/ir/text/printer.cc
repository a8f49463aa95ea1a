#include "ir/text/printer.h"

#include <cmath>
#include <unordered_map>
#include <unordered_set>

#include "base/encoding.h"
#include "ir/text/literals.h"

namespace netfold {
namespace {

/// Constants up to this size stand in their only use.
constexpr size_t kMaxInlineElements = 8;
constexpr size_t kMaxScalesInMessages = 4;

std::string nameText(std::string_view name) { return isWord(name) ? std::string(name) : quote(name); }

std::string elementText(const ElementType& type, size_t maxElements) {
  const std::string_view storage = shortNameOf(type.storage());
  const Quantization* quantization = type.quantization();
  if (quantization == nullptr) return std::string(storage);
  std::vector<std::string> parts;
  if (!quantization->isPerTensor()) parts.push_back(concat("axis=", quantization->axis));
  if (quantization->blockSize > 0) parts.push_back(concat("block=", quantization->blockSize));
  if (!quantization->isPerTensor() && quantization->scales.size() > maxElements) {
    parts.emplace_back("...");
  } else {
    for (size_t i = 0; i < quantization->scales.size(); ++i) {
      parts.push_back(concat(quantization->scales[i]));
      if (quantization->zeroPoint(i) != 0) parts.back() += concat(':', quantization->zeroPoint(i));
    }
  }
  return concat(storage, '<', join(parts), '>');
}

std::string typeText(const TensorType& type, size_t maxElements) {
  if (!type.dims) return elementText(type.element, maxElements) + "[*]";
  std::vector<std::string> dims;
  for (const Dim& dim : *type.dims) {
    if (dim.occurrence() > 0) {
      dims.push_back(concat(nameText(dim.symbolName().value_or("")), '\'', dim.occurrence()));
    } else {
      dims.push_back(dim.isStatic() || dim.isUnknown() ? concat(dim) : nameText(concat(dim)));
    }
  }
  return concat(elementText(type.element, maxElements), '[', join(dims, ","), ']');
}

std::string tensorText(const Tensor& tensor, size_t maxElements) {
  const std::string type = typeText(TensorType::of(tensor), maxElements);
  if (tensor.count() > maxElements) return type + " ...";
  const std::string elements = isFloat(tensor.dtype()) ? join(toFloats(tensor), ",") : join(toInts(tensor), ",");
  return tensor.shape().rank() == 0 ? concat(type, ' ', elements) : concat(type, " [", elements, ']');
}

struct AttributeText {
  std::string operator()(int64_t number) const { return concat(number); }
  std::string operator()(float number) const { return number == 0 && std::signbit(number) ? "-0.0" : concat(number); }
  std::string operator()(const std::string& name) const { return nameText(name); }
  template <class T>
  std::string operator()(const std::vector<T>& list) const {
    return concat('[', join(list, ","), ']');
  }
};

class GraphPrinter {
 public:
  GraphPrinter(std::string& out, const PrintOptions& options, std::string indent)
      : out_(out), options_(options), indent_(std::move(indent)) {}

  /// A region has no output names.
  void print(const Graph& graph, const std::vector<std::string>* outputNames) {
    std::vector<std::string> inputs;
    for (const Value* input : graph.inputs()) {
      const std::string& name = define(input, options_.names || outputNames != nullptr);
      inputs.push_back(concat(name, ": ", typeText(input->type(), options_.maxElements)));
      if (input->defaultValue) inputs.back() += " = " + tensorText(*input->defaultValue, options_.maxElements);
    }
    out_ += concat('(', join(inputs), ") {\n");
    for (const Node* node : graph.nodes()) printNode(*node);

    std::vector<std::string> outputs = operandTexts(graph.outputs());
    if (outputNames != nullptr) {
      for (size_t i = 0; i < outputs.size(); ++i) outputs[i] = concat(nameText((*outputNames)[i]), ": ", outputs[i]);
    }
    out_ += concat(indent_, "  return ", join(outputs), '\n', indent_, '}');
  }

 private:
  const std::string& define(const Value* value, bool byName) {
    const std::string stem = byName ? value->name : std::string();
    std::string name = stem;
    while (name.empty() || !taken_.insert(name).second) name = concat(stem, stem.empty() ? "" : "_", nextNumber_++);
    return spellings_[value] = '%' + (isPlainValueName(name) ? name : quote(name));
  }

  /// Constants are declared just before their first use.
  std::vector<std::string> operandTexts(const Values& operands) {
    std::vector<std::string> texts;
    for (const Value* operand : operands) {
      const Tensor* constant = operand->constant();
      if (constant != nullptr && !spellings_.contains(operand)) {
        const std::string literal = tensorText(*constant, options_.maxElements);
        if (constant->count() <= kMaxInlineElements && operand->uses().size() == 1 && !operand->overridable) {
          texts.push_back(literal);
          continue;
        }
        out_ += concat(indent_, "  ", define(operand, options_.names), " = const ",
                       operand->overridable ? "overridable " : "", literal, '\n');
      }
      texts.push_back(spellings_.at(operand));
    }
    return texts;
  }

  void printNode(const Node& node) {
    const std::vector<std::string> operands = operandTexts(node.operands());
    std::vector<std::string> results;
    std::vector<std::string> types;
    for (const Value* result : node.results()) {
      results.push_back(define(result, options_.names));
      types.push_back(typeText(result->type(), options_.maxElements));
    }
    out_ += concat(indent_, "  ", join(results), " = ", node.op().name(), '(', join(operands), ')');

    std::vector<std::string> attributes;
    for (const auto& [name, value] : node.op().attributes()) {
      attributes.push_back(concat(name, '=', std::visit(AttributeText(), value)));
    }
    if (!attributes.empty()) out_ += concat(" {", join(attributes), '}');
    if (const Encoding& encoding = node.encoding()) out_ += " as " + elementText(*encoding, options_.maxElements);
    for (const auto& region : node.regions()) {
      out_ += " region ";
      GraphPrinter(out_, options_, indent_ + "  ").print(*region, nullptr);
    }
    if (options_.types) out_ += " : " + join(types);
    if (options_.sources && !node.sources.empty()) {
      std::vector<std::string> sources = node.sources.names();
      for (std::string& source : sources) source = quote(source);
      out_ += " from " + join(sources);
    }
    out_ += '\n';
  }

  std::string& out_;
  const PrintOptions& options_;
  std::string indent_;
  std::unordered_map<const Value*, std::string> spellings_;
  std::unordered_set<std::string> taken_;
  size_t nextNumber_ = 0;
};

}  // namespace

std::string print(const Model& model, const PrintOptions& options) {
  std::string out;
  for (const Method& method : model.methods) {
    out += "method " + nameText(method.name);
    GraphPrinter(out, options, {}).print(*method.graph, &method.outputNames);
    out += '\n';
    for (const StatePair& pair : method.state) {
      out += concat(pair.hidden ? "hidden " : "", "state ", nameText(pair.input), " = ", nameText(pair.output), '\n');
    }
  }
  return out;
}

void appendText(std::string& out, const ElementType& type) { out += elementText(type, kMaxScalesInMessages); }

void appendText(std::string& out, const TensorType& type) { out += typeText(type, kMaxScalesInMessages); }

}  // namespace netfold
