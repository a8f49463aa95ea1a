#include "torch/files/archive.h"

#include <unzip.h>

#include <algorithm>
#include <cstring>

#include "frontend/values.h"
#include "torch/values/limits.h"

namespace netfold::torch {
namespace {

using frontend::failInvalid;

/// An archive has one of these directly in its folder.
constexpr std::string_view kMarks[] = {"archive_format", "serialized_exported_program.json", "data.pkl"};

/// minizip, reading from memory.
class Zip {
 public:
  explicit Zip(std::span<const uint8_t> file) : file_(file) {
    zlib_filefunc64_def functions{
        .zopen64_file = [](voidpf self, const void*, int) { return self; },
        .zread_file = [](voidpf self, voidpf, void* to, uLong size) { return of(self).read(to, size); },
        .ztell64_file = [](voidpf self, voidpf) { return of(self).position_; },
        .zseek64_file = [](voidpf self, voidpf, ZPOS64_T offset, int from) { return of(self).seek(offset, from); },
        .zclose_file = [](voidpf, voidpf) { return 0; },
        .zerror_file = [](voidpf, voidpf) { return 0; },
        .opaque = this,
    };
    handle_ = unzOpen2_64("", &functions);
    if (handle_ == nullptr) failDamaged();
  }
  Zip(const Zip&) = delete;
  Zip& operator=(const Zip&) = delete;
  ~Zip() { unzClose(handle_); }

  unzFile handle() const { return handle_; }
  [[noreturn]] static void failDamaged() { failInvalid("the file's zip archive is damaged or cut short"); }
  static void check(int status) {
    if (status == Z_MEM_ERROR || status == UNZ_INTERNALERROR) throw std::bad_alloc();
    if (status != UNZ_OK) failDamaged();
  }

 private:
  static Zip& of(voidpf self) { return *static_cast<Zip*>(self); }

  uLong read(void* to, uLong size) {
    const auto count = static_cast<size_t>(std::min<uint64_t>(size, file_.size() - position_));
    std::copy_n(file_.data() + position_, count, static_cast<uint8_t*>(to));
    position_ += count;
    return count;
  }

  long seek(ZPOS64_T offset, int from) {
    offset += from == ZLIB_FILEFUNC_SEEK_SET ? 0 : from == ZLIB_FILEFUNC_SEEK_CUR ? position_ : file_.size();
    if (offset > file_.size()) return -1;
    position_ = offset;
    return 0;
  }

  std::span<const uint8_t> file_;
  ZPOS64_T position_ = 0;
  unzFile handle_;
};

/// With its slash. Of several, the shortest: an archive may hold others, unpacked.
std::string folderOf(const auto& entries) {
  std::optional<std::string> folder;
  for (const auto& [path, entry] : entries) {
    const size_t start = path.rfind('/') + 1;
    if (std::ranges::count(kMarks, path.substr(start)) > 0 && (!folder || start < folder->size())) {
      folder = path.substr(0, start);
    }
  }
  return folder.value_or("");
}

}  // namespace

Archive::Archive(Buffer file) : file_(std::move(file)) {
  const Zip zip(file_.bytes());
  std::vector<std::pair<std::string, Entry>> all;
  std::string name(UINT16_MAX, '\0');
  for (int status = unzGoToFirstFile(zip.handle()); status != UNZ_END_OF_LIST_OF_FILE;
       status = unzGoToNextFile(zip.handle())) {
    Zip::check(status);
    unz_file_info64 info{};
    unz64_file_pos place{};
    Zip::check(unzGetCurrentFileInfo64(zip.handle(), &info, name.data(), name.size(), nullptr, 0, nullptr, 0));
    Zip::check(unzGetFilePos64(zip.handle(), &place));
    all.emplace_back(name.substr(0, info.size_filename),
                     Entry{place.pos_in_zip_directory, place.num_of_file, info.uncompressed_size});
  }
  const std::string folder = folderOf(all);
  for (const auto& [path, found] : all) {
    if (path.starts_with(folder)) entries_.emplace(path.substr(folder.size()), found);
  }
}

std::vector<std::string_view> Archive::namesIn(std::string_view folder) const {
  std::vector<std::string_view> names;
  for (auto it = entries_.lower_bound(folder); it != entries_.end() && it->first.starts_with(folder); ++it) {
    names.emplace_back(it->first);
  }
  return names;
}

Archive::Entry& Archive::entry(std::string_view name) {
  const auto found = entries_.find(name);
  if (found == entries_.end()) failInvalid("the file's zip archive lacks ", quote(name));
  return found->second;
}

Buffer Archive::unpack(std::string_view name, const Entry& entry) {
  const Zip zip(file_.bytes());
  const unz64_file_pos place{entry.position, entry.number};
  int method = 0;
  Zip::check(unzGoToFilePos64(zip.handle(), &place));
  Zip::check(unzOpenCurrentFile2(zip.handle(), &method, nullptr, 0));
  // PyTorch checks no CRC of its stored entries, and may leave it out.
  if (method == 0) return file_.slice(unzGetCurrentFileZStreamPos64(zip.handle()), entry.size);
  if (entry.size > kMaxTensorBytes - unpackedBytes_) {
    fail(ErrorCode::LimitExceeded, "with ", quote(name), ", the file unpacks to more than the limit of 2 GB");
  }
  unpackedBytes_ += entry.size;
  Buffer bytes = Buffer::allocateUnwritten(entry.size);
  const int count = unzReadCurrentFile(zip.handle(), bytes.mutableData(), bytes.size());
  Zip::check(std::min(count, 0));
  if (static_cast<size_t>(count) != bytes.size()) Zip::failDamaged();
  Zip::check(unzCloseCurrentFile(zip.handle()));
  return bytes;
}

const Buffer& Archive::bytes(std::string_view name) {
  Entry& found = entry(name);
  if (!found.bytes) found.bytes = unpack(name, found);
  return *found.bytes;
}

Archive& Archive::nested(std::string_view name) {
  Entry& found = entry(name);
  if (!found.archive) found.archive = std::make_shared<Archive>(bytes(name));
  return *found.archive;
}

std::string_view Archive::text(std::string_view name) {
  if (Entry& found = entry(name); !found.isText) {
    if (found.size > kMaxTextBytes - textBytes_) {
      fail(ErrorCode::LimitExceeded, "the model's graph and code take more than ", kMaxTextBytes >> 20, " MiB");
    }
    textBytes_ += found.size;
    found.isText = true;
  }
  const Buffer& unpacked = bytes(name);
  return {reinterpret_cast<const char*>(unpacked.data()), unpacked.size()};
}

}  // namespace netfold::torch
