#include "formats/numpy/npz.h"

#include <fcntl.h>
#include <unistd.h>
#include <zip.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <deque>
#include <filesystem>
#include <functional>
#include <memory>
#include <tuple>
#include <unordered_set>

#include "base/error.h"
#include "base/files/atomic_file.h"
#include "base/files/mapped_file.h"
#include "base/files/private_file.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "formats/numpy/npy.h"
#include "formats/numpy/npy_header.h"

namespace nnferry {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kMemberSuffix = ".npy";
constexpr std::string_view kFirstMemberMagic = "PK\3\4";
constexpr std::string_view kEmptyArchive = "PK\5\6\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"sv;
// 1 January 1980 in the archive's own notation: a fixed date gives the same bytes on any day, in any zone.
constexpr zip_uint16_t kMemberDate = 1 << 5 | 1;
// Smaller members are not worth a mapping.
constexpr zip_uint64_t kLeastMappedBytes = 1 << 18;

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

std::string name_of_array(const zip_stat_t& entry) {
  std::string_view name = entry.name;
  if (name.ends_with(kMemberSuffix)) name.remove_suffix(kMemberSuffix.size());
  return std::string(name);
}

class NpzReader {
 public:
  NpzReader(const Bytes& contents, int64_t max_unpacked_bytes)
      : contents_(contents), source_(source_over(contents.view)) {
    require(is_npz(contents.view), "this is not an .npz file; save the arrays with numpy.savez");
    archive_ = open_archive(source_, ZIP_RDONLY);
    members_ = list_members(archive_.get(), max_unpacked_bytes);
  }

  // Calls `visit` for each member, and names the member in its errors.
  void for_each(const std::function<void(const zip_stat_t&)>& visit) const {
    std::unordered_set<std::string> names;
    for (const zip_stat_t& entry : members_) {
      try {
        visit(entry);
      } catch (const Error& error) {
        throw Error(error.kind(), fmt::format("member {}: {}", quote(entry.name), error.what()));
      }
      require(names.insert(name_of_array(entry)).second, "the .npz file holds two arrays named {}",
              quote(name_of_array(entry)));
    }
  }

  // Allocates only for the bytes that really come out. Stops once it has `enough`.
  Bytes unpack(const zip_stat_t& entry, zip_uint64_t enough = UINT64_MAX) const {
    std::vector<char> bytes;
    stream(entry, enough,
           [&](std::string_view part) { bytes.insert(bytes.end(), part.begin(), part.end()); });
    return Bytes::adopt(std::move(bytes));
  }

  Bytes map(const zip_stat_t& entry) const {
    return entry.comp_method == ZIP_CM_STORE ? in_place(entry) : unpack_to_file(entry);
  }

 private:
  // The declared size is not trusted, and serves only as a limit. Returns the real one.
  size_t stream(const zip_stat_t& entry, zip_uint64_t enough,
                const std::function<void(std::string_view)>& consume) const {
    constexpr size_t kBytesBetweenReleases = 1 << 22;
    const Member member(zip_fopen_index(archive_.get(), entry.index, 0), zip_fclose);
    if (!member) fail("{}; save the arrays with numpy.savez", zip_strerror(archive_.get()));
    Chunk chunk;
    size_t size = 0;
    while (size < enough) {
      poll_interrupt();
      const zip_int64_t count = zip_fread(member.get(), chunk.data(), chunk.size());
      if (count == 0) break;
      if (count < 0) fail("it is damaged ({}); save or copy the file again", zip_file_strerror(member.get()));
      size += count;
      require(size <= entry.size, "it is longer than the {} bytes declared", entry.size);
      consume({chunk.data(), static_cast<size_t>(count)});
      if (size % kBytesBetweenReleases < chunk.size()) release_pages(contents_.view);
    }
    return size;
  }

  // libzip does not tell where a member lies. But once it has read one to verify the checksum, the source
  // stands at its end.
  Bytes in_place(const zip_stat_t& entry) const {
    const size_t size = stream(entry, UINT64_MAX, [](std::string_view /*part*/) {});
    const zip_int64_t end = zip_source_tell(source_.get());
    require(end >= static_cast<zip_int64_t>(size), "it is damaged; save or copy the file again");
    return contents_.sharing(contents_.view.substr(end - size, size));
  }

  Bytes unpack_to_file(const zip_stat_t& entry) const {
    const auto require_written = [](bool is_written) {
      require(
          is_written,
          "cannot unpack it into a temporary file: {}; set TMPDIR to a folder with room, or save the arrays "
          "with numpy.savez, which does not compress",
          std::strerror(errno));
    };
    std::error_code no_folder;
    const int descriptor = open(std::filesystem::temp_directory_path(no_folder).c_str(),
                                O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
    require_written(descriptor >= 0);
    const auto close = [](std::FILE* stream) { std::fclose(stream); };
    const std::unique_ptr<std::FILE, decltype(close)> file(fdopen(descriptor, "wb"), close);
    require_written(file != nullptr);
    const size_t size = stream(entry, UINT64_MAX, [&](std::string_view part) {
      require_written(std::fwrite(part.data(), 1, part.size(), file.get()) == part.size());
    });
    require_written(std::fflush(file.get()) == 0);
    Bytes mapped = map_open_file(descriptor, size);
    require_written(size == 0 || mapped.owner != nullptr);
    return mapped;
  }

  Bytes contents_;
  Source source_;
  Archive archive_{nullptr, zip_discard};
  std::vector<zip_stat_t> members_;
};

// What is stored without compression takes no room, however large it is.
int64_t mapping_limit(const Bytes& contents) {
  return std::max(unpack_limit(contents.view), std::ssize(contents.view));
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
  const NpzReader reader(contents, std::min(max_unpacked_bytes, unpack_limit(contents.view)));
  Feeds arrays;
  reader.for_each([&](const zip_stat_t& entry) {
    arrays.push_back({name_of_array(entry), read_npy(reader.unpack(entry))});
  });
  return arrays;
}

Feeds map_npz(const Bytes& contents) {
  const NpzReader reader(contents, mapping_limit(contents));
  Feeds arrays;
  reader.for_each([&](const zip_stat_t& entry) {
    const bool is_large = entry.size >= kLeastMappedBytes;
    arrays.push_back(
        {name_of_array(entry), is_large ? map_npy(reader.map(entry)) : read_npy(reader.unpack(entry))});
  });
  release_pages(contents.view);
  return arrays;
}

std::vector<ArrayShape> array_shapes(const Feeds& arrays) {
  std::vector<ArrayShape> shapes;
  for (const auto& [name, datum] : arrays)
    shapes.push_back({name, datum.kind() == Kind::kTensor ? datum.tensor().shape() : Ints()});
  return shapes;
}

std::vector<ArrayShape> read_npz_shapes(const Bytes& contents) {
  const NpzReader reader(contents, mapping_limit(contents));
  std::vector<ArrayShape> shapes;
  reader.for_each([&](const zip_stat_t& entry) {
    const Bytes start = reader.unpack(entry, sizeof(Chunk));
    std::string_view header = start.view;
    shapes.push_back({name_of_array(entry), read_npy_header(header).shape});
  });
  return shapes;
}

void write_npz(const std::string& path, const Feeds& arrays) {
  // libzip writes nothing at all for an archive without members.
  if (arrays.empty()) return write_file(path, kEmptyArchive);
  AtomicFile file(path);
  copy_to(file, archive_of(arrays));
  file.commit();
}

}  // namespace nnferry
