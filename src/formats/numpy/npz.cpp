#include "formats/numpy/npz.h"

#include <zip.h>

#include <algorithm>
#include <array>
#include <deque>
#include <memory>
#include <tuple>
#include <unordered_set>

#include "base/error.h"
#include "base/files/atomic_file.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "formats/numpy/npy.h"

namespace nnferry {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kMemberSuffix = ".npy";
constexpr std::string_view kFirstMemberMagic = "PK\3\4";
constexpr std::string_view kEmptyArchive = "PK\5\6\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"sv;
// 1 January 1980 in the archive's own notation: a fixed date gives the same bytes on any day, in any zone.
constexpr zip_uint16_t kMemberDate = 1 << 5 | 1;

using Source = std::unique_ptr<zip_source_t, decltype(&zip_source_free)>;
using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;
using Member = std::unique_ptr<zip_file_t, decltype(&zip_fclose)>;
using Chunk = std::array<char, 1 << 16>;

Source source_over(std::string_view bytes) {
  Source source(zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr), zip_source_free);
  if (!source) throw std::bad_alloc();
  return source;
}

Archive open_archive(const Source& source, int flags) {
  zip_error_t error;
  zip_error_init(&error);
  Archive archive(zip_open_from_source(source.get(), flags, &error), zip_discard);
  const std::string reason = zip_error_strerror(&error);
  zip_error_fini(&error);
  require(archive != nullptr, "the .npz file is damaged or cut short ({}); save or copy it again", reason);
  zip_source_keep(source.get());  // the archive has taken one reference
  return archive;
}

// Leaves out folders.
std::vector<zip_stat_t> list_members(zip_t* archive, int64_t max_unpacked_bytes) {
  std::vector<zip_stat_t> members;
  uint64_t bytes_left = max_unpacked_bytes;
  for (zip_int64_t index = 0; index < zip_get_num_entries(archive, 0); ++index) {
    zip_stat_t member;
    if (zip_stat_index(archive, index, 0, &member) != 0) fail("{}", zip_strerror(archive));
    require(member.size <= bytes_left, "the .npz file unpacks to more than the limit of {} bytes; {}",
            max_unpacked_bytes,
            max_unpacked_bytes < kMaxUnpackedBytes ? "save it with numpy.savez, which does not compress"
                                                   : "save fewer arrays in one file");
    bytes_left -= member.size;
    if (!std::string_view(member.name).ends_with('/')) members.push_back(member);
  }
  return members;
}

// Allocates only for the bytes that really come out. The declared size is not trusted, and serves only as a
// limit.
Bytes unpack(zip_t* archive, const zip_stat_t& entry) {
  const Member member(zip_fopen_index(archive, entry.index, 0), zip_fclose);
  if (!member) fail("{}; save the arrays with numpy.savez", zip_strerror(archive));
  std::vector<char> contents;
  Chunk chunk;
  while (const zip_int64_t count = zip_fread(member.get(), chunk.data(), chunk.size())) {
    poll_interrupt();
    if (count < 0) fail("it is damaged ({}); save or copy the file again", zip_file_strerror(member.get()));
    require(contents.size() + count <= entry.size, "it is longer than the {} bytes declared", entry.size);
    contents.insert(contents.end(), chunk.begin(), chunk.begin() + count);
  }
  return Bytes::adopt(std::move(contents));
}

NamedDatum read_array_member(zip_t* archive, const zip_stat_t& entry) {
  std::string_view name = entry.name;
  if (name.ends_with(kMemberSuffix)) name.remove_suffix(kMemberSuffix.size());
  try {
    return {std::string(name), read_npy(unpack(archive, entry))};
  } catch (const Error& error) {
    throw Error(error.kind(), fmt::format("member {}: {}", quote(entry.name), error.what()));
  }
}

// `contents` must live until the archive is closed.
void add_member(zip_t* archive, const std::string& array_name, std::string_view contents) {
  const std::string name = array_name + std::string(kMemberSuffix);
  if (name.size() > UINT16_MAX || name.find('\0') != std::string::npos) {
    unsupported("an .npz member cannot be named {}; write a test-data folder", quote(name.substr(0, 40)));
  }
  const Source source = source_over(contents);
  const zip_int64_t index = zip_file_add(archive, name.c_str(), source.get(), ZIP_FL_ENC_UTF_8);
  if (index >= 0) zip_source_keep(source.get());
  if (index < 0 || zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) != 0 ||
      zip_file_set_dostime(archive, index, 0, kMemberDate, 0) != 0) {
    unsupported("cannot put {} into an .npz ({}); write a test-data folder", quote(array_name),
                zip_strerror(archive));
  }
}

Source archive_of(const Feeds& arrays) {
  Source packed = source_over({});
  std::deque<std::string> members;
  Archive archive = open_archive(packed, ZIP_TRUNCATE);
  for (const NamedDatum& array : arrays) {
    if (array.datum.kind() != Kind::kTensor) {
      unsupported("an .npz holds only tensors, but {} is {}; write a test-data folder", quote(array.name),
                  array.datum.type_text());
    }
    add_member(archive.get(), array.name, members.emplace_back(to_npy(array.datum.tensor())));
  }
  if (zip_close(archive.get()) != 0) fail("cannot make the .npz file: {}", zip_strerror(archive.get()));
  std::ignore = archive.release();  // closing has freed it
  return packed;
}

void copy_to(AtomicFile& file, const Source& source) {
  require(zip_source_open(source.get()) == 0, "cannot read back the .npz file");
  Chunk chunk;
  while (const zip_int64_t count = zip_source_read(source.get(), chunk.data(), chunk.size())) {
    require(count > 0, "cannot read back the .npz file");
    file.write({chunk.data(), static_cast<size_t>(count)});
  }
}

}  // namespace

bool is_npz(std::string_view contents) {
  return contents.starts_with(kFirstMemberMagic) || contents == kEmptyArchive;
}

Feeds read_npz(const Bytes& contents, int64_t max_unpacked_bytes) {
  require(is_npz(contents.view), "this is not an .npz file; save the arrays with numpy.savez");
  const Archive archive = open_archive(source_over(contents.view), ZIP_RDONLY);
  const int64_t limit = std::min(max_unpacked_bytes, unpack_limit(contents.view));
  Feeds arrays;
  std::unordered_set<std::string> names;
  for (const zip_stat_t& entry : list_members(archive.get(), limit)) {
    const std::string& name = arrays.emplace_back(read_array_member(archive.get(), entry)).name;
    require(names.insert(name).second, "the .npz file holds two arrays named {}", quote(name));
  }
  return arrays;
}

void write_npz(const std::string& path, const Feeds& arrays) {
  // libzip writes nothing at all for an archive without members.
  if (arrays.empty()) return write_file(path, kEmptyArchive);
  AtomicFile file(path);
  copy_to(file, archive_of(arrays));
  file.commit();
}

}  // namespace nnferry
