#include "onnx/import/messages.h"

#include "base/error.h"
#include "onnx/import/wire.h"

namespace netfold::onnx::importer {
namespace {

/// Two bytes of a file can ask for a struct of a hundred, so their number is bounded.
constexpr size_t kMaxMessages = 8 * kMaxNodes;

std::string_view domainOf(std::string_view spelling) { return spelling == "ai.onnx" ? "" : spelling; }

void readEntry(std::string_view message, Entries& entries) {
  std::string_view key;
  std::string_view value;
  for (FieldReader in(message); in.next();) {
    if (in.number() == field::Entry::kKey) key = in.bytes();
    if (in.number() == field::Entry::kValue) value = in.bytes();
  }
  entries[key] = value;
}

void readOpset(std::string_view message, Opsets& opsets) {
  std::string_view domain;
  int64_t version = 0;
  for (FieldReader in(message); in.next();) {
    if (in.number() == field::OperatorSetId::kDomain) domain = domainOf(in.bytes());
    if (in.number() == field::OperatorSetId::kVersion) version = in.integer();
  }
  opsets[domain] = version;
}

TensorProto readTensor(std::string_view message) {
  using Field = field::Tensor;
  TensorProto tensor{.message = message};
  for (FieldReader in(message); in.next();) {
    switch (in.number()) {
      case Field::kName: tensor.name = in.bytes(); break;
      case Field::kDataType: tensor.type = static_cast<DataType>(in.integer()); break;
      case Field::kDims: in.appendTo(tensor.dims); break;
      case Field::kRawData: tensor.rawData = in.bytes(); break;
      case Field::kExternalData: readEntry(in.bytes(), tensor.externalData); break;
      case Field::kDataLocation: tensor.isExternal = in.integer() == 1; break;
      case Field::kSegment: fail(ErrorCode::UnsupportedFeature, "tensors that come in segments are not supported");
      default: break;
    }
  }
  return tensor;
}

TensorProto readSparseTensor(std::string_view message) {
  using Field = field::SparseTensor;
  TensorProto values;
  TensorProto indices;
  Ints dims;
  for (FieldReader in(message); in.next();) {
    if (in.number() == Field::kValues) values = readTensor(in.bytes());
    if (in.number() == Field::kIndices) indices = readTensor(in.bytes());
    if (in.number() == Field::kDims) in.appendTo(dims);
  }
  values.sparseIndices = std::make_unique<TensorProto>(std::move(indices));
  values.denseDims = std::move(dims);
  return values;
}

std::vector<DimensionProto> readShape(std::string_view message) {
  std::vector<DimensionProto> dims;
  for (FieldReader shape(message); shape.next();) {
    if (shape.number() != field::TensorShape::kDim) continue;
    DimensionProto& dim = dims.emplace_back();
    checkRank(dims.size());
    for (FieldReader in(shape.bytes()); in.next();) {
      if (in.number() == field::Dimension::kValue) dim.size = in.integer();
      if (in.number() == field::Dimension::kParam) dim.name = in.bytes();
    }
  }
  return dims;
}

void readType(std::string_view message, ValueInfoProto& info) {
  for (FieldReader type(message); type.next();) {
    switch (type.number()) {
      case field::Type::kTensorType:
        for (FieldReader in(type.bytes()); in.next();) {
          if (in.number() == field::TensorType::kElemType) info.type = static_cast<DataType>(in.integer());
          if (in.number() == field::TensorType::kShape) info.dims = readShape(in.bytes());
        }
        break;
      case field::Type::kSequenceType: info.otherKind = "a sequence"; break;
      case field::Type::kMapType: info.otherKind = "a map"; break;
      case field::Type::kSparseTensorType: info.otherKind = "a sparse tensor"; break;
      case field::Type::kOptionalType: info.otherKind = "an optional"; break;
      default: break;
    }
  }
}

ValueInfoProto readValueInfo(std::string_view message) {
  ValueInfoProto info;
  for (FieldReader in(message); in.next();) {
    if (in.number() == field::ValueInfo::kName) info.name = in.bytes();
    if (in.number() == field::ValueInfo::kType) readType(in.bytes(), info);
  }
  return info;
}

/// Reads the messages that nest, and keeps count.
class Parser {
 public:
  ModelProto readModel(std::string_view message) {
    using Field = field::Model;
    ModelProto model;
    bool hasGraph = false;
    int64_t version = 0;
    for (FieldReader in(message); in.next();) {
      switch (in.number()) {
        case Field::kGraph:
          model.graph = readGraph(in.bytes(), 0);
          hasGraph = true;
          break;
        case Field::kIrVersion: version = in.integer(); break;
        case Field::kOpsetImport: readOpset(counted(in), model.opsets); break;
        case Field::kMetadataProps: readEntry(counted(in), model.metadata); break;
        case Field::kFunctions: model.functions.push_back(readFunction(counted(in))); break;
        default: break;
      }
    }
    if (!hasGraph) fail(ErrorCode::InvalidModel, "the ONNX file has no graph; it may be cut short");
    // Files name their opsets from version 3 on.
    if (version == 1 || version == 2) model.opsets.emplace("", 1);
    return model;
  }

 private:
  std::string_view counted(FieldReader& in) {
    if (++messages_ > kMaxMessages) {
      fail(ErrorCode::LimitExceeded, "the model has more than ", kMaxMessages, " nodes, attributes and values");
    }
    return in.bytes();
  }

