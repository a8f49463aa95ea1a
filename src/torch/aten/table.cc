#include "torch/aten/table.h"

#include <algorithm>
#include <cstdlib>

#include "ir/permutation.h"
#include "torch/aten/mapping.h"

namespace netfold::torch {
namespace {

/// Arguments that cannot change a result's elements.
constexpr std::string_view kIgnored[] = {"device",     "generator",     "layout",      "non_blocking",
                                         "pin_memory", "requires_grad", "sparse_grad", "memory_format",
                                         "implicit",   "output_size"};

struct Parameter {
  std::string_view name;
  std::string_view kind;
  std::optional<Datum> otherwise;
  bool isKeywordOnly;
};

struct Overload {
  const Mapping* mapping;
  std::vector<Parameter> parameters;
};

std::vector<std::string_view> wordsOf(std::string_view text) {
  std::vector<std::string_view> words;
  while (!text.empty()) {
    words.push_back(text.substr(0, text.find(' ')));
    text.remove_prefix(std::min(words.back().size() + 1, text.size()));
  }
  return words;
}

Datum literalOf(std::string_view text) {
  if (text == "None") return {};
  if (text == "True" || text == "False") return text == "True";
  if (text[0] >= 'a') return text;
  const double number = std::strtod(std::string(text).c_str(), nullptr);
  return text.find_first_of(".e") == text.npos ? Datum(static_cast<int64_t>(number)) : Datum(number);
}

std::vector<Parameter> parametersOf(const Mapping& mapping) {
  std::vector<Parameter> parameters;
  bool isKeywordOnly = false;
  for (const std::string_view word : wordsOf(mapping.parameters)) {
    isKeywordOnly = isKeywordOnly || word == "*";
    if (word == "*") continue;
    const std::string_view head = word.substr(0, word.find('='));
    const std::string_view name = head.substr(0, head.find(':'));
    parameters.push_back({name, head.substr(std::min(name.size() + 1, head.size())), {}, isKeywordOnly});
    if (head != word) parameters.back().otherwise = literalOf(word.substr(head.size() + 1));
  }
  return parameters;
}

using Table = std::map<std::string_view, std::vector<Overload>>;

const Table& table() {
  static const Table kTable = [] {
    Table made;
    // Those on numbers, containers and quantized tensors come first, since the others take anything.
    for (const Mappings family :
         {numberMappings(), containerMappings(), packedMappings(), unaryMappings(), binaryMappings(), viewMappings(),
          movementMappings(), creationMappings(), indexingMappings(), reductionMappings(), matrixMappings(),
          attentionMappings(), convolutionMappings(), poolingMappings(), samplingMappings(), normalizationMappings(),
          recurrentMappings()}) {
      for (const Mapping& mapping : family) {
        for (const std::string_view name : wordsOf(mapping.names))
          made[name].push_back({&mapping, parametersOf(mapping)});
      }
    }
    return made;
  }();
  return kTable;
}

bool isQuantized(const Datum& datum) { return datum.isTensor() && datum.tensor().storage->rounding; }

bool isOfKind(const Datum& datum, std::string_view kind) {
  if (kind == "tensor") return datum.isTensor();
  if (kind == "quantized") return isQuantized(datum);
  if (kind == "number") return datum.isNumber();
  if (kind == "bool") return datum.is<bool>();
  if (kind == "list") return datum.isList();
  if (kind == "text") return datum.isText();
  if (kind == "object") return datum.is<Object*>();
  invariant(kind.empty(), "a parameter's kind is known");
  return true;
}

std::optional<Call::Arguments> bind(const Overload& overload, std::span<const Argument> arguments) {
  const std::vector<Parameter>& parameters = overload.parameters;
  std::vector<std::optional<Datum>> given(parameters.size());
  for (size_t position = 0; position < arguments.size(); ++position) {
    const auto& [name, value, isKeyword] = arguments[position];
    auto place = static_cast<size_t>(std::ranges::find(parameters, name, &Parameter::name) - parameters.begin());
    if (place == parameters.size()) {
      if (std::ranges::count(kIgnored, name) > 0) continue;
      if (isKeyword || position >= parameters.size() || parameters[position].isKeywordOnly) return std::nullopt;
      place = position;
    }
    const bool fits = isOfKind(value, parameters[place].kind) || (value.isNone() && parameters[place].otherwise);
    if (given[place] || !fits) return std::nullopt;
    given[place] = value;
  }
  Call::Arguments bound;
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (!given[i] || (given[i]->isNone() && parameters[i].otherwise)) given[i] = parameters[i].otherwise;
    if (!given[i]) return std::nullopt;
    bound.emplace_back(parameters[i].name, *given[i]);
  }
  return bound;
}

bool isInPlace(std::string_view name) { return name.ends_with('_') && !table().contains(name); }

/// Whether PyTorch has no reason to lay a new tensor out in another order than row-major.
bool areContiguous(std::span<const Argument> arguments) {
  const auto isPlain = [](const Datum& datum) { return !datum.isTensor() || isContiguous(datum.tensor()); };
  return std::ranges::all_of(arguments, [&](const Argument& argument) {
    const Datum& value = argument.value;
    if (argument.name == "memory_format") return value.isNone() || value.integer() <= 1;
    return value.isList() ? std::ranges::all_of(value.items(), isPlain) : isPlain(value);
  });
}

Datum datumOf(Call& call, const Mapping& mapping, const Result& result, std::span<const Argument> arguments) {
  if (const auto* datum = std::get_if<Datum>(&result)) return *datum;
  Datum first = call.arguments().front().second;
  if (first.isList() && !first.items().empty()) first = first.item(0);
  const Encoding rounding = isQuantized(first) ? first.tensor().storage->rounding : std::nullopt;
  if (rounding && (mapping.traits & kKeepsScale) == 0) refuse("it is not supported on quantized tensors");
  const bool isRowMajor = (mapping.traits & kOwnLayout) == 0 && areContiguous(arguments);
  const auto tensorOf = [&](Value* value) -> Datum {
    if (value == nullptr) return Absent{};
    const Encoding own = isFloat(computedType(value)) ? rounding : std::nullopt;
    Variable* tensor = call.heap().tensor(call.rounded(value, own));
    if (isRowMajor) tensor->order = identityPermutation(rankOf(value));
    tensor->storage->rounding = own;
    return tensor;
  };
  if (const auto* value = std::get_if<Value*>(&result)) return tensorOf(*value);
  Data tensors;
  for (Value* value : std::get<Values>(result)) tensors.push_back(tensorOf(value));
  return call.heap().list(tensors);
}

/// Makes `self` what the operator gave.
Datum assign(Call& call, Variable& self, const Datum& result) {
  if (result.tensor().storage != self.storage) {
    call.write(self, call.expandedLike(call.readAs(result, self.storage->dtype()), call.read(&self)));
  } else if (&result.tensor() != &self) {
    call.tracer().checkMayChange(self.birth, "a tensor's shape");
    self.view = result.tensor().view;
    self.order = result.tensor().order;
  }
  return &self;
}

[[noreturn]] void refuseArguments(std::span<const Argument> arguments) {
  std::vector<std::string> kinds;
  for (const auto& [name, value, isKeyword] : arguments) {
    kinds.push_back(isKeyword ? concat(value.kind(), " as ", quote(name)) : std::string(value.kind()));
  }
  refuse("it is not supported with these arguments: ", join(kinds));
}

std::string qualified(std::string_view name) { return concat(name.find("::") == name.npos ? "aten::" : "", name); }

std::string listOf(const std::set<std::string>& names) {
  std::vector<std::string> quoted;
  for (const std::string& name : names) quoted.push_back(quote(qualified(name)));
  return join(quoted);
}

}  // namespace

