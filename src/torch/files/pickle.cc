#include "torch/files/pickle.h"

#include <algorithm>
#include <bit>
#include <unordered_map>
#include <utility>

#include "base/checked.h"
#include "base/encoding.h"

namespace netfold::torch {
namespace {

/// Those that PyTorch writes, of protocol 2.
enum Opcode : uint8_t {
  kMark = '(',
  kEmptyTuple = ')',
  kStop = '.',
  kFloat = 'G',
  kInt4 = 'J',
  kInt1 = 'K',
  kInt2 = 'M',
  kNone = 'N',
  kPersistentId = 'Q',
  kReduce = 'R',
  kUnicode = 'X',
  kEmptyList = ']',
  kAppend = 'a',
  kBuild = 'b',
  kGlobal = 'c',
  kAppends = 'e',
  kGet1 = 'h',
  kGet4 = 'j',
  kPut1 = 'q',
  kPut4 = 'r',
  kSetItem = 's',
  kTuple = 't',
  kSetItems = 'u',
  kEmptyDict = '}',
  kProtocol = 0x80,
  kNewObject,
  kTuple1 = 0x85,
  kTuple2,
  kTuple3,
  kTrue,
  kFalse,
  kLong,
};

constexpr std::pair<std::string_view, ScalarType> kStorages[] = {
    {"torch.ByteStorage", ScalarType::Byte},         {"torch.CharStorage", ScalarType::Char},
    {"torch.ShortStorage", ScalarType::Short},       {"torch.IntStorage", ScalarType::Int},
    {"torch.LongStorage", ScalarType::Long},         {"torch.HalfStorage", ScalarType::Half},
    {"torch.FloatStorage", ScalarType::Float},       {"torch.DoubleStorage", ScalarType::Double},
    {"torch.BoolStorage", ScalarType::Bool},         {"torch.QInt8Storage", ScalarType::QInt8},
    {"torch.QUInt8Storage", ScalarType::QUInt8},     {"torch.QInt32Storage", ScalarType::QInt32},
    {"torch.BFloat16Storage", ScalarType::BFloat16},
};

/// Each gives its first argument, with a type or a role that does not matter here.
constexpr std::string_view kWrappers[] = {
    "torch._utils._rebuild_parameter",
    "torch._utils._rebuild_parameter_with_state",
    "torch.device",
    "torch.jit._pickle.build_boollist",
    "torch.jit._pickle.build_doublelist",
    "torch.jit._pickle.build_intlist",
    "torch.jit._pickle.build_tensorlist",
    "torch.jit._pickle.restore_type_tag",
};

class Unpickler {
 public:
  Unpickler(Archive& archive, std::string_view name, Heap& heap, DenseTensors& tensors)
      : archive_(archive), name_(name), rest_(archive.text(concat(name, ".pkl"))), heap_(heap), tensors_(tensors) {}

  Datum run() {
    for (uint8_t opcode = 0; (opcode = unsignedOf(1)) != kStop; heap_.budget().spend()) step(opcode);
    return pop();
  }

 private:
  void step(uint8_t opcode) {
    switch (opcode) {
      case kProtocol: take(1); return;
      case kMark: return marks_.push_back(stack_.size());
      case kNone: return push({});
      case kTrue:
      case kFalse: return push(opcode == kTrue);
      case kInt1: return push(unsignedOf(1));
      case kInt2: return push(unsignedOf(2));
      case kInt4: return push(signedOf(4));
      case kLong: return push(signedOf(unsignedOf(1)));
      case kFloat: return push(std::bit_cast<double>(__builtin_bswap64(unsignedOf(8))));
      case kUnicode: return push(take(unsignedOf(4)));
      case kEmptyTuple:
      case kEmptyList:
      case kEmptyDict: return push(heap_.list());
      case kTuple1:
      case kTuple2:
      case kTuple3: return push(heap_.list(pop(opcode - kTuple1 + 1)));
      case kTuple: return push(heap_.list(popMarked()));
      case kAppend: return append(pop(1));
      case kAppends: return append(popMarked());
      case kSetItem: return setItems(pop(2));
      case kSetItems: return setItems(popMarked());
      case kPut1:
      case kPut4: memo_[unsignedOf(opcode == kPut1 ? 1 : 4)] = top(); return;
      case kGet1:
      case kGet4: return push(recall(unsignedOf(opcode == kGet1 ? 1 : 4)));
      case kGlobal: return push(global());
      // It stays the tuple that names a storage, until a tensor is made of it.
      case kPersistentId: return;
      case kReduce: return push(reduce(pop(2)));
      case kNewObject: return push(newObject(pop(2).front().global()));
      case kBuild: return build(pop());
      default: refuse("the pickle ", quote(name_), " has the opcode ", int{opcode}, ", which netfold does not read");
    }
  }

  [[noreturn]] void failDamaged() const { failInvalid("the pickle ", quote(name_), " is damaged or cut short"); }

  std::string_view take(uint64_t count) {
    if (count > rest_.size()) failDamaged();
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }

