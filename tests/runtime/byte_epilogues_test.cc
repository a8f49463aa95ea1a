// Epilogues and inverted residuals that take or give bytes, against the reference kernels run one node at a time.
#include "runtime/harness.h"

namespace netfold::testing {
namespace {

const std::vector<int64_t> kSizes{2, 23, 5};
constexpr std::string_view kBytes = "method main(%x: i8<0.02:-7>[1,n,n,70]) { ";

/// Each kind of step that can start such a group, as its weights and attributes, and its kernel.
const std::vector<std::pair<std::string, std::string>> kIntegerConvs{
    {"i8<0.002>[70,1,1,70] random(1))", "gemm-i8"},
    {"i8<0.001>[70,3,3,35] random(1)) {groups=2, pads=[1,1,1,1]}", "gemm-i8"},
    {"i8<0.001>[70,3,3,70] random(1)) {pads=[1,1,1,1]}", "winograd4-i8"}};

TEST(ByteEpilogues, AddAResidualToUnroundedSumsAndRoundOnce) {
  for (const auto& [conv, kernel] : kIntegerConvs) {
    EXPECT_TRUE(matchesReference(concat(kBytes, "%c = Conv(%x, ", conv, R"(
      %r = Dequantize(%x)
      %a = Add(%c, %r) {min=-1}
      %m = Mul(%a, f32[70] random(3))
      %y = Quantize(%m) as i8<0.05:-9>
      return y: %y })"),
                                 {"Conv+Add+Mul+Quantize:" + kernel, 100, kSizes, {"xnnpack"}}));
  }
}

TEST(ByteEpilogues, GoOnWithTablesAndSumsOfBytes) {
  auto convs = kIntegerConvs;
  convs.emplace_back("i8<0.005>[70,3,3,1] random(1)) {groups=70, pads=[1,1,1,1]}", "depthwise-i8");
  for (const auto& [conv, kernel] : convs) {
    const std::string text = concat(kBytes, "%c = Conv(%x, ", conv, R"( as i8<0.0713:3>
      %h = HardSwish(%c) as u8<0.1:20>
      %y = Sub(%x, %h) {max=1} as i8<0.1713:40>
      return y: %y })");
    EXPECT_TRUE(matchesReference(text, {"Conv+HardSwish+Sub:" + kernel, 100, kSizes, {"xnnpack"}}));
    EXPECT_TRUE(matchesReference(text, {"Conv+HardSwish+Sub:xnnpack", 100, kSizes, {"gemm", "winograd", "depthwise"}}));
  }
}

TEST(ByteEpilogues, RoundAfterEveryFloatKernel) {
  const auto check = [](const std::string& conv, const std::string& kernel, std::vector<std::string> without = {}) {
    EXPECT_TRUE(matchesReference(concat("method main(%x: f32[1,n,n,70]) { %c = Conv(%x, ", conv, R"(
      %s = Silu(%c)
      %q = Quantize(%s) as u8<0.1:9>
      %y = Neg(%q) as i8<0.1:100>
      return y: %y })"),
                                 {"Conv+Silu+Quantize+Neg:" + kernel, 100, kSizes, std::move(without)}));
  };
  check("f32[600,1,1,70] random(1))", "gemm-f32");
  check("i8<0.01>[600,1,1,70] random(1))", "packed-f32");
  check("f16[70,3,3,70] random(1)) {pads=[1,1,1,1]}", "winograd4-f32");
  check("i8<0.01>[70,3,3,1] random(1)) {groups=70, pads=[1,1,1,1]}", "depthwise-f32");
  check("f32[70,3,3,35] random(1)) {groups=2, pads=[1,1,1,1]}", "xnnpack-conv-f32");
  check("f32[7,1,1,70] random(1))", "reference", {"gemm", "xnnpack"});
}

