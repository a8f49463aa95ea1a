// Conversions that the optimizer's bindings share.
#pragma once

#include <map>

#include "bindings/js.h"
#include "ir/model.h"
#include "rewrite/report.h"

namespace netfold::js {

/// A handle, which bound functions take as `const Model&`.
val fromModel(Model&& model);
val fromReport(const Report& report);
/// The inputs and the outputs of a method, in order.
std::vector<Object> inputPortsOf(const Method& method);
std::vector<Object> outputPortsOf(const Method& method);

/// For text of any length. `as<std::string>()` does not check that it got its memory.
std::string toString(const val& text);
/// Empty for undefined.
std::vector<std::string> toStrings(const val& list);
/// Of a list of `{name, type, dims, bytes}`.
std::map<std::string, Tensor> toSample(const val& feeds);
/// Calls `callback(step, done, total)`, and throws Cancelled if that returns false.
std::function<void(std::string_view step, size_t done, size_t total)> progressTo(const val& callback);

}  // namespace netfold::js
