#include "ir/op_facts.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "base/encoding.h"
#include "ops/registry.h"

namespace netfold {
namespace {

bool has(const OpDef& def, uint32_t facts) { return (factsOf(def).flags & facts) != 0; }

float at(const OpDef& def, float x) {
  return toFloats(evaluate(Op(def, Attributes()), std::array{Tensor::scalar(x)})[0])[0];
}

TEST(OpFacts, EveryOperatorHasARow) {
  for (const OpDef* def : ops::all()) EXPECT_TRUE(hasFacts(*def)) << def->name << " needs a row in ir/op_facts.cc";
}

TEST(OpFacts, SayWhichOperatorsHaveAClampOrAnAxis) {
  for (const OpDef* def : ops::all()) {
    const Attributes attributes = Op(*def, Attributes()).allAttributes();
    const auto takes = [&](std::string_view name) {
      return std::any_of(attributes.begin(), attributes.end(), [&](const Attribute& one) { return one.name == name; });
    };
    EXPECT_EQ(takes("min"), has(*def, kFusesClamp) || def->name == "Clip") << def->name;
    if (factsOf(*def).axesIn == AxesIn::Attribute) EXPECT_TRUE(takes("axis")) << def->name;
    if (has(*def, kStaysInt8)) EXPECT_GT(factsOf(*def).int8Operands, 0) << def->name;
  }
}

TEST(OpFacts, OfActivationsAgreeWithTheirKernels) {
  for (const OpDef* def : ops::all()) {
    if (!has(*def, kActivation)) continue;
    SCOPED_TRACE(def->name);
    const ops::Clamp sensitive = factsOf(*def).sensitiveRange;
    for (int quarters = -80; quarters <= 80; ++quarters) {
      const float x = static_cast<float>(quarters) / 4;
      EXPECT_NEAR(at(*def, x), at(*def, sensitive(x)), 0.003) << x;
      if (has(*def, kNonNegative)) EXPECT_GE(at(*def, x), 0) << x;
      if (has(*def, kCommutesWithScaling)) EXPECT_EQ(at(*def, 2 * x), 2 * at(*def, x)) << x;
    }
  }
}

}  // namespace
}  // namespace netfold
