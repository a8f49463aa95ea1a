// Each of XNNPACK's operators on tiny and degenerate shapes, in fenced memory, against the reference kernels.
#include <cstring>
#include <numeric>

#include "base/encoding.h"
#include "base/random.h"
#include "runtime/fences.h"
#include "runtime/graph_builder.h"
#include "runtime/harness.h"
#include "runtime/kernel_table.h"

namespace netfold::testing {
namespace {

using ::testing::AssertionFailure;
using ::testing::AssertionResult;

/// The step for one node, whose first operand is `%x` and whose others are constants. It runs outside any session.
class LoneStep {
 public:
  LoneStep(const std::string& input, const std::string& node)
      : text_(concat("method main(%x: ", input, ") { %y = ", node, " return %y }")),
        model_(parseModel(text_)),
        node_(*model_.method().graph->firstNode()) {
    engine_.withoutKernels = {"winograd", "depthwise", "gemm", "packed", "copy"};
    for (const Value* operand : node_.operands()) infos_.push_back(&operand->info());
    graph_ = runtime::buildGraph(NfmFile(model_).contents().methods[0].graph, engine_);
    graph_.groups.at(0).step = runtime::makeStep(graph_.groups[0], engine_);
    step_ = graph_.groups[0].step.get();
  }

  bool isOnXnnpack() const { return step_->label.name.starts_with("xnnpack"); }

