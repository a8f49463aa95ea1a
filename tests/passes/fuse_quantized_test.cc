
#include "ir/verifier.h"
#include "passes/passes.h"
#include "rewrite/pass_manager.h"
#include "support/ir.h"

namespace netfold {
namespace {

using namespace testing;

/// The pass gives `after`, and the very same numbers.
void expectFused(std::string_view before, std::string_view after) {
  Model model = parseModel(before);
  const Feeds feeds = randomFeeds(model);
  const std::vector<Tensor> expected = interpret(model, feeds);
  const Pass pass = fuseQuantizedPass();
  runPasses(model, {&pass, 1});
  verify(model);
  EXPECT_EQ(canonical(model), canonical(after));
  EXPECT_TRUE(agree(expected, interpret(model, feeds), INFINITY));
}

void expectKept(std::string_view text) { expectFused(text, text); }

TEST(FuseQuantized, PassesInt8FromOperatorToOperator) {
  expectFused(R"(method main(%x: f32[1,6,6,2]) {
    %q = Quantize(%x) as i8<0.02:0>
    %d = Dequantize(%q)
    %w = Dequantize(i8<axis=0, 0.01, 0.02>[2,1,1,2] [10,-20,30,40])
    %c = Conv(%d, %w)
    %r = Relu(%c)
    %rq = Quantize(%r) as i8<0.01:-100>
    %rd = Dequantize(%rq)
    %s = Add(%rd, %d)
    %sq = Quantize(%s) as i8<0.03:-50>
    %y = Dequantize(%sq)
    return y: %y
  })",
              R"(method main(%x: f32[1,6,6,2]) {
    %q = Quantize(%x) as i8<0.02:0>
    %c = Conv(%q, i8<axis=0, 0.01, 0.02>[2,1,1,2] [10,-20,30,40]) {min=0} as i8<0.01:-100>
    %s = Add(%c, %q) as i8<0.03:-50>
    %y = Dequantize(%s)
    return y: %y
  })");
}

TEST(FuseQuantized, StoresQuantizedConstants) {
  expectFused(R"(method main(%x: f32[1,2]) {
    %q = Quantize(f32[1,2] [0.5,-1]) as i8<0.25:0>
    %w = Dequantize(%q)
    %y = Linear(%x, %w)
    return y: %y
  })",
              R"(method main(%x: f32[1,2]) {
    %y = Linear(%x, i8<0.25:0>[1,2] [2,-4])
    return y: %y
  })");
}

TEST(FuseQuantized, LetsQuantizedWeightsGiveFloats) {
  expectFused(R"(method main(%x: i8<0.1:0>[1,2]) {
    %d = Dequantize(%x)
    %y = Linear(%d, i8<0.25:0>[1,2] [2,-4])
    return y: %y
  })",
              R"(method main(%x: i8<0.1:0>[1,2]) {
    %y = Linear(%x, i8<0.25:0>[1,2] [2,-4])
    return y: %y
  })");
}

TEST(FuseQuantized, MovesBytesAndDropsTheConversionsAround) {
  expectFused(R"(method main(%x: i8<0.1:3>[2,3]) {
    %d = Dequantize(%x)
    %t = Transpose(%d) {perm=[1,0]}
    %q = Quantize(%t) as i8<0.1:3>
    return y: %q
  })",
              R"(method main(%x: i8<0.1:3>[2,3]) {
    %t = Transpose(%x) {perm=[1,0]} as i8<0.1:3>
    return y: %t
  })");
}

TEST(FuseQuantized, QuantizesBeforeMovesToReachAnOperator) {
  expectFused(R"(method main(%a: i8<0.1:3>[2,3], %b: i8<0.2:0>[2,3]) {
    %da = Dequantize(%a)
    %db = Dequantize(%b)
    %c = Concat(%da, %db) {axis=1}
    %t = Transpose(%c) {perm=[1,0]}
    %q = Quantize(%t) as i8<0.3:0>
    return y: %q
  })",
              R"(method main(%a: i8<0.1:3>[2,3], %b: i8<0.2:0>[2,3]) {
    %c = Concat(%a, %b) {axis=1} as i8<0.3:0>
    %t = Transpose(%c) {perm=[1,0]} as i8<0.3:0>
    return y: %t
  })");
}

TEST(FuseQuantized, TurnsInnerUint8IntoInt8) {
  expectFused(R"(method main(%x: u8<0.1:128>[4,2]) {
    %a = Linear(%x, u8<0.01:128>[2,2] [128,138,0,255]) as u8<0.2:100>
    %y = Tanh(%a) as u8<0.01:128>
    return y: %y
  })",
              R"(method main(%x: u8<0.1:128>[4,2]) {
    %s = Quantize(%x) as i8<0.1:0>
    %a = Linear(%s, i8<0.01:0>[2,2] [0,10,-128,127]) as i8<0.2:-28>
    %t = Tanh(%a) as i8<0.01:0>
    %y = Quantize(%t) as u8<0.01:128>
    return y: %y
  })");
}

TEST(FuseQuantized, FusesOrDropsAClampThatKeepsItsType) {
  expectFused(R"(method main(%x: i8<0.1:0>[64]) {
    %a = Add(%x, %x) as i8<0.2:-10>
    %r = Relu(%a) as i8<0.2:-10>
    %m = Mul(%r, %r) as i8<1:-128>
    %y = Relu(%m) as i8<1:-128>
    return y: %y
  })",
              R"(method main(%x: i8<0.1:0>[64]) {
    %a = Add(%x, %x) {min=0} as i8<0.2:-10>
    %m = Mul(%a, %a) as i8<1:-128>
    return y: %m
  })");
}

TEST(FuseQuantized, KeepsAResultThatIsAlsoReadUnrounded) {
  expectKept(R"(method main(%x: i8<0.1:0>[8]) {
    %d = Dequantize(%x)
    %t = Tanh(%d)
    %q = Quantize(%t) as i8<0.01:0>
    return exact: %t, rounded: %q
  })");
}

TEST(FuseQuantized, KeepsFloatWeightsInFloat) {
  expectKept(R"(method main(%x: i8<0.1:0>[1,2]) {
    %d = Dequantize(%x)
    %l = Linear(%d, f32[1,2] [0.5,0.25])
    %q = Quantize(%l) as i8<0.1:0>
    return y: %q
  })");
}

TEST(FuseQuantized, KeepsARoundingToACoarserGrid) {
  expectFused(R"(method main(%x: f32[32]) {
    %a = Quantize(%x) as i8<0.5:0>
    %d = Dequantize(%a)
    %b = Quantize(%d) as i8<0.02:0>
    return y: %b
  })",
              R"(method main(%x: f32[32]) {
    %a = Quantize(%x) as i8<0.5:0>
    %b = Quantize(%a) as i8<0.02:0>
    return y: %b
  })");
}

TEST(FuseQuantized, KeepsPaddingThatTheTypeCannotHold) {
  expectKept(R"(method main(%x: i8<0.1:0>[4]) {
    %d = Dequantize(%x)
    %p = Pad(%d, i64[2] [1,1], f32[] 1000)
    return y: %p
  })");
}

}  // namespace
}  // namespace netfold
