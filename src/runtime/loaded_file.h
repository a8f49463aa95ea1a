#pragma once

#include "runtime/engine.h"
#include "runtime/graph.h"
#include "runtime/session.h"

namespace netfold {

/// What the sessions of a file share: the graphs of some of its methods, their steps and the packed weights.
class LoadedFile {
 public:
  struct Method {
    /// As the file has it, less the constants and the nodes.
    format::Method declared;
    runtime::Graph graph;
  };

  /// Loads the methods of those names, where an empty one is the first. Each source weight is freed once all its users
  /// have packed it, so this takes the least memory if no tensor of the file views a larger buffer.
  /// The options for threads, kernels and work hold for all the sessions together.
  LoadedFile(format::File file, std::span<const std::string> names, const SessionOptions& options);

  /// Throws unless it is loaded. An empty name is the file's first.
  Method& method(const std::string& name);
  /// Of all the file's methods, loaded or not.
  const std::vector<std::string>& methodNames() const { return methodNames_; }
  const std::map<std::string, std::string>& metadata() const { return metadata_; }
  runtime::Engine& engine() { return engine_; }

 private:
  size_t indexOf(const std::string& name) const;

  runtime::Engine engine_;
  std::map<std::string, std::string> metadata_;
  std::vector<std::string> methodNames_;
  /// For each name. Null unless it is loaded.
  std::vector<std::unique_ptr<Method>> methods_;
};

}  // namespace netfold
