#include "pipeline/detach.h"

#include <algorithm>
#include <functional>
#include <map>

namespace netfold {
namespace {

using Place = std::pair<const uint8_t*, size_t>;

Place placeOf(const Tensor& tensor) { return {tensor.buffer().data(), tensor.buffer().size()}; }

Values constantsOf(const Model& model) {
  Values constants;
  for (const Method& method : model.methods) {
    for (const Graph* graph : nestedGraphs(*method.graph)) {
      for (Value* constant : graph->constants()) constants.push_back(constant);
    }
  }
  return constants;
}

/// Constants that share their bytes count once, and stay shared.
std::map<Place, Values> byPlace(const Values& constants) {
  std::map<Place, Values> places;
  for (Value* constant : constants) places[placeOf(*constant->constant())].push_back(constant);
  return places;
}

uint64_t bytesOf(const std::map<Place, Values>& places) {
  uint64_t bytes = 0;
  for (const auto& [place, constants] : places) bytes += place.second;
  return bytes;
}

void moveTo(Value* constant, const Buffer& bytes) {
  Graph& graph = constant->graph();
  const Tensor& old = *constant->constant();
  Value* moved = graph.addConstant({old.type(), old.shape(), bytes}, constant->name);
  moved->overridable = constant->overridable;
  while (!constant->uses().empty()) graph.redirect(constant->uses().back(), moved);
}

/// Copies the chosen constants, if they hold less than two thirds of the bytes that they keep alive.
void detach(Model& model, uint64_t bytesKeptAlive, const std::function<bool(const Place&)>& isChosen) {
  std::map<Place, Values> places = byPlace(constantsOf(model));
  std::erase_if(places, [&](const auto& entry) { return !isChosen(entry.first); });
  if (3 * bytesOf(places) >= 2 * bytesKeptAlive) return;
  for (const auto& [place, constants] : places) {
    const Buffer copy = Buffer::copyOf({place.first, place.second});
    for (Value* constant : constants) moveTo(constant, copy);
  }
  for (const Method& method : model.methods) method.graph->collectGarbage();
}

}  // namespace

void detachFromFiles(Model& model, std::span<const Buffer> files) {
  uint64_t bytes = 0;
  for (const Buffer& file : files) bytes += file.size();
  detach(model, bytes, [&](const Place& place) {
    return std::ranges::any_of(files, [&](const Buffer& file) {
      return std::less_equal<>()(file.data(), place.first) &&
             std::less_equal<>()(place.first, file.data() + file.size());
    });
  });
}

void detachFromSource(Model& model, const Model& source) {
  const std::map<Place, Values> ofSource = byPlace(constantsOf(source));
  detach(model, bytesOf(ofSource), [&](const Place& place) { return ofSource.contains(place); });
}

}  // namespace netfold
