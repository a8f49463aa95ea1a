// Generates the tables of docs/operators.md. With NETFOLD_UPDATE_DOCS=1 it writes them, and otherwise it compares.
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <map>
#include <sstream>

#include "onnx/mappings/mapping.h"
#include "tflite/import.h"
#include "torch/import.h"

namespace netfold {
namespace {

constexpr const char* kPage = "docs/operators.md";
constexpr std::string_view kMarker = "<!-- The rest is generated: NETFOLD_UPDATE_DOCS=1 npm run test:cpp -- onnx -->\n";

std::string onnxTable(std::string_view title, std::string_view domain) {
  std::map<std::string_view, std::string_view> limits;
  for (const auto& [type, mapping] : onnx::importer::allMappings()) {
    const size_t nameStart = type.rfind('.') + 1;
    if (type.substr(0, nameStart) == domain) limits[type.substr(nameStart)] = mapping.limits;
  }
  std::string table = concat("\n## ", title, " (", limits.size(), ")\n\n| Operator | Refused |\n|---|---|\n");
  for (const auto& [name, refused] : limits)
    table += concat("| ", name, " | ", refused, refused.empty() ? "|\n" : " |\n");
  return table;
}

std::string tfliteTable() {
  const std::vector<std::string> names = supportedTfliteOperators();
  return concat("\n## TFLite (", names.size(), ")\n\n| Operator |\n|---|\n| ", join(names, " |\n| "), " |\n");
}

std::string torchTable() {
  const std::vector<std::string> rows = supportedTorchOperators();
  return concat("\n## PyTorch (", rows.size(), " mappings)\n\n| Operators |\n|---|\n| `", join(rows, "` |\n| `"),
                "` |\n");
}

TEST(OperatorTable, IsCurrent) {
  const std::string page = (std::stringstream() << std::ifstream(kPage).rdbuf()).str();
  const size_t marker = page.find(kMarker);
  ASSERT_NE(marker, page.npos);
  const std::string current =
      concat(page.substr(0, marker), kMarker, onnxTable("ONNX", ""), onnxTable("ai.onnx.ml", "ai.onnx.ml."),
             onnxTable("onnxruntime's com.microsoft", "com.microsoft."), tfliteTable(), torchTable());
  if (std::getenv("NETFOLD_UPDATE_DOCS") != nullptr) {
    std::ofstream(kPage) << current;
  } else {
    EXPECT_TRUE(page == current) << kPage << " is out of date: " << kMarker;
  }
}

}  // namespace
}  // namespace netfold
