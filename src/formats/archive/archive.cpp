#include "formats/archive/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <filesystem>
#include <functional>
#include <memory>
#include <new>

#include "base/error.h"
#include "base/interrupt.h"
#include "base/text.h"

namespace nnferry {
namespace {

constexpr std::string_view kGzipMagic = "\x1F\x8B\x08";
constexpr size_t kTarMagicOffset = 257;
constexpr int64_t kHeaderBytes = 512;  // charged for each member, so that their number is bounded too

using Chunk = std::array<char, 1 << 16>;

[[noreturn]] void fail_damaged(const char* reason) {
  fail("the archive is damaged or cut short ({}); pack or copy it again",
       printable(reason == nullptr ? "it ends early" : reason));
}

void require_within(int64_t bytes, int64_t limit) {
  require(bytes <= limit,
          "the archive unpacks to more than the limit of {} bytes; if you trust it, unpack it and name the "
          "folder",
          limit);
}

// libarchive skips gzip's checksum, and would hand over damaged weights.
void inflate_chunks(std::string_view packed,
                    const std::function<void(std::string_view chunk, size_t unread)>& take) {
  z_stream stream = {};
  if (inflateInit2(&stream, MAX_WBITS + 16) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> cleanup(&stream, inflateEnd);
  Chunk chunk;
  while (true) {
    poll_interrupt();
    const size_t offered = std::min(packed.size(), chunk.size());
    stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(packed.data()));
    stream.avail_in = offered;
    stream.next_out = reinterpret_cast<Bytef*>(chunk.data());
    stream.avail_out = chunk.size();
    const int status = inflate(&stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END) fail_damaged(stream.msg);
    packed.remove_prefix(offered - stream.avail_in);
    take({chunk.data(), chunk.size() - stream.avail_out}, packed.size());
    if (status != Z_STREAM_END) continue;
    if (!packed.starts_with(kGzipMagic)) return;
    inflateReset(&stream);
  }
}

using Reader = std::unique_ptr<archive, decltype(&archive_read_free)>;

Reader open_reader(std::string_view plain) {
  Reader reader(archive_read_new(), archive_read_free);
  if (!reader) throw std::bad_alloc();
  archive_read_support_format_tar(reader.get());
  archive_read_support_format_zip(reader.get());
  if (archive_read_open_memory(reader.get(), plain.data(), plain.size()) != ARCHIVE_OK)
    fail_damaged(archive_error_string(reader.get()));
  return reader;
}

void require_archive(std::string_view plain) {
  require(is_archive(plain), "it is one compressed file, not an archive; unpack it with gunzip");
}

// Checks the first part of the stream, so that a bad archive is refused without inflating the rest.
void check_start(std::string_view start, int64_t limit) {
  require_archive(start);
  const Reader reader = open_reader(start);
  archive_entry* entry = nullptr;
  while (archive_read_next_header(reader.get(), &entry) == ARCHIVE_OK)
    require_within(archive_entry_size(entry), limit);
}

// gzip declares no size that can be trusted, so a first pass counts, and keeps only the start.
Bytes gunzip(std::string_view packed, int64_t limit) {
  constexpr size_t kStartBytes = 1 << 20;
  int64_t size = 0;
  std::string contents;
  inflate_chunks(packed, [&](std::string_view chunk, size_t unread) {
    // The limit holds for each beginning of the file too, so a bomb is refused before much of it is read.
    require_within(size += std::ssize(chunk),
                   std::min(limit, unpack_limit(packed.substr(0, packed.size() - unread))));
    if (contents.size() >= kStartBytes) return;
    contents += chunk;
    if (contents.size() >= kStartBytes) check_start(contents, limit);
  });
  contents.clear();
  contents.reserve(size);
  inflate_chunks(packed, [&](std::string_view chunk, size_t /*unread*/) { contents += chunk; });
  return Bytes::adopt(std::move(contents));
}

// Switches the thread to a UTF-8 locale. libarchive converts names to the locale, and returns none if that
// fails.
class Utf8Names {
 public:
  Utf8Names() : utf8_(newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr)), before_(uselocale(utf8_)) {}
  Utf8Names(const Utf8Names&) = delete;
  Utf8Names& operator=(const Utf8Names&) = delete;
  ~Utf8Names() {
    uselocale(before_);
    if (utf8_ != nullptr) freelocale(utf8_);
  }

 private:
  locale_t utf8_;
  locale_t before_;
};

// Allocates only for the bytes that really come out, whatever size is declared.
Bytes read_member(archive* reader, int64_t& total, int64_t limit) {
  std::string contents;
  Chunk chunk;
  while (const la_ssize_t count = archive_read_data(reader, chunk.data(), chunk.size())) {
    poll_interrupt();
    if (count < 0) fail_damaged(archive_error_string(reader));
    require_within(total += count, limit);
    contents.append(chunk.data(), count);
  }
  return Bytes::adopt(std::move(contents));
}

// Returns the position at which the members end.
int64_t for_each_member(std::string_view plain, const std::function<void(archive*, archive_entry*)>& visit) {
  const Utf8Names utf8_names;
  const Reader reader = open_reader(plain);
  archive_entry* entry = nullptr;
  for (int status = 0; (status = archive_read_next_header(reader.get(), &entry)) != ARCHIVE_EOF;) {
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN) fail_damaged(archive_error_string(reader.get()));
    visit(reader.get(), entry);
  }
  return archive_read_header_position(reader.get());
}

}  // namespace

bool is_archive(std::string_view contents) {
  const bool is_tar = contents.size() >= kHeaderBytes && contents.substr(kTarMagicOffset, 5) == "ustar" &&
                      contents[kTarMagicOffset + 5] <= ' ' && contents[kHeaderBytes - 1] == '\0';
  return is_tar || contents.starts_with(kGzipMagic) || is_npz(contents);
}

std::map<std::string, Bytes> unpack_archive(const Bytes& contents, int64_t max_unpacked_bytes) {
  const int64_t limit = std::min(max_unpacked_bytes, unpack_limit(contents.view));
  const bool is_gzip = contents.view.starts_with(kGzipMagic);
  const Bytes plain = is_gzip ? gunzip(contents.view, limit) : contents;
  require_archive(plain.view);

  // libarchive does not notice an archive that was cut between two members, so check for the end marker.
  const bool is_zip = is_npz(plain.view);
  if (is_zip && plain.view.rfind("PK\5\6") == std::string_view::npos) fail_damaged(nullptr);

  int64_t declared = 0;
  const int64_t end = for_each_member(plain.view, [&](archive* /*reader*/, archive_entry* entry) {
    const int64_t size = std::max<int64_t>(archive_entry_size(entry), 0);
    require_within(size, limit);
    require_within(declared += kHeaderBytes + size, limit);
  });
  if (!is_zip && !is_gzip && end >= std::ssize(plain.view)) fail_damaged(nullptr);

  std::map<std::string, Bytes> members;
  int64_t total = 0;
  for_each_member(plain.view, [&](archive* reader, archive_entry* entry) {
    const char* name = archive_entry_pathname(entry);
    if (archive_entry_filetype(entry) != AE_IFREG || archive_entry_hardlink(entry) != nullptr) return;
    require(name != nullptr, "a member's name cannot be read; unpack the archive and name the folder");
    members[std::filesystem::path(name).lexically_normal().relative_path().string()] =
        read_member(reader, total, limit);
  });
  return members;
}

}  // namespace nnferry
