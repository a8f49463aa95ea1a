#include "torch/trace/tracer.h"

#include <algorithm>
#include <utility>

#include "ir/permutation.h"
#include "ops/shaping.h"

namespace netfold::torch {

Graph& Import::newGraph() { return *graphs_.emplace_back(std::make_unique<Graph>()); }

std::unique_ptr<Graph> Import::take(const Graph& graph) {
  const auto isIt = [&](const auto& owned) { return owned.get() == &graph; };
  return std::move(*std::find_if(graphs_.rbegin(), graphs_.rend(), isIt));
}

Tracer::Tracer(Import& import, Findings& findings)
    : import_(import), findings_(findings), heap_(import.budget), root_(&import.newGraph()) {}

void Tracer::warnOfDoubles() const { warn("Doubles are computed in float32, which keeps about 7 digits."); }

void Tracer::enter(Region& region) {
  if (regions_.size() == kMaxNesting) {
    fail(ErrorCode::LimitExceeded, "branches and loops nest more than ", kMaxNesting, " deep");
  }
  if (!region.start) region.start = heap_.now();
  regions_.push_back(&region);
  for (auto& [storage, other] : region.written) std::swap(storage->contents, other);
}

void Tracer::leave() {
  for (auto& [storage, other] : regions_.back()->written) std::swap(storage->contents, other);
  regions_.pop_back();
}

Value* Tracer::localIn(size_t depth, Value* value) {
  Graph& graph = depth == 0 ? *root_ : regions_[depth - 1]->graph;
  if (&value->graph() == &graph) return value;
  if (value->constant() != nullptr) return graph.addConstant(*value->constant(), value->name);
  invariant(depth > 0, "a value is not used outside its region");
  Region& region = *regions_[depth - 1];
  Value* outer = localIn(depth - 1, value);
  Value*& input = region.inputs[outer];
  if (input == nullptr) {
    input = graph.addInput(outer->name, outer->type());
    region.captures.push_back(outer);
    import_.known.noteCapture(input, outer);
  }
  return input;
}

bool Tracer::isVisible(const Value* value) const {
  return &value->graph() == root_ ||
         std::ranges::any_of(regions_, [&](const Region* region) { return &region->graph == &value->graph(); });
}

void Tracer::checkMayChange(Moment birth, std::string_view what) const {
  if (regions_.empty() || birth >= regions_.back()->start) return;
  refuse("it changes ", what,
         " in a branch or a loop that only a run decides. If that depends on an input's size, fix that size");
}

std::string Tracer::unusedInputName(std::string name) const {
  const Values inputs = root_->inputs();
  import_.budget.spend(inputs.size());
  while (std::ranges::any_of(inputs, [&](const Value* input) { return input->name == name; })) name += '_';
  return name;
}

Variable* Tracer::input(const std::string& name, std::optional<DType> dtype, Dims dims) {
  checkRank(dims.size());
  if (const std::optional<Shape> shape = staticShapeOf(dims)) shape->count();
  const Ints order = identityPermutation(dims.size());
  const std::string own = unusedInputName(name);
  if (const auto found = findings_.inputTypes.find(own); found != findings_.inputTypes.end()) dtype = found->second;
  Variable* tensor = heap_.tensor(root_->addInput(own, {dtype.value_or(DType::Float32), std::move(dims)}), order);
  tensor->storage->name = own;
  tensor->storage->isTypeAssumed = !dtype;
  return tensor;
}

Symbol Tracer::numberInput(const std::string& name, DType dtype) {
  Value* scalar = root_->addInput(unusedInputName(name), {dtype, Dims()});
  return {root_->insert(nullptr, ops::Unsqueeze(), {scalar, root_->addConstant(Tensor::list(Ints{0}))})->result()};
}

void Tracer::findType(const Variable& tensor, DType dtype) {
  if (!tensor.storage->isTypeAssumed) return;
  findings_.inputTypes[tensor.storage->name] = dtype;
  throw Retrace{};
}

Value* Tracer::load(Storage& storage) {
  const Tensor data = import_.tensors.of(*storage.stored);
  if (storage.stored->type == ScalarType::Double && data.count() > 1) warnOfDoubles();
  const auto state = findings_.state.find(storage.birth);
  if (state == findings_.state.end()) return root_->addConstant(data, storage.name);
  Value* input = root_->addInput(unusedInputName(storage.name.empty() ? "state" : storage.name), state->second);
  input->defaultValue = data;
  state_.emplace_back(&storage, input);
  return input;
}

Value* Tracer::contentsOf(Storage& storage) {
  if (storage.isStale) {
    refuse("it reads a tensor after a write to another that may or may not share its memory, as the results of ",
           "reshape() and contiguous() may. Add .clone() before that write");
  }
  if (storage.contents == nullptr) storage.contents = load(storage);
  return storage.contents;
}

void Tracer::overwrite(Storage& storage, Value* contents) {
  Value* before = std::exchange(storage.contents, contents);
  storage.isWritten = true;
  if (!regions_.empty() && storage.birth < regions_.back()->start) {
    auto& written = regions_.back()->written;
    import_.budget.spend(written.size());
    const auto isThis = [&](const auto& entry) { return entry.first == &storage; };
    if (std::ranges::none_of(written, isThis)) written.emplace_back(&storage, before);
  }
  if (storage.kin == nullptr) return;
  for (Storage* other : std::exchange(*storage.kin, {})) {
    other->kin = nullptr;
    if (other == &storage || std::exchange(other->isStale, true)) continue;
    for (Region* region : regions_) region->spoils = region->spoils || other->birth < region->start;
  }
}

void Tracer::nameNodes(std::string_view op) {
  if (graph().nodeCount() > kMaxNodes) fail(ErrorCode::LimitExceeded, "the model has more than ", kMaxNodes, " nodes");
  std::string name = modulePath.empty() ? std::string(op) : concat(modulePath, '/', op);
  import_.budget.spend(1 + name.size() / 64);
  if (const int earlier = namesUsed_[name]++; earlier > 0) name += concat('_', earlier);
  sources_ = Sources(std::move(name));
}

}  // namespace netfold::torch
