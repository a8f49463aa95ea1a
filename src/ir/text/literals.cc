#include "ir/text/literals.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>

#include "base/encoding.h"
#include "base/float16.h"
#include "base/random.h"

namespace netfold {
namespace {

constexpr auto kShortNames = std::to_array<std::string_view>({"f32", "f16", "i8", "u8", "i32", "i64", "bool", "i4"});

std::optional<DType> seenDType(const Lexer& lexer) {
  for (size_t i = 0; i < kShortNames.size(); ++i) {
    if (lexer.sees(kShortNames[i])) return static_cast<DType>(i);
  }
  return std::nullopt;
}

bool seesFloat(const Lexer& lexer) {
  if (lexer.sees("inf") || lexer.sees("nan")) return true;
  return lexer.sees(TokenKind::Number) && lexer.peek().text.find_first_not_of("-0123456789") != std::string::npos;
}

int64_t parseIntegerOf(Lexer& lexer, DType dtype) {
  const Token start = lexer.peek();
  const int64_t value = parseInteger(lexer);
  if (value < rangeOf(dtype).min || value > rangeOf(dtype).max)
    lexer.failAt(start, concat(value, " does not fit ", dtype));
  return value;
}

int32_t parseInt32(Lexer& lexer) { return static_cast<int32_t>(parseIntegerOf(lexer, DType::Int32)); }

/// Gives the position to an error that knows none.
template <class Make>
auto located(const Lexer& lexer, const Token& start, Make make) {
  try {
    return make();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::InvalidModel) throw;
    lexer.failAt(start, error.what());
  }
}

Dim parseDim(Lexer& lexer) {
  if (lexer.accept("?")) return Dim::unknown();
  if (!lexer.sees(TokenKind::Number)) {
    const std::string name = parseName(lexer);
    return Dim::symbol(name, lexer.accept("'") ? static_cast<uint32_t>(parseInteger(lexer)) : 0);
  }
  const Token start = lexer.peek();
  const int64_t size = parseInteger(lexer);
  if (size < 0) lexer.failAt(start, "a size cannot be negative");
  return size;
}

/// Writes a tensor's elements as they are stored, whatever its quantization.
class ElementWriter {
 public:
  ElementWriter(Lexer& lexer, const Tensor& tensor) : lexer_(lexer), tensor_(tensor.view()) {}

  void readList() {
    const Token start = lexer_.peek();
    size_t count = 0;
    lexer_.list("[", "]", [&] {
      if (count == tensor_.count()) lexer_.failAt(start, concat("the type has only ", count, " elements"));
      store(count++, readNumber());
    });
    if (count != tensor_.count())
      lexer_.failAt(start, concat("the type has ", tensor_.count(), " elements, not ", count));
  }

  void readSplat() {
    const Number number = readNumber();
    for (size_t i = 0, count = tensor_.count(); i < count; ++i) store(i, number);
  }

  void readRandom() {
    lexer_.expect("(");
    Random random(static_cast<uint64_t>(parseInteger(lexer_)));
    const IntegerRange range = rangeOf(isFloat(tensor_.dtype()) ? DType::Bool : tensor_.dtype());
    Number low{-1, std::max<int64_t>(range.min, -127)};
    Number high{1, std::min<int64_t>(range.max, 255)};
    if (lexer_.accept(",")) {
      const Token start = lexer_.peek();
      low = readNumber();
      lexer_.expect(",");
      high = readNumber();
      if (low.integer > high.integer || low.integer < INT32_MIN || high.integer > INT32_MAX) {
        lexer_.failAt(start, "the bounds must be in order and fit int32");
      }
    }
    lexer_.expect(")");
    for (size_t i = 0, count = tensor_.count(); i < count; ++i) {
      store(i, isFloat(tensor_.dtype()) ? Number{.real = random.uniform(low.real, high.real)}
                                        : Number{.integer = random.integer(low.integer, high.integer)});
    }
  }

 private:
  struct Number {
    float real = 0;
    int64_t integer = 0;
  };

  Number readNumber() {
    if (isFloat(tensor_.dtype())) return {.real = parseFloat(lexer_)};
    return {.integer = parseIntegerOf(lexer_, tensor_.dtype())};
  }

  void store(size_t index, Number number) const {
    switch (tensor_.dtype()) {
      case DType::Float32: tensor_.data<float>()[index] = number.real; break;
      case DType::Float16: tensor_.data<uint16_t>()[index] = floatToFloat16(number.real); break;
      default: storeInteger(tensor_, index, number.integer);
    }
  }

