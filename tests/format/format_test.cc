#include <gmock/gmock.h>

#include <cstring>

#include "base/random.h"
#include "format/container.h"
#include "format/reader/reader.h"
#include "format/writer/importer.h"
#include "format/writer/writer.h"
#include "nfm_generated.h"
#include "runtime/session.h"
#include "support/ir.h"

namespace netfold::testing {
namespace {

constexpr std::string_view kEverything = R"(
  method main(%x: f32[batch,4,?,2], %go: bool[] = bool[] 1, %any: i8<0.5:-3>[*]) {
    %w = const overridable i8<axis=0, 0.1:1, 0.2:-2>[2,1,1,2] random(1)
    %c = Conv(%x, %w, f16[2] [1, 2]) {strides=[1,2], padding=same_upper, min=-0.0, max=nan} as u8<0.1:7> from "conv", "clip"
    %r = If(%go, %c) region(%t: u8<0.1:7>[*]) { %n = Neg(%t) from "inner" return %n }
                     region(%e: u8<0.1:7>[*]) { %m = Mul(%e, i4<axis=0, block=1, -0.5:3, 2>[2] [-8, 7]) return %m }
    %sum, %all = Loop(i64[] 3, %go, f32[] 0) {carried=1} region(%i: i64[], %more: bool[], %s: f32[]) {
      %next = Add(%s, f32[] 1)
      return %more, %next, %i
    }
    return result: %r, sum: %sum, all: %all, same: %any
  }
  method second() { return answer: i32[0,2] [] }
)";

Model everything() {
  Model model = parseModel(kEverything);
  model.metadata = {{"author", std::string("a\0b\xff", 4)}, {"", ""}};
  model.passes = {"fold", "dead-code"};
  return model;
}

std::vector<uint8_t> bytesOf(const Buffer& buffer) { return {buffer.bytes().begin(), buffer.bytes().end()}; }

/// The file with its checksum made right again.
Buffer sealed(std::vector<uint8_t> bytes) {
  const size_t size = bytes.size() - format::kChecksumSize;
  const uint64_t checksum = format::checksum(std::span(bytes).first(size));
  std::memcpy(&bytes[size], &checksum, sizeof checksum);
  return Buffer::copyOf(bytes);
}

Buffer replacing(std::string_view from, std::string_view to,
                 std::vector<uint8_t> bytes = bytesOf(writeNfm(everything()))) {
  std::copy(to.begin(), to.end(), std::search(bytes.begin(), bytes.end(), from.begin(), from.end()));
  return sealed(bytes);
}

format::Parts receive(std::span<const uint8_t> file, size_t pieceSize, uint64_t mostBytes = INT32_MAX) {
  format::Receiver receiver(mostBytes);
  for (size_t done = 0; done < file.size(); done += pieceSize) {
    receiver.take(file.subspan(done, std::min(pieceSize, file.size() - done)));
    receiver.take({});
  }
  return receiver.finish();
}

TEST(Checksum, IsTheSameInPieces) {
  const Buffer bytes = tensor("u8[1000] random(1)").buffer();
  for (const size_t pieceSize : {1, 8, 25, 40, 100, 1000}) {
    format::Checksum sum;
    for (size_t done = 0; done < bytes.size(); done += pieceSize) {
      sum.add(bytes.bytes().subspan(done, pieceSize));
      ASSERT_EQ(sum.value(), format::checksum(bytes.bytes().first(done + pieceSize))) << pieceSize;
    }
  }
}

TEST(Checksum, IsXxh64) {
  const auto of = [](std::string_view text) {
    return format::checksum({reinterpret_cast<const uint8_t*>(text.data()), text.size()});
  };
  EXPECT_EQ(of(""), 0xEF46DB3751D8E999);
  EXPECT_EQ(of("abc"), 0x44BC2CF5AD770999);
  EXPECT_EQ(of("Nobody inspects the spammish repetition"), 0xFBCEA83C8A378BF1);
}

TEST(Format, KeepsEverything) {
  const Model model = everything();
  const Buffer file = writeNfm(model);
  const Model imported = importNfm(file);
  EXPECT_EQ(print(imported, {.maxElements = SIZE_MAX}), print(model, {.maxElements = SIZE_MAX}));
  EXPECT_EQ(imported.metadata, model.metadata);
  EXPECT_EQ(imported.passes, model.passes);
  EXPECT_EQ(bytesOf(writeNfm(imported)), bytesOf(file));
  EXPECT_EQ(bytesOf(writeNfm(everything())), bytesOf(file));
  EXPECT_TRUE(isNfm(file.bytes()));
  EXPECT_FALSE(isNfm(file.bytes().first(7)));
}

TEST(Format, StoresEqualBytesOnceAndAligned) {
  const Buffer file = writeNfm(parseModel(
      "method main() { return a: u8[3] 1, b: f32[1000] random(1), c: f32[10,100] random(1), d: f32[1000] random(2) }"));
  EXPECT_LT(file.size(), 9500);
  const format::File contents = format::read(file);
  for (const format::Constant& constant : contents.methods[0].graph.constants) {
    const ptrdiff_t offset = constant.tensor.buffer().data() - file.data();
    EXPECT_TRUE(offset > 0 && offset < std::ssize(file.bytes()) && offset % 16 == 0) << offset;
  }
}

TEST(Format, StoresTheScalesOfBlocksInAsFewBytesAsHoldThemExactly) {
  constexpr size_t kBlocks = 4096;
  for (const auto& [step, scaleBytes] : {std::pair(0.25F, 2), {0.1F, 4}}) {
    Quantization blocks{.zeroPoints = {0}, .axis = 1, .blockSize = 32};
    for (size_t i = 0; i < kBlocks; ++i) blocks.scales.push_back(step * (static_cast<float>(i % 9) - 4));
    const Tensor weights({DType::Int4, blocks}, {kBlocks / 2, 64});
    Model model = parseModel("method main() { return y: f32[] 0 }");
    Graph& graph = *model.methods[0].graph;
    graph.redirect({nullptr, 0}, graph.addConstant(weights));

    const Buffer file = writeNfm(model);
    EXPECT_NEAR(file.size(), kBlocks * (16 + scaleBytes), 1000);
    EXPECT_EQ(nfm::GetModel(file.data())->version(), 2);
    EXPECT_TRUE(format::read(file).methods[0].graph.constants[0].tensor == weights);
  }
}

TEST(Format, ReadsFromAnyAddress) {
  std::vector<uint8_t> bytes = bytesOf(writeNfm(everything()));
  bytes.insert(bytes.begin(), 0);
  EXPECT_EQ(importNfm(Buffer::borrow(std::span(bytes).subspan(1))).methods.size(), 2);
}

TEST(Format, NoticesEveryCutAndEveryChangedByte) {
  const std::vector<uint8_t> bytes = bytesOf(writeNfm(everything()));
  const auto isRefused = [](std::span<const uint8_t> file, ErrorCode code, std::string_view fragment) {
    return failsWith(code, fragment, [&] { format::read(Buffer::copyOf(file)); }) &&
           failsWith(code, fragment, [&] { receive(file, 100); }) &&
           failsWith(code, fragment, [&] { receive(file, SIZE_MAX / 2, file.size()); });
  };
  for (size_t i = 8; i < bytes.size(); ++i) {
    ASSERT_TRUE(isRefused(std::span(bytes).first(i), ErrorCode::InvalidModel, "cut short")) << i;
    std::vector<uint8_t> changed = bytes;
    changed[i] ^= 0x10;
    ASSERT_TRUE(isRefused(changed, ErrorCode::InvalidModel, "damaged")) << i;
  }
  EXPECT_TRUE(isRefused({}, ErrorCode::UnknownFormat, "not a .nfm"));
  EXPECT_TRUE(isRefused(std::span(bytes).subspan(1), ErrorCode::UnknownFormat, "not a .nfm"));
}

TEST(Format, IsTheSameInPiecesOfAnySize) {
  Model large =
      parseModel("method main() { return a: u8[3] 1, b: f32[30000] random(1), c: u8[0] 0, d: u8[70001] random(2) }");
  large.metadata["long"] = std::string(40'000, 'x');
  for (const Buffer& file : {writeNfm(large), writeNfm(everything())}) {
    const format::Parts whole = format::split(file);
    for (const size_t pieceSize : {1, 7, 8, 9, 4097, 100'000, 1'000'000}) {
      const format::Parts parts = receive(file.bytes(), pieceSize);
      ASSERT_EQ(parts.tensors.size(), whole.tensors.size());
      for (const auto& [place, bytes] : whole.tensors) ASSERT_EQ(bytesOf(parts.tensors.at(place)), bytesOf(bytes));
      EXPECT_EQ(format::read(parts).metadata, format::read(whole).metadata);
    }
  }
}

TEST(Format, KeepsStateAndRaisesTheVersionOnlyForHiddenState) {
  const std::string method = "method main(%x: f32[2], %h: f32[2] = f32[2] 1) { %y = Add(%x, %h) return y: %y, n: %y }";
  for (const std::string kind : {"", "hidden "}) {
    const Buffer file = writeNfm(parseModel(method + kind + "state h = n"));
    EXPECT_EQ(nfm::GetModel(file.data())->version(), kind.empty() ? 1 : 2);
    EXPECT_THAT(print(importNfm(file)), ::testing::EndsWith("}\n" + kind + "state h = n\n"));
  }
  const auto refuses = [&](const char* state, std::string_view fragment) {
    return failsWith(ErrorCode::InvalidModel, fragment, [&] { parseModel(method + state); });
  };
  EXPECT_TRUE(refuses("state g = n", "not an input"));
  EXPECT_TRUE(refuses("state h = m", "not an output"));
  EXPECT_TRUE(refuses("state h = n state h = y", "two inputs of the state"));
  EXPECT_TRUE(refuses("hidden state x = y", "the last ports"));
}

TEST(Format, SaysWhenALaterReleaseWroteIt) {
  std::vector<uint8_t> bytes = bytesOf(writeNfm(everything()));
  flatbuffers::GetMutableRoot<flatbuffers::Table>(bytes.data())->SetField<uint32_t>(nfm::Model::VT_VERSION, 3);
  const auto isNewer = [](const Buffer& file, std::string_view fragment) {
    return failsWith(ErrorCode::NewerFormat, fragment, [&] { format::read(file); });
  };
  EXPECT_TRUE(isNewer(sealed(bytes), "format version 3"));
  EXPECT_TRUE(failsWith(ErrorCode::NewerFormat, "format version 3", [&] { receive(sealed(bytes).bytes(), 50); }));
  EXPECT_TRUE(
      isNewer(replacing("Neg", "Foo", bytesOf(replacing("Conv", "Warp"))), R"("Warp", "Foo"; a later netfold)"));
  EXPECT_TRUE(isNewer(replacing("strides", "stripes"), "stripes"));
  EXPECT_TRUE(isNewer(replacing("same_upper", "same_inner"), "same_inner"));
}

TEST(Format, SurvivesDamageUnderARightChecksum) {
  const std::vector<uint8_t> bytes = bytesOf(writeNfm(everything()));
  const Tensor x = tensor("f32[1,4,3,2] random(1)");
  const Tensor any = tensor("i8[2] 1");
  Random random(1);
  int refused = 0;
  for (int trial = 0; trial < 6000; ++trial) {
    std::vector<uint8_t> changed = bytes;
    changed[static_cast<size_t>(random.integer(0, std::ssize(bytes) - 1))] ^=
        static_cast<uint8_t>(1 << random.integer(0, 7));
    const auto attempt = [&](const std::function<void()>& action) {
      try {
        action();
      } catch (const Error& error) {
        ++refused;
        EXPECT_NE(error.code(), ErrorCode::Internal) << error.what();
      }
    };
    attempt([&] { importNfm(sealed(changed)); });
    attempt([&] {
      Session session(sealed(changed));
      if (trial % 8 == 0) session.run(std::vector<Feed>{{"x", x.view()}, {"any", any.view()}});
    });
  }
  EXPECT_GT(refused, 3000);
}

TEST(NfmFile, SharesTheModelsDataUntilItIsWritten) {
  const Model model = parseModel("method main(%x: f32[3]) { %y = Add(%x, f32[3] [1,2,3])  return %y }");
  const Tensor& constant = *model.method().graph->constants()[0]->constant();
  const NfmFile file(model);
  EXPECT_EQ(file.contents().methods[0].graph.constants[0].tensor.buffer().data(), constant.buffer().data());
  const Tensor read = NfmFile(file).roundTrip().methods[0].graph.constants[0].tensor;
  EXPECT_NE(read.buffer().data(), constant.buffer().data());
  EXPECT_EQ(read, constant);
}

}  // namespace
}  // namespace netfold::testing