  uint64_t unsignedOf(uint64_t bytes) {
    if (bytes > 8) refuse("the pickle ", quote(name_), " has an integer of more than 64 bits");
    uint64_t number = 0;
    std::ranges::copy(take(bytes), reinterpret_cast<char*>(&number));
    return number;
  }

  int64_t signedOf(uint64_t bytes) {
    const uint64_t bits = unsignedOf(bytes);
    return bytes == 0 ? 0 : static_cast<int64_t>(bits << (64 - 8 * bytes)) >> (64 - 8 * bytes);
  }

  Global global() {
    const auto line = [&] {
      const std::string_view text = take(rest_.find('\n'));
      take(1);
      return text;
    };
    const std::string_view module = line();
    return {heap_.text(concat(module, '.', line()))};
  }

  void push(const Datum& datum) { stack_.push_back(datum); }

  const Datum& top() const {
    if (stack_.empty()) failDamaged();
    return stack_.back();
  }

  Datum pop() { return pop(1).front(); }

  Data pop(size_t count) {
    if (count > stack_.size()) failDamaged();
    Data items(stack_.end() - static_cast<ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }

  Data popMarked() {
    if (marks_.empty()) failDamaged();
    const size_t mark = marks_.back();
    marks_.pop_back();
    return pop(stack_.size() - mark);
  }

  Datum recall(uint64_t index) const {
    if (!memo_.contains(index)) failDamaged();
    return memo_.at(index);
  }

  void append(const Data& items) {
    List& list = top().list();
    if (!list.keys.empty()) failDamaged();
    list.items.insert(list.items.end(), items.begin(), items.end());
  }

  void setItems(const Data& pairs) {
    List& dictionary = top().list();
    if (pairs.size() % 2 != 0 || dictionary.keys.size() != dictionary.items.size()) failDamaged();
    for (size_t i = 0; i < pairs.size(); i += 2) {
      dictionary.keys.push_back(pairs[i]);
      dictionary.items.push_back(pairs[i + 1]);
    }
  }

  [[noreturn]] void refuseGlobal(std::string_view name) const {
    refuse("the pickle ", quote(name_), " asks for ", quote(name), ", and netfold runs no Python");
  }

  Datum newObject(std::string_view type) {
    if (!type.starts_with("__torch__.")) refuseGlobal(type);
    return heap_.object(type);
  }

  /// A state dictionary is also given one, with the versions of its modules.
  void build(const Datum& state) {
    if (!top().isList()) top().object().state = state;
  }

  Datum reduce(const Data& call) {
    const std::string_view function = call[0].global();
    const Datum& arguments = call[1];
    if (std::ranges::count(kWrappers, function) > 0) return arguments.item(0);
    if (function == "collections.OrderedDict" && arguments.items().empty()) return heap_.list();
    if (function == "torch._utils._rebuild_tensor_v2") return heap_.tensor(stored(arguments));
    if (function == "torch._utils._rebuild_qtensor") {
      StoredTensor tensor = stored(arguments);
      tensor.quantization = quantizationOf(arguments.item(4));
      return heap_.tensor(std::move(tensor));
    }
    // A member of an enumeration.
    if (function.starts_with("__torch__.")) {
      Object* member = heap_.object(function);
      member->attributes["value"] = arguments;
      return member;
    }
    refuseGlobal(function);
  }

  StoredTensor stored(const Datum& arguments) {
    const Datum& storage = arguments.item(0);
    const std::string_view type = storage.item(1).global();
    const auto* known = std::ranges::find(kStorages, type, &std::pair<std::string_view, ScalarType>::first);
    if (known == std::end(kStorages)) refuse("tensors in a ", quote(type), " are not supported");
    checkRank(std::max(arguments.item(2).items().size(), arguments.item(3).items().size()));
    return {archive_.bytes(concat(name_, '/', storage.item(2).text())), known->second, arguments.item(2).integers(),
            arguments.item(3).integers(), arguments.item(1).integer()};
  }

  Quantization quantizationOf(const Datum& scheme) {
    if (scheme.item(0).global() == "torch.per_tensor_affine") {
      return {{static_cast<float>(scheme.item(1).real())}, {checkedCast<int32_t>(scheme.item(2).integer())}};
    }
    if (scheme.item(0).global() != "torch.per_channel_affine") refuseGlobal(scheme.item(0).global());
    const auto dataOf = [&](size_t item) { return tensors_.of(*scheme.item(item).tensor().storage->stored); };
    Quantization quantization{.scales = toFloats(dataOf(1)), .axis = checkedCast<int32_t>(scheme.item(3).integer())};
    for (const int64_t zero : toInts(dataOf(2))) quantization.zeroPoints.push_back(checkedCast<int32_t>(zero));
    return quantization;
  }

  Archive& archive_;
  std::string_view name_;
  std::string_view rest_;
  Heap& heap_;
  DenseTensors& tensors_;
  Data stack_;
  std::vector<size_t> marks_;
  std::unordered_map<uint64_t, Datum> memo_;
};

}  // namespace

Datum readPickle(Archive& archive, std::string_view name, Heap& heap, DenseTensors& tensors) {
  return Unpickler(archive, name, heap, tensors).run();
}

}  // namespace netfold::torch