  Lexer& lexer_;
  const TensorView& tensor_;
};

}  // namespace

std::string_view shortNameOf(DType dtype) { return kShortNames[static_cast<size_t>(dtype)]; }

bool seesType(const Lexer& lexer) { return seenDType(lexer).has_value(); }

int64_t parseInteger(Lexer& lexer) {
  if (lexer.accept("true")) return 1;
  if (lexer.accept("false")) return 0;
  if (!lexer.sees(TokenKind::Number) || seesFloat(lexer)) lexer.failExpecting("an integer");
  errno = 0;
  const int64_t value = std::strtoll(lexer.peek().text.c_str(), nullptr, 10);
  if (errno != 0) lexer.failExpecting("an integer of at most 64 bits");
  lexer.take();
  return value;
}

float parseFloat(Lexer& lexer) {
  if (!lexer.sees(TokenKind::Number) && !seesFloat(lexer)) lexer.failExpecting("a number");
  char* end = nullptr;
  const float value = std::strtof(lexer.peek().text.c_str(), &end);
  if (*end != '\0') lexer.failExpecting("a number");
  lexer.take();
  return value;
}

std::string parseName(Lexer& lexer) {
  return lexer.sees(TokenKind::Word) ? lexer.take().text : lexer.expect(TokenKind::String, "a name");
}

ElementType parseElementType(Lexer& lexer) {
  const std::optional<DType> storage = seenDType(lexer);
  if (!storage) lexer.failExpecting(concat("a type (", join(kShortNames), ')'));
  const Token start = lexer.take();
  if (!lexer.sees("<")) return *storage;

  Quantization quantization;
  lexer.list("<", ">", [&] {
    int32_t* setting = lexer.accept("axis")    ? &quantization.axis
                       : lexer.accept("block") ? &quantization.blockSize
                                               : nullptr;
    if (setting != nullptr) {
      lexer.expect("=");
      *setting = parseInt32(lexer);
      return;
    }
    quantization.scales.push_back(parseFloat(lexer));
    quantization.zeroPoints.push_back(lexer.accept(":") ? parseInt32(lexer) : 0);
  });
  return located(lexer, start, [&] { return ElementType(*storage, std::move(quantization)); });
}

TensorType parseTensorType(Lexer& lexer) {
  TensorType type{parseElementType(lexer), Dims{}};
  lexer.list("[", "]", [&] {
    if (!type.dims) lexer.failExpecting("nothing more after \"*\"");
    if (type.dims->empty() && lexer.accept("*")) return type.dims.reset();
    type.dims->push_back(parseDim(lexer));
    checkRank(type.dims->size());
  });
  return type;
}

Tensor parseTensor(Lexer& lexer) {
  const Token start = lexer.peek();
  const TensorType type = parseTensorType(lexer);
  const std::optional<Shape> shape = type.staticShape();
  if (!shape) lexer.failAt(start, "a constant needs a static shape");
  Tensor tensor = located(lexer, start, [&] { return Tensor(type.element, *shape); });
  ElementWriter writer(lexer, tensor);
  if (lexer.sees("[")) {
    writer.readList();
  } else if (lexer.accept("random")) {
    writer.readRandom();
  } else {
    writer.readSplat();
  }
  return tensor;
}

AttributeValue parseAttributeValue(Lexer& lexer) {
  if (seesFloat(lexer)) return parseFloat(lexer);
  if (lexer.sees(TokenKind::Number) || lexer.sees("true") || lexer.sees("false")) return parseInteger(lexer);
  if (!lexer.sees("[")) return parseName(lexer);

  Ints integers;
  Floats numbers;
  lexer.list("[", "]", [&] {
    if (seesFloat(lexer)) return numbers.push_back(parseFloat(lexer));
    numbers.push_back(static_cast<float>(integers.emplace_back(parseInteger(lexer))));
  });
  return integers.size() == numbers.size() ? AttributeValue(integers) : AttributeValue(numbers);
}

Attributes parseAttributes(Lexer& lexer) {
  Attributes attributes;
  lexer.list("{", "}", [&] {
    std::string name = lexer.expect(TokenKind::Word, "an attribute's name");
    lexer.expect("=");
    attributes.push_back({std::move(name), parseAttributeValue(lexer)});
  });
  return attributes;
}

}  // namespace netfold