TEST(ByteEpilogues, ReadAnEncodedTensorAfterWeightsThatWereDecoded) {
  for (const std::string conv : {"i8<0.01>[16,1,1,16] random(1), f32[16] random(2))",
                                 "f16[16,3,3,16] random(1), f32[16] random(2)) {pads=[1,1,1,1]}",
                                 "i8<0.01>[16,3,3,1] random(1), f32[16] random(2)) {groups=16, pads=[1,1,1,1]}"}) {
    for (const std::string other : {"%r = Dequantize(%q) %y = Add(%c, %r)", "%y = Add(%c, f16[1,8,8,16] random(3))"}) {
      EXPECT_TRUE(matchesReference(concat("method main(%x: f32[1,8,8,16], %q: i8<0.02>[1,8,8,16]) { %c = Conv(%x, ",
                                          conv, " ", other, " return y: %y }"),
                                   {"Conv+Add:", 100}));
    }
  }
}

TEST(ByteEpilogues, RoundAfterAGainForEachChannel) {
  const std::string text = R"(method main(%x: f32[1,n,n,70]) {
    %m = Mul(%x, f32[70] random(1))
    %y = Quantize(%m) as i8<0.01:-9>
    return y: %y })";
  EXPECT_TRUE(matchesReference(text, {"Mul+Quantize:elementwise", 100, kSizes}));
  EXPECT_TRUE(matchesReference(text, {"Mul+Quantize:reference", 100, kSizes, {"elementwise"}}));
}

TEST(ByteEpilogues, LeaveAloneWhatOthersReadOrWhatBroadcasts) {
  const auto check = [](const std::string& rest, const std::string& steps) {
    EXPECT_TRUE(matchesReference(concat(kBytes, "%c = Conv(%x, i8<0.002>[70,1,1,70] random(1)) ", rest, " }"),
                                 {steps, 100, kSizes, {"xnnpack"}}));
  };
  check("%y = Quantize(%c) as i8<0.1> return %y, %c", "Conv:gemm-i8 Quantize:convert");
  check("%r = Dequantize(%x) %y = Add(%r, %c) return %y, %r", "Dequantize:convert Conv+Add:gemm-i8");
  check("as i8<0.1> %y = Mul(%c, f32[1,1,1,1,1] 0.5) as i8<0.1> return %y", "Conv:gemm-i8 Mul:table-i8");
  check("as i8<0.1> %y = Add(%c, i8<0.02>[70] random(4)) as i8<0.1713> return %y", "Conv:gemm-i8 Add:elementwise");
}

TEST(InvertedResiduals, GoFromBytesToBytes) {
  for (const std::string window : {"3,3,1] random(3)) {pads=[1,1,1,1], ", "5,5,1] random(3)) {pads=[2,2,2,2], "}) {
    EXPECT_TRUE(matchesReference(concat(R"(method main(%x: i8<0.02:-7>[2,n,n,12]) {
      %a = Conv(%x, i8<0.004>[37,1,1,12] random(1), f32[37] random(2)) as i8<0.0313:3>
      %b = HardSwish(%a) as i8<0.0219:-110>
      %c = Conv(%b, i8<0.004>[37,)",
                                        window, R"(groups=37, min=0} as i8<0.0171:-128>
      %d = Conv(%c, i8<0.002>[12,1,1,37] random(4)) as i8<0.0513>
      %y = Add(%d, %x) as i8<0.0713:5>
      return y: %y })"),
                                 {"Conv+HardSwish+Conv+Conv+Add:inverted-residual-i8", 100, kSizes, {"xnnpack"}}));
  }
}

TEST(InvertedResiduals, KeepTheirMiddleInFloatBetweenIntegerProducts) {
  EXPECT_TRUE(matchesReference(R"(method main(%x: i8<0.02:-7>[2,n,n,12]) {
      %a = Conv(%x, i8<0.004>[37,1,1,12] random(1), f32[37] random(2))
      %b = Silu(%a)
      %c = Conv(%b, i8<0.004>[37,3,3,1] random(3)) {groups=37, pads=[1,1,1,1], min=0}
      %m = Mul(%c, f32[37] random(6))
      %q = Quantize(%m) as i8<0.0171>
      %d = Conv(%q, i8<0.002>[12,1,1,37] random(4))
      %r = Dequantize(%x)
      %s = Add(%r, %d)
      %y = Quantize(%s) as i8<0.0713:5>
      return y: %y })",
                               {"Conv+Silu+Conv+Mul+Quantize+Conv+Add+Quantize:inverted-residual-i8", 100, kSizes}));
}

}  // namespace
}  // namespace netfold::testing