  /// Empty if the operator refuses the shape, or gives no elements for it.
  std::optional<Shape> resultShape(const Shape& shape) const {
    const ValueInfo input{{inputType(), dimsOf(shape)}};
    std::vector<const ValueInfo*> infos = infos_;
    infos[0] = &input;
    try {
      const Shape result = *inferResults(node_.op(), infos, node_.encoding())[0].type.staticShape();
      return result.count() > 0 ? std::optional(result) : std::nullopt;
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  size_t reshape(const Shape& shape) {
    operands_ = {{inputType(), shape}};
    for (size_t i = 1; i < infos_.size(); ++i) operands_.push_back(infos_[i]->constant->view());
    result_ = {node_.result()->type().element, *resultShape(shape)};
    return step_->reshape(operands_, std::span(&result_, 1)).value();
  }

  AssertionResult matchesOn(const Tensor& x, float tolerance = 1e-5F) {
    FencedBytes workspace(reshape(x.shape()));
    FencedBytes input(x.buffer().size());
    FencedBytes output(result_.byteSize());
    std::memcpy(input.data(), x.buffer().data(), input.size());
    operands_[0].bytes = input.data();
    result_.bytes = output.data();
    step_->run(operands_, std::span(&result_, 1), workspace.data());

    const bool keptInput = input.isIntact() && std::memcmp(input.data(), x.buffer().data(), input.size()) == 0;
    AssertionResult verdict = keptInput && output.isIntact() && workspace.isIntact() && xnnpackKeptInBounds()
                                  ? isClose(interpret(model_, {{"x", x}})[0], Tensor::borrow(result_), tolerance)
                                  : AssertionFailure() << "a write was out of bounds";
    if (!verdict) verdict << " on " << step_->label.name << " for [" << join(x.shape()) << "] in " << text_;
    return verdict;
  }

  Tensor randomInput(const Shape& shape, Random& random) const {
    Floats values(shape.count());
    for (float& value : values) value = random.uniform(-2.6F, 2.6F);
    return fromFloats(inputType(), shape, values);
  }

 private:
  const ElementType& inputType() const { return infos_[0]->type.element; }

  /// Element by element, since a few that cancel out would spoil any ratio. Where there is any tolerance, a quantized
  /// one may be a step off.
  static AssertionResult isClose(const Tensor& expected, const Tensor& actual, float tolerance) {
    const Quantization* quantization = expected.type().quantization();
    const float step = quantization != nullptr && tolerance > 0 ? 1.01F * quantization->scales[0] : 0;
    const Floats wanted = toFloats(expected);
    const Floats found = toFloats(actual);
    for (size_t i = 0; i < wanted.size(); ++i) {
      const float allowed = std::max(step, tolerance * (1 + std::abs(wanted[i])));
      if (wanted[i] != found[i] && !(std::abs(wanted[i] - found[i]) <= allowed)) {
        return AssertionFailure() << "element " << i << " is " << found[i] << ", not " << wanted[i];
      }
    }
    return ::testing::AssertionSuccess();
  }

  std::string text_;
  Model model_;
  const Node& node_;
  runtime::Engine engine_;
  std::vector<const ValueInfo*> infos_;
  runtime::Graph graph_;
  runtime::Step* step_;
  std::vector<TensorView> operands_;
  TensorView result_;
};

const std::string kInt8 = "i8<0.02:-7>";
const std::string kUint8 = "u8<0.02:121>";
/// In a list of sizes, one that changes from run to run.
constexpr int64_t kAny = -1;

class XnnpackSweep : public ::testing::Test {
 protected:
  static constexpr int kTrials = 100;

  int64_t pick(int64_t low, int64_t high) { return random_.integer(low, high); }
  template <class T>
  T oneOf(std::initializer_list<T> choices) {
    return choices.begin()[pick(0, std::ssize(choices) - 1)];
  }
  Ints picks(size_t count, int64_t low, int64_t high) {
    Ints list(count);
    for (int64_t& each : list) each = pick(low, high);
    return list;
  }
  /// Around the widths of the kernels' tiles.
  int64_t channels() { return oneOf({1, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17}); }

  std::string anyType() { return oneOf<std::string>({"f32", kInt8, kUint8}); }
  /// What follows a node whose result has that type.
  static std::string keeping(const std::string& type) { return type == "f32" ? "" : " as " + type; }

  static Ints imageOf(size_t rank, int64_t channels) {
    Ints sizes(rank + 1, kAny);
    sizes.push_back(channels);
    return sizes;
  }

  std::string window(const Ints& kernel, bool mayBeSame, int64_t padsPastKernel) {
    const size_t rank = kernel.size();
    const std::string steps = concat("strides=[", join(picks(rank, 1, oneOf({1, 2, 5}))), "], dilations=[",
                                     join(picks(rank, 1, oneOf({1, 1, 3}))), "], ");
    if (mayBeSame && pick(0, 2) == 0) return concat(steps, "padding=", oneOf({"same_upper", "same_lower"}));
    Ints pads(2 * rank);
    const bool isPadded = pick(0, 3) > 0;
    for (size_t i = 0; isPadded && i < pads.size(); ++i) pads[i] = pick(0, kernel[i % rank] - 1 + padsPastKernel);
    return concat(steps, "pads=[", join(pads), "]");
  }

  /// Float, or int8 with a bias of whole steps.
  std::string filter(std::string_view op, bool isInt8, int64_t outputs, const Ints& sizes, std::string attributes) {
    attributes +=
        concat(attributes.empty() ? "" : ", ", oneOf({"max=100", "min=0", "min=-0.4, max=2", "min=1, max=1"}));
    const std::string weights = concat("[", outputs, ",", join(sizes), "] random(", pick(1, 99), ")");
    if (!isInt8) return concat(op, "(%x, f32", weights, ", f32[", outputs, "] random(2)) {", attributes, "}");
    // The last two scales are beyond what XNNPACK takes.
    const char* scale = oneOf({"0.0713", "0.0713", "0.0713", "0.011", "0.6", "0.0001", "1e-8", "1e9"});
    return concat(op, "(%x, i8<0.002>", weights, ", i32<4e-5>[", outputs, "] [", join(picks(outputs, -9000, 9000)),
                  "]) {", attributes, "} as i8<", scale, ":", oneOf({3, -128, 127}), ">");
  }

  /// One step takes several shapes in turn. Another is made for the last of them alone.
  void check(const std::string& type, const Ints& sizes, const std::string& node, float tolerance = 1e-5F) {
    std::vector<std::string> dims;
    for (const int64_t size : sizes) dims.push_back(size == kAny ? concat("n", dims.size()) : concat(size));
    LoneStep step(concat(type, "[", join(dims), "]"), node);
    std::optional<Tensor> x;
    for (int run = 0; run < 5; ++run) {
      Shape shape;
      for (const int64_t size : sizes) {
        shape.append(size != kAny ? size : pick(0, 30) == 0 ? 0 : pick(1, shape.rank() == 0 ? 3 : oneOf({2, 4, 9})));
      }
      if (shape.count() > 4000 || !step.resultShape(shape)) continue;
      x = step.randomInput(shape, random_);
      ASSERT_TRUE(step.matchesOn(*x, tolerance));
      runsOnXnnpack_ += step.isOnXnnpack() ? 1 : 0;
    }
    if (x) ASSERT_TRUE(LoneStep(concat(type, "[", join(x->shape()), "]"), node).matchesOn(*x, tolerance));
  }

  void sweep(const std::function<void()>& trial) {
    for (int i = 0; i < kTrials && !HasFailure(); ++i) trial();
    EXPECT_GT(runsOnXnnpack_, kTrials);
  }

  void sweepPool(std::string_view op, const std::string& type) {
    sweep([&] {
      const Ints kernel = picks(pick(1, 2), 1, oneOf({3, 7}));
      check(type, imageOf(kernel.size(), channels()),
            concat(op, "(%x) {kernel=[", join(kernel), "], ceil_mode=", pick(0, 1), ", count_pads=", pick(0, 5) / 5,
                   ", ", window(kernel, true, 0), "}", keeping(type)),
            op == "MaxPool" ? 0 : 1e-5F);
    });
  }

 private:
  /// `--gtest_shuffle --gtest_repeat=N` tries other seeds.
  Random random_{GTEST_FLAG_GET(shuffle) ? static_cast<uint64_t>(::testing::UnitTest::GetInstance()->random_seed())
                                         : 1};
  int runsOnXnnpack_ = 0;
};

TEST_F(XnnpackSweep, Conv) {
  sweep([&] {
    const bool isInt8 = pick(0, 1) == 0;
    const bool isDepthwise = pick(0, 2) == 0;
    const int64_t groups = isDepthwise ? channels() : oneOf({1, 1, 2, 3});
    const int64_t inputs = isDepthwise ? 1 : channels();
    Ints sizes = picks(pick(1, 2), 1, oneOf({1, 3, 6}));
    const size_t rank = sizes.size();
    const std::string attributes = concat("groups=", groups, ", ", window(sizes, true, 2));
    sizes.push_back(inputs);
    check(isInt8 ? kInt8 : "f32", imageOf(rank, groups * inputs),
          filter("Conv", isInt8, groups * (isDepthwise ? 1 : channels()), sizes, attributes), 1e-4F);
  });
}

TEST_F(XnnpackSweep, ConvTranspose) {
  sweep([&] {
    const bool isInt8 = pick(0, 1) == 0;
    const int64_t groups = oneOf({1, 1, 2});
    const int64_t inputs = channels();
    Ints sizes = picks(pick(1, 2), oneOf({1, 3}), oneOf({3, 6}));
    const size_t rank = sizes.size();
    const std::string attributes = concat("groups=", groups, ", output_padding=[",
                                          join(picks(rank, 0, oneOf({0, 0, 1}))), "], ", window(sizes, false, 1));
    sizes.push_back(inputs);
    check(isInt8 ? kInt8 : "f32", imageOf(rank, groups * inputs),
          filter("ConvTranspose", isInt8, groups * channels(), sizes, attributes), 1e-4F);
  });
}

TEST_F(XnnpackSweep, Linear) {
  sweep([&] {
    const int64_t inputs = channels();
    const Ints sizes = imageOf(pick(0, 1), inputs);
    const bool isInt8 = pick(0, 1) == 0;
    check(isInt8 ? kInt8 : "f32", sizes, filter("Linear", isInt8, channels(), {inputs}, ""));
  });
}

TEST_F(XnnpackSweep, MaxPool) { sweepPool("MaxPool", "f32"); }
TEST_F(XnnpackSweep, MaxPoolOfInt8) { sweepPool("MaxPool", kInt8); }
TEST_F(XnnpackSweep, MaxPoolOfUint8) { sweepPool("MaxPool", kUint8); }
TEST_F(XnnpackSweep, AveragePool) { sweepPool("AveragePool", "f32"); }
TEST_F(XnnpackSweep, AveragePoolOfInt8) { sweepPool("AveragePool", kInt8); }

TEST_F(XnnpackSweep, Resize) {
  sweep([&] {
    const std::string type = anyType();
    const int64_t depth = channels();
    const auto scale = [&] { return oneOf({"1", "2", "3", "0.5", "1.5"}); };
    const std::string target = pick(0, 1) == 0 ? concat("f32[4] [1,", scale(), ",", scale(), ",1]")
                                               : concat("i64[4] [2,", join(picks(2, 1, 9)), ",", depth, "]");
    const char* coordinates =
        oneOf({"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"});
    check(type, {2, kAny, kAny, depth},
          concat("Resize(%x, ", target, ") {mode=linear, coordinates=", coordinates, "}", keeping(type)));
  });
}

TEST_F(XnnpackSweep, Transpose) {
  sweep([&] {
    const std::string type = anyType();
    Ints perm(pick(1, 7));
    std::iota(perm.begin(), perm.end(), 0);
    for (size_t i = 1; i < perm.size(); ++i) std::swap(perm[i], perm[pick(0, static_cast<int64_t>(i))]);
    Ints sizes(perm.size());
    for (int64_t& size : sizes) size = oneOf<int64_t>({kAny, kAny, 1, 2, 3, channels()});
    check(type, sizes, concat("Transpose(%x) {perm=[", join(perm), "]}", keeping(type)), 0);
  });
}

TEST_F(XnnpackSweep, DepthAndSpace) {
  sweep([&] {
    const std::string type = anyType();
    const int64_t block = pick(1, 3);
    const std::string rest = concat("(%x) {block_size=", block, ", channels_outer=", pick(0, 1), "}", keeping(type));
    check(type, imageOf(2, block * block * pick(1, 5)), "DepthToSpace" + rest, 0);
    check(type, {kAny, block * pick(1, 3), block * pick(1, 3), channels()}, "SpaceToDepth" + rest, 0);
  });
}

TEST_F(XnnpackSweep, Pad) {
  sweep([&] {
    const std::string type = anyType();
    Ints sizes(pick(1, 7));
    for (int64_t& size : sizes) size = oneOf<int64_t>({kAny, 1, 1, 2});
    if (pick(0, 1) == 0) sizes.back() = channels();
    Ints pads(2 * sizes.size());
    for (int64_t& pad : pads) pad = oneOf({0, 0, 0, 1});
    pads.back() = oneOf<int64_t>({0, channels()});
    check(type, sizes, concat("Pad(%x, i64[", pads.size(), "] [", join(pads), "], f32[] 1.5)", keeping(type)), 0);
  });
}

class XnnpackLimits : public ::testing::Test {
 protected:
  AssertionResult matches(LoneStep& step, const Shape& shape) {
    return step.matchesOn(step.randomInput(shape, random_), 1e-4F);
  }

 private:
  Random random_{1};
};

TEST_F(XnnpackLimits, AResultNarrowerThanTheStrideGoesElsewhere) {
  LoneStep step("f32[1,h,w,2]", "ConvTranspose(%x, f32[2,4,4,2] random(1)) {strides=[4,4], pads=[1,1,2,2]}");
  for (const Shape& shape : {Shape{1, 1, 1, 2}, {1, 2, 2, 2}, {1, 1, 2, 2}, {1, 2, 1, 2}}) {
    EXPECT_TRUE(matches(step, shape));
    EXPECT_EQ(step.isOnXnnpack(), shape[1] > 1 && shape[2] > 1);
  }
}

TEST_F(XnnpackLimits, AnAverageWhoseRowsReachBothPadsGoesElsewhere) {
  LoneStep step("f32[1,h,3,2]", "AveragePool(%x) {kernel=[5,2], pads=[1,0,4,0]}");
  for (int64_t height = 1; height <= 5; ++height) {
    EXPECT_TRUE(matches(step, {1, height, 3, 2}));
    EXPECT_EQ(step.isOnXnnpack(), height >= 4);
  }
}

TEST_F(XnnpackLimits, ATableOfFourGigabytesGoesElsewhere) {
  // FCN's last layer, where the table's size wraps around to zero.
  const std::string node = "ConvTranspose(%x, f32[1,64,64,1] random(1)) {strides=[32,32], pads=[16,16,16,16]}";
  for (const char* input : {"f32[1,h,w,1]", "f32[1,16,16,1]"}) {
    LoneStep step(input, node);
    EXPECT_TRUE(matches(step, {1, 16, 16, 1}));
    EXPECT_FALSE(step.isOnXnnpack());
  }
  for (const char* other :
       {"Conv(%x, f32[1,32,32,1] random(1)) {padding=same_upper}", "MaxPool(%x) {kernel=[32,32], padding=same_upper}",
        "Resize(%x, f32[4] [1,16,16,1]) {mode=linear}"}) {
    LoneStep step("f32[1,h,w,1]", other);
    step.reshape({1, 1024, 1024, 1});
    EXPECT_FALSE(step.isOnXnnpack()) << other;
  }
}

TEST_F(XnnpackLimits, APackedStepSaysThatItsTableDoesNotFit) {
  LoneStep step("f32[1,h,w,1]", "Conv(%x, f32[1,8,8,1] random(1)) {padding=same_upper}");
  EXPECT_TRUE(failsWith(ErrorCode::OutOfMemory, "smaller input", [&] { step.reshape({1, 4096, 4096, 1}); }));
  EXPECT_TRUE(matches(step, {1, 3, 3, 1}));
}

TEST_F(XnnpackLimits, AStepWorksAgainAfterMemoryRanOut) {
  for (const char* node : {"ConvTranspose(%x, f32[2,3,3,2] random(1)) {strides=[2,2]}",
                           "Conv(%x, f32[2,3,3,2] random(1))", "MaxPool(%x) {kernel=[3,3]}"}) {
    LoneStep step("f32[1,h,w,2]", node);
    EXPECT_TRUE(matches(step, {1, 3, 3, 2}));
    failXnnpacksNextAllocation();
    EXPECT_TRUE(failsWith(ErrorCode::OutOfMemory, "out of memory", [&] { step.reshape({1, 5, 4, 2}); }));
    EXPECT_TRUE(matches(step, {1, 3, 3, 2}));
  }
}

TEST_F(XnnpackLimits, DepthwiseProductsOfTheLowestBytesDoNotOverflow) {
  LoneStep step("i8<1>[1,2,1]", "Conv(%x, i8<1>[1,2,1] [-128,-128]) as i8<512>");
  EXPECT_TRUE(step.matchesOn(tensor("i8<1>[1,2,1] [-128,-128]")));
}

}  // namespace
}  // namespace netfold::testing
