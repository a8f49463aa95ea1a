// Makes one allocation after another fail. This is an executable of its own, because it replaces the allocator.
#include <malloc.h>

#include <cstdlib>
#include <new>

#include "format/writer/writer.h"
#include "pipeline/export.h"
#include "pipeline/load.h"
#include "pipeline/optimize.h"
#include "quant/quantizing.h"

namespace {

/// How many more allocations succeed before one fails. Negative if none is to fail.
int64_t allocationsLeft = -1;
int64_t allocationsMade = 0;

bool mayAllocate() {
  ++allocationsMade;
  if (allocationsLeft < 0) return true;
  return allocationsLeft-- > 0;
}

}  // namespace

void* operator new(size_t size) {
  void* memory = mayAllocate() ? std::malloc(size) : nullptr;
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
void operator delete(void* memory) noexcept { std::free(memory); }

// NOLINTNEXTLINE(readability-identifier-naming): The C library names it.
extern "C" void* aligned_alloc(size_t alignment, size_t size) {
  return mayAllocate() ? memalign(alignment, size) : nullptr;
}

namespace netfold {
namespace {

/// NETFOLD_POINTS asks for more, for a longer search.
const int64_t kPoints = std::getenv("NETFOLD_POINTS") != nullptr ? std::stoll(std::getenv("NETFOLD_POINTS")) : 250;

/// A failed allocation must end as out-of-memory or be made up for: never a trap, another error, or another model.
void expectToSurvive(const std::function<Model()>& work) {
  const std::string expected = testing::canonical(work());
  const int64_t before = allocationsMade;
  work();
  const int64_t count = allocationsMade - before;
  int64_t failures = 0;
  for (int64_t point = 0; point < kPoints; ++point) {
    allocationsLeft = count * point / kPoints;
    try {
      const Model model = work();
      allocationsLeft = -1;
      EXPECT_EQ(testing::canonical(model), expected) << "at point " << point;
    } catch (const Error& error) {
      ++failures;
      EXPECT_EQ(error.code(), ErrorCode::OutOfMemory) << error.what();
    } catch (const std::bad_alloc&) {
      ++failures;
    }
  }
  allocationsLeft = -1;
  EXPECT_GT(failures, kPoints / 4);
  EXPECT_EQ(testing::canonical(work()), expected);
}

class AllocationFailure : public ::testing::Test {
 protected:
  const Model model_ = parseModel(quant::kResidualNetwork);
  const Buffer onnx_ = exportOnnx(model_, "");
};

TEST_F(AllocationFailure, InLoading) {
  expectToSurvive([&] { return loadModel(onnx_, {}); });
}

TEST_F(AllocationFailure, InOptimizingAndVerifying) {
  const Model loaded = loadModel(onnx_, {});
  expectToSurvive([&] { return optimize(loaded, {.verify = true}).model; });
}

TEST_F(AllocationFailure, InQuantizing) {
  const std::vector<Feeds> samples = quant::samplesFor(model_, 2);
  expectToSurvive([&] { return quant::quantize(model_, {}, samples).model; });
}

TEST_F(AllocationFailure, InSaving) {
  expectToSurvive([&] { return loadModel(writeNfm(model_), {}); });
  expectToSurvive([&] { return loadModel(exportOnnx(model_, ""), {}); });
}

}  // namespace
}  // namespace netfold