std::string operatorName(std::string_view space, std::string_view name) {
  return space == "aten" ? std::string(name) : concat(space, "::", name);
}

bool isSupported(std::string_view name) { return table().contains(name.substr(0, name.size() - isInPlace(name))); }

void failMissing(const std::set<std::string>& missing, const std::set<std::string>& perhaps) {
  fail(ErrorCode::UnsupportedOperator, "the model needs ",
       missing.size() == 1 ? "an operator" : concat(missing.size(), " operators"),
       " that netfold lacks: ", listOf(missing),
       perhaps.empty() ? "" : concat("; and in code that may never run, ", listOf(perhaps)),
       ". Export it without them; docs/operators.md lists those that netfold has");
}

Datum dispatch(Tracer& tracer, std::string_view name, std::span<const Argument> arguments) {
  const Budget::Level level(tracer.budget());
  for (const Argument& argument : arguments) {
    if (argument.value.isList()) tracer.budget().spend(argument.value.items().size() / 16);
  }
  if (!isSupported(name)) failMissing({std::string(name)});
  const bool inPlace = isInPlace(name);
  const auto& [plainName, overloads] = *table().find(name.substr(0, name.size() - inPlace));
  for (const Overload& overload : overloads) {
    std::optional<Call::Arguments> bound = bind(overload, arguments);
    if (!bound) continue;
    Call call(tracer, plainName, *std::move(bound));
    const Datum result = datumOf(call, *overload.mapping, overload.mapping->lower(call), arguments);
    if (!inPlace || arguments.empty()) return result;
    const Datum& self = arguments.front().value;
    if (!self.isList()) return assign(call, self.tensor(), result);
    tracer.checkMayChange(self.list().birth, "a list");
    self.list().items = Data(result.items());
    self.list().keys = Data(result.list().keys);
    return self;
  }
  refuseArguments(arguments);
}

Datum invoke(Tracer& tracer, std::string_view name, std::span<const Argument> arguments) {
  const std::string_view bare = name.substr(name.rfind(':') + 1);
  const size_t start = std::min(bare.find_first_not_of('_'), bare.size());
  tracer.nameNodes(bare.substr(start, bare.find_last_not_of('_') + 1 - start));
  const std::string source = tracer.sources().first();
  try {
    const Datum result = dispatch(tracer, name, arguments);
    if (result.isTensor()) {
      const Variable& tensor = result.tensor();
      Value* value = tensor.view != nullptr ? tensor.view->result : tensor.storage->contents;
      if (value != nullptr && value->producer() != nullptr && value->name.empty()) value->name = source;
    }
    return result;
  } catch (const Error& error) {
    throw error.at(qualified(name), source);
  }
}

std::set<std::string_view> mappingNames() {
  std::set<std::string_view> names;
  for (const auto& [name, overloads] : table()) {
    for (const Overload& overload : overloads) names.insert(overload.mapping->names);
  }
  return names;
}

}  // namespace netfold::torch
