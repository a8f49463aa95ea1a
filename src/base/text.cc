#include "base/text.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

namespace netfold {
namespace {

/// The length of the printable UTF-8 character that starts `text`, or 0.
size_t printableLength(std::string_view text) {
  const auto byte = [&](size_t i) { return i < text.size() ? static_cast<uint8_t>(text[i]) : 0; };
  const int lead = byte(0);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  if (lead < 0xc2 || lead > 0xf4) return 0;
  const size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  // The second byte's range rules out C1 controls, overlong forms, surrogates and code points past Unicode.
  const int lowest = lead == 0xc2 || lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
  const int highest = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
  if (byte(1) < lowest || byte(1) > highest) return 0;
  for (size_t i = 2; i < length; ++i) {
    if ((byte(i) & 0xc0) != 0x80) return 0;
  }
  return length;
}

double timesPowerOfTen(double value, int exponent) {
  double power = 1;
  for (int i = std::abs(exponent); i > 0; --i) power *= 10;
  return exponent < 0 ? value / power : value * power;
}

/// A positive number in scientific notation.
struct Decimal {
  std::string digits;
  int exponent;
};

/// Tries six digits, and then more. printf and strtof could do this, but would add 10 kB to the runtime's download.
Decimal shortDecimalOf(float number) {
  constexpr int kEnoughDigits = 9;
  // More than the error of the arithmetic here, so that a spelling near the middle of two floats is not trusted.
  constexpr double kMargin = 1e-14;
  int exponent = 0;
  while (timesPowerOfTen(number, -exponent) >= 10) ++exponent;
  while (timesPowerOfTen(number, -exponent) < 1) --exponent;
  for (int count = 6;; ++count) {
    const int shift = count - 1 - exponent;
    const double whole = std::nearbyint(timesPowerOfTen(number, shift));
    const auto readsBack = [&](double error) {
      return static_cast<float>(timesPowerOfTen(whole * (1 + error), -shift)) == number;
    };
    if (count < kEnoughDigits && !(readsBack(kMargin) && readsBack(-kMargin))) continue;
    const std::string digits = std::to_string(static_cast<long long>(whole));
    // Rounding up may have carried into one more digit.
    return {digits, static_cast<int>(digits.size()) - 1 - shift};
  }
}

/// As printf's %g does.
std::string spell(Decimal decimal) {
  auto& [digits, exponent] = decimal;
  const bool isScientific = exponent < -4 || exponent >= std::ssize(digits);
  if (!isScientific && exponent < 0) digits.insert(0, static_cast<size_t>(-exponent), '0');
  const size_t point = isScientific ? 1 : static_cast<size_t>(std::max(exponent, 0)) + 1;
  digits.resize(std::max(digits.find_last_not_of('0') + 1, point));
  if (digits.size() > point) digits.insert(point, 1, '.');
  if (!isScientific) return digits;
  return concat(digits, exponent < 0 ? "e-" : "e+", std::abs(exponent) / 10, std::abs(exponent) % 10);
}

}  // namespace

void appendText(std::string& out, std::string_view text) { out += text; }

void appendText(std::string& out, long long number) { out += std::to_string(number); }

void appendText(std::string& out, float number) {
  if (std::isnan(number)) {
    out += "nan";
    return;
  }
  if (std::signbit(number)) out += '-';
  out += number == 0 ? "0" : std::isinf(number) ? "inf" : spell(shortDecimalOf(std::abs(number)));
}

std::string quote(std::string_view text) {
  constexpr std::string_view kHexDigits = "0123456789abcdef";
  std::string out = "\"";
  while (!text.empty()) {
    const size_t length = printableLength(text);
    if (length == 0) {
      const auto byte = static_cast<uint8_t>(text[0]);
      out += concat("\\x", kHexDigits[byte >> 4], kHexDigits[byte & 15]);
      text.remove_prefix(1);
      continue;
    }
    if (text[0] == '"' || text[0] == '\\') out += '\\';
    out += text.substr(0, length);
    text.remove_prefix(length);
  }
  return out + '"';
}

}  // namespace netfold
