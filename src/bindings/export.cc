#include "bindings/export.h"

#include <stdexcept>

#include "base/error.h"

namespace netfold::js {
namespace {

constexpr const char* kOutOfMemory =
    "out of memory; dispose of models and sessions that are no longer needed, or use a smaller input";

val holding(const char* key, const val& value) {
  val object = val::object();
  object.set(key, value);
  return object;
}

/// It allocates nothing, since there may be nothing left.
val failedWith(Failure failure) { return holding("error", toJs(failure)); }

}  // namespace

val outcomeOf(const void* context, val (*work)(const void*)) {
  try {
    return holding("value", work(context));
  } catch (const Error& error) {
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the names are literals.
    return failedWith({nameOf(error.code()).data(), error.what(), error.node().c_str()});
  } catch (const Cancelled&) {
    return failedWith({"cancelled", "the work was cancelled"});
  } catch (const std::bad_alloc&) {
    return failedWith({"out-of-memory", kOutOfMemory});
  } catch (const std::length_error&) {
    return failedWith({"out-of-memory", kOutOfMemory});
  } catch (const std::exception& error) {
    return failedWith({"internal", error.what()});
  }
}

}  // namespace netfold::js
