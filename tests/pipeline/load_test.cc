#include "pipeline/load.h"

#include "format/writer/writer.h"
#include "support/ir.h"

namespace netfold {
namespace {

using namespace std::string_literals;

::testing::AssertionResult isRefusedAs(const std::string& file, std::string_view advice) {
  return testing::failsWith(ErrorCode::UnknownFormat, advice, [&] {
    loadModel(Buffer::copyOf({reinterpret_cast<const uint8_t*>(file.data()), file.size()}));
  });
}

TEST(Load, TellsWhatAForeignFileIsAndWhatToDo) {
  EXPECT_TRUE(isRefusedAs("", "empty"));
  EXPECT_TRUE(isRefusedAs("\x80\x02\x8a\x0al\xfc", "PyTorch checkpoint"));
  EXPECT_TRUE(
      isRefusedAs("\x80\x02"
                  "ctorch.nn.modules.linear\nLinear\n",
                  "pickled PyTorch module"));
  EXPECT_TRUE(isRefusedAs("PK\x03\x04....config.json....model.weights.h5", "Keras"));
  EXPECT_TRUE(isRefusedAs("\x89HDF\r\n\x1a\n", "Keras"));
  EXPECT_TRUE(isRefusedAs("PK\x03\x04....model.onnx", "zip archive. Unpack it"));
  EXPECT_TRUE(isRefusedAs("\x08\x01\0\0\0\0\0\0{\"w\":{\"dtype\""s, "safetensors"));
  EXPECT_TRUE(isRefusedAs("version https://git-lfs.github.com/spec/v1\noid sha256:", "git lfs pull"));
  EXPECT_TRUE(isRefusedAs("\xef\xbb\xbf\n\n<!DOCTYPE html><title>404</title>", "error page"));
  EXPECT_TRUE(isRefusedAs(R"({"format": "graph-model"})", "TensorFlow.js"));
  EXPECT_TRUE(isRefusedAs("\xff\xd8\xff\xe0", "an image"));
  EXPECT_TRUE(isRefusedAs("Entry not found", "not an ONNX, TFLite, PyTorch or .nfm model"));
}

TEST(Load, ReadsItsOwnFiles) {
  const Model model = parseModel("method main(%x: f32[n,2]) { %y = Add(%x, f32[2] [1,2]) from \"add\"  return %y }");
  EXPECT_EQ(print(loadModel(writeNfm(model))), print(model));
}

}  // namespace
}  // namespace netfold