  FunctionProto readFunction(std::string_view message) {
    using Field = field::Function;
    FunctionProto function;
    for (FieldReader in(message); in.next();) {
      switch (in.number()) {
        case Field::kName: function.name = in.bytes(); break;
        case Field::kDomain: function.domain = domainOf(in.bytes()); break;
        case Field::kOverload: function.overload = in.bytes(); break;
        case Field::kOpsetImport: readOpset(counted(in), function.opsets); break;
        case Field::kAttributeProto: function.defaults.push_back(readAttribute(counted(in), 0)); break;
        case Field::kInput: function.body.inputs.push_back({.name = counted(in)}); break;
        case Field::kOutput: function.body.outputs.push_back({.name = counted(in)}); break;
        case Field::kNode: function.body.nodes.push_back(readNode(counted(in), 0)); break;
        default: break;
      }
    }
    return function;
  }

  GraphProto readGraph(std::string_view message, int depth) {
    using Field = field::Graph;
    if (depth > kMaxNesting) fail(ErrorCode::LimitExceeded, "subgraphs nest more than ", kMaxNesting, " deep");
    GraphProto graph;
    for (FieldReader in(message); in.next();) {
      switch (in.number()) {
        case Field::kNode: graph.nodes.push_back(readNode(counted(in), depth)); break;
        case Field::kInitializer: graph.initializers.push_back(readTensor(counted(in))); break;
        case Field::kSparseInitializer: graph.initializers.push_back(readSparseTensor(counted(in))); break;
        case Field::kInput: graph.inputs.push_back(readValueInfo(counted(in))); break;
        case Field::kOutput: graph.outputs.push_back(readValueInfo(counted(in))); break;
        default: break;
      }
    }
    return graph;
  }

  NodeProto readNode(std::string_view message, int depth) {
    using Field = field::Node;
    if (++nodes_ > kMaxNodes) fail(ErrorCode::LimitExceeded, "the model has more than ", kMaxNodes, " nodes");
    NodeProto node;
    for (FieldReader in(message); in.next();) {
      switch (in.number()) {
        case Field::kName: node.name = in.bytes(); break;
        case Field::kOpType: node.opType = in.bytes(); break;
        case Field::kDomain: node.domain = domainOf(in.bytes()); break;
        case Field::kOverload: node.overload = in.bytes(); break;
        case Field::kInput: node.inputs.push_back(counted(in)); break;
        case Field::kOutput: node.outputs.push_back(counted(in)); break;
        case Field::kAttribute: node.attributes.push_back(readAttribute(counted(in), depth)); break;
        default: break;
      }
    }
    return node;
  }

  AttributeProto readAttribute(std::string_view message, int depth) {
    using Field = field::Attribute;
    AttributeProto attribute;
    // Old writers leave the type out. The fields from kFloat on are in the order of the types.
    auto implied = AttributeType::Undefined;
    for (FieldReader in(message); in.next();) {
      if (in.number() >= Field::kFloat && in.number() <= Field::kStrings) {
        implied = static_cast<AttributeType>(in.number() - 1);
      }
      switch (in.number()) {
        case Field::kName: attribute.name = in.bytes(); break;
        case Field::kType: attribute.type = static_cast<AttributeType>(in.integer()); break;
        case Field::kRefAttrName: attribute.reference = in.bytes(); break;
        case Field::kFloat: attribute.real = in.real(); break;
        case Field::kInt: attribute.integer = in.integer(); break;
        case Field::kString: attribute.text = in.bytes(); break;
        case Field::kFloats: in.appendTo(attribute.reals); break;
        case Field::kInts: in.appendTo(attribute.integers); break;
        case Field::kStrings: attribute.texts.push_back(counted(in)); break;
        case Field::kTensor: attribute.tensor = std::make_unique<TensorProto>(readTensor(in.bytes())); break;
        case Field::kSparseTensor:
          attribute.tensor = std::make_unique<TensorProto>(readSparseTensor(in.bytes()));
          break;
        case Field::kGraph: attribute.graph = std::make_unique<GraphProto>(readGraph(in.bytes(), depth + 1)); break;
        default: break;
      }
    }
    if (attribute.type == AttributeType::Undefined) attribute.type = implied;
    if (attribute.type == AttributeType::SparseTensor) attribute.type = AttributeType::Tensor;
    return attribute;
  }

  size_t messages_ = 0;
  size_t nodes_ = 0;
};

}  // namespace

std::string_view NodeProto::label() const {
  if (!name.empty()) return name;
  for (const std::string_view output : outputs) {
    if (!output.empty()) return output;
  }
  return opType;
}

std::string NodeProto::qualifiedType() const { return concat(domain, domain.empty() ? "" : ".", opType); }

ModelProto parseModel(std::string_view file) { return Parser().readModel(file); }

void forEachGraph(GraphProto& graph, const std::function<void(GraphProto&)>& visit) {
  visit(graph);
  for (const NodeProto& node : graph.nodes) {
    for (const AttributeProto& attribute : node.attributes) {
      if (attribute.graph) forEachGraph(*attribute.graph, visit);
    }
  }
}

void forEachGraph(ModelProto& model, const std::function<void(GraphProto&)>& visit) {
  forEachGraph(model.graph, visit);
  for (FunctionProto& function : model.functions) forEachGraph(function.body, visit);
}

}  // namespace netfold::onnx::importer
