#include "base/mapped_file.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>

#include "base/error.h"
#include "base/text.h"

namespace nnferry {
namespace {

[[noreturn]] void fail_reading(const std::string& path) {
  const char* reason = std::strerror(errno);
  fail("cannot read {}: {}", quote(path), reason);
}

Bytes read_to_end(std::FILE* stream, const std::string& path) {
  std::string contents;
  std::array<char, 1 << 16> buffer;
  while (const size_t count = std::fread(buffer.data(), 1, buffer.size(), stream)) {
    contents.append(buffer.data(), count);
  }
  if (std::ferror(stream) != 0) fail_reading(path);
  return Bytes::adopt(std::move(contents));
}

}  // namespace

Bytes map_file(const std::string& path) {
  const auto close = [](std::FILE* stream) { std::fclose(stream); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rbe"), close);
  struct stat status {};
  if (!file || fstat(fileno(file.get()), &status) != 0) fail_reading(path);
  require(!S_ISCHR(status.st_mode), "{} is a device, not a file", quote(path));
  if (!S_ISREG(status.st_mode) || status.st_size == 0) return read_to_end(file.get(), path);

  const auto size = static_cast<size_t>(status.st_size);
  void* address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fileno(file.get()), 0);
  if (address == MAP_FAILED) fail_reading(path);
  const std::shared_ptr<void> mapping(address, [size](void* start) { munmap(start, size); });
  return {mapping, {static_cast<const char*>(address), size}};
}

}  // namespace nnferry
