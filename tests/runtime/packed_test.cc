// Quantized weights that stay packed, against the reference kernels.
#include <cmath>

#include "base/encoding.h"
#include "base/random.h"
#include "runtime/harness.h"

namespace netfold::testing {
namespace {

struct Form {
  std::string storage;
  /// 0 for a scale for each row.
  int block;
  bool hasZeroPoints = false;
  bool hasFloat16Scales = true;
};

const std::vector<Form> kForms{
    {"i4", 32}, {"i4", 32, false, false}, {"i4", 16, true}, {"i4", 128, true, false}, {"i4", 24}, {"i4", 0},
    {"i8", 32}, {"i8", 0, false, false},  {"u8", 16, true}, {"u8", 0, true}};

/// The scales of blocks have either sign, and some are zero.
std::string typeOf(const Form& form, int rows, int depth) {
  Random random(3);
  std::string type = concat(form.storage, form.block > 0 ? concat("<axis=1, block=", form.block) : "<axis=0");
  const int blocks = form.block > 0 ? (depth + form.block - 1) / form.block : 1;
  for (int i = 0; i < rows * blocks; ++i) {
    const auto steps = static_cast<float>(random.integer(form.block > 0 && i > 0 ? -8 : 1, 8));
    type += concat(", ", steps * (form.hasFloat16Scales ? 0x1p-8F : 0.0037F));
    if (form.hasZeroPoints) type += concat(':', form.storage == "u8" ? random.integer(0, 255) : random.integer(-8, 7));
  }
  return concat(type, ">[", rows, ",", depth, "]");
}

std::string linearOf(const Form& form, int rows, int depth, std::string_view attributes) {
  return concat("method main(%x: f32[n,", depth, "]) {\n %l = Linear(%x, ", typeOf(form, rows, depth),
                " random(1), f32[", rows, "] random(2)) {", attributes, "}\n %y = Mul(%l, f32[] 3) return y: %y }");
}

TEST(PackedLinear, ComputesInFloatOrOnIntegersForAnyNumberOfRows) {
  const std::vector<int64_t> counts{1, 2, 4, 7, 0, 70};
  for (const Form& form : kForms) {
    for (const auto& [rows, depth] : {std::pair(3, 5), {77, 96}, {16, 301}}) {
      EXPECT_TRUE(
          matchesReference(linearOf(form, rows, depth, "min=-0.5"), {"Linear+Mul:packed-f32", 100, {1, 2, 7, 70}}));
      EXPECT_TRUE(matchesReference(linearOf(form, rows, depth, "dynamic_int8=true"),
                                   {"packed-dynamic-i8", form.storage == "i4" ? 38.0 : 75.0, counts, {"xnnpack"}}));
    }
  }
}

TEST(PackedLinear, SumsTheLargestProductsExactly) {
  // These inputs need no rounding, and every product has the greatest size that the types allow.
  for (const auto& [weights, real] :
       {std::pair("i4<0.5:-8>[33,4096] 7", 7.5), {"i4<0.5:7>[33,4096] -8", -7.5}, {"u8<0.5:255>[33,4096] 0", -127.5}}) {
    const auto session = sessionOf(
        concat("method main(%x: f32[n,4096]) { %y = Linear(%x, ", weights, ") {dynamic_int8=true} return y: %y }"),
        {.withoutKernels = {"xnnpack"}});
    for (const auto& [rows, x] : {std::pair(5, 127), {5, -127}, {1, -127}}) {
      const Tensor exact = tensor(concat("f32[", rows, ",33] ", static_cast<int64_t>(4096 * real * x)));
      EXPECT_TRUE(agree({exact}, run(*session, {{"x", tensor(concat("f32[", rows, ",4096] ", x))}}), 120)) << weights;
    }
  }
}

TEST(PackedLinear, PassesANanOnInItsOwnRow) {
  for (const Form& form : kForms) {
    const auto session = sessionOf(linearOf(form, 9, 64, "dynamic_int8=true"), {.withoutKernels = {"xnnpack"}});
    Floats x(size_t{5} * 64);
    x[64 + 40] = NAN;
    const Floats y = toFloats(run(*session, {{"x", Tensor::of({5, 64}, x)}})[0]);
    for (size_t i = 0; i < y.size(); ++i) EXPECT_EQ(std::isnan(y[i]), i / 9 == 1) << i;
  }
}

TEST(PackedLinear, KeepsItsWeightsPackedUnderFloat16) {
  EXPECT_TRUE(matchesReference(concat("method main(%x: f16[n,64]) { %y = Linear(%x, ", typeOf(kForms[0], 9, 64),
                                      " random(1)) as f16 return y: %y }"),
                               {"packed-f32+convert", 60}));
}

TEST(Embedding, IsInMemoryOnceWithTheLinearThatItIsTiedTo) {
  std::vector<std::string> tables{"f32[203,128]"};
  for (const Form& form : kForms) tables.push_back(typeOf(form, 203, 128));
  for (const std::string& table : tables) {
    SCOPED_TRACE(table.substr(0, 30));
    const Model model = parseModel(concat("method main(%ids: i64[n]) { %table = const ", table, R"( random(1)
      %x = Gather(%table, %ids)
      %y = Linear(%x, %table)
      return x: %x, y: %y })"));
    const Buffer file = writeNfm(model);
    Session session(file);
    const Feeds feeds{{"ids", tensor("i64[4] [0,202,-3,77]")}};
    const std::vector<Tensor> expected = interpret(model, feeds);
    const std::vector<Tensor> actual = run(session, feeds);
    EXPECT_TRUE(expected[0] == actual[0]);
    EXPECT_TRUE(agree(expected, actual, 100));
    EXPECT_LT(session.memory().weights, 1.15 * static_cast<double>(file.size()));
    EXPECT_TRUE(
        failsWith(ErrorCode::InvalidInput, "index 203", [&] { run(session, {{"ids", tensor("i64[1] 203")}}); }));
  }
}

}  // namespace
}  // namespace netfold::testing
