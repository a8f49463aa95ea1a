#include "base/text.h"

#include <gtest/gtest.h>

#include <array>
#include <bit>
#include <cmath>
#include <cstdio>
#include <cstdlib>

namespace netfold {

TEST(Text, FloatsKeepOnlyTheDigitsThatTheyNeed) {
  EXPECT_EQ(concat(0.1F, ' ', 6.0F, ' ', 1e-5F, ' ', 16777216.0F, ' ', 1.0000001F), "0.1 6 1e-05 16777216 1.0000001");
}

TEST(Text, FloatsAreSpelledAsByPrintfAndReadBack) {
  EXPECT_EQ(concat(-0.0F, ' ', -INFINITY, ' ', NAN, ' ', 1e6F, ' ', 1e5F, ' ', 1e-4F, ' ', 1e11F, ' ', 3.4028235e38F),
            "-0 -inf nan 1e+06 100000 0.0001 1e+11 3.4028235e+38");
  constexpr uint32_t kInfinityBits = 0x7f800000;
  for (uint32_t bits = 1; bits < kInfinityBits; bits += 100'003) {
    const auto number = std::bit_cast<float>(bits);
    const std::string text = concat(number);
    ASSERT_EQ(std::strtof(text.c_str(), nullptr), number) << text;
    bool isPrinted = false;
    for (int precision = 6; precision <= 9; ++precision) {
      std::array<char, 32> printed{};
      std::snprintf(printed.data(), printed.size(), "%.*g", precision, static_cast<double>(number));
      isPrinted |= text == printed.data();
    }
    ASSERT_TRUE(isPrinted) << text;
  }
}

TEST(Text, QuoteEscapesWhatATerminalWouldObey) {
  EXPECT_EQ(quote("a\"b\\"), R"("a\"b\\")");
  EXPECT_EQ(quote("\x1b[2J\n"), R"("\x1b[2J\x0a")");
  EXPECT_EQ(quote("\xc2\x9b"), R"("\xc2\x9b")");
}

TEST(Text, QuoteKeepsValidUtf8AndEscapesTheRest) {
  EXPECT_EQ(quote("層é😀"), "\"層é😀\"");
  EXPECT_EQ(quote("\xff\xe5\xb1"), R"("\xff\xe5\xb1")");
  EXPECT_EQ(quote("\xed\xa0\x80"), R"("\xed\xa0\x80")");
}

}  // namespace netfold
