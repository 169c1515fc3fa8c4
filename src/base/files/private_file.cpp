#include "base/files/private_file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/resource.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <filesystem>
#include <memory>

#include "base/files/mapped_file.h"
#include "base/interrupt.h"

namespace nnferry {
namespace {

constexpr size_t kPartAlignment = 64;
// The file takes at most this fraction of the free space.
constexpr size_t kShareOfFreeSpace = 8;

bool has_room_on_disk(int descriptor, size_t bytes) {
  struct statfs disk {};
  rlimit size_limit{};  // writing past it would raise a signal
  return fstatfs(descriptor, &disk) == 0 && disk.f_type != TMPFS_MAGIC &&
         disk.f_bavail * disk.f_bsize / kShareOfFreeSpace >= bytes &&
         getrlimit(RLIMIT_FSIZE, &size_limit) == 0 && size_limit.rlim_cur >= bytes;
}

}  // namespace

std::vector<Bytes> copy_to_private_file(std::span<const std::string_view> parts) {
  std::vector<size_t> offsets;
  size_t size = 0;
  for (const std::string_view part : parts) {
    offsets.push_back((size + kPartAlignment - 1) / kPartAlignment * kPartAlignment);
    size = offsets.back() + part.size();
  }
  std::error_code no_folder;
  int descriptor = open(std::filesystem::temp_directory_path(no_folder).c_str(),
                        O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (descriptor < 0) return {};
  const std::unique_ptr<int, void (*)(int*)> closing(&descriptor, [](int* opened) { close(*opened); });
  if (!has_room_on_disk(descriptor, size)) return {};
  for (size_t i = 0; i < parts.size(); ++i) {
    poll_interrupt();
    if (pwrite(descriptor, parts[i].data(), parts[i].size(), static_cast<off_t>(offsets[i])) !=
        std::ssize(parts[i]))
      return {};
  }
  const Bytes whole = map_open_file(descriptor, size);
  if (!whole.owner) return {};
  std::vector<Bytes> copies;
  for (size_t i = 0; i < parts.size(); ++i)
    copies.push_back(whole.sharing(whole.view.substr(offsets[i], parts[i].size())));
  return copies;
}

}  // namespace nnferry
