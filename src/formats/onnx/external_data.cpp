#include "formats/onnx/external_data.h"

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/files/atomic_file.h"
#include "base/files/mapped_file.h"
#include "base/text.h"
#include "formats/failed_download.h"

namespace nnferry {
namespace {

namespace fs = std::filesystem;

// Smaller tensors are often shapes and axes, which other tools expect inside the model.
constexpr int64_t kLargeTensorBytes = 1024;
// A runtime can map what starts on a page. The padding is only worth it for a tensor of many pages.
constexpr int64_t kPageBytes = 4096;
constexpr int64_t kPageAlignedTensorBytes = 16 * kPageBytes;
constexpr int64_t kWidestElementBytes = 16;

// Empty if there is no such file.
fs::path without_links(const fs::path& path) {
  std::error_code missing;
  return fs::canonical(path, missing);
}

bool lies_under(const fs::path& file, const fs::path& folder) {
  return !folder.empty() && std::ranges::mismatch(folder, file).in1 == folder.end();
}

// Empty for /dev/stdin and its like, which lie in no folder of the user's.
fs::path folder_of(const fs::path& file) {
  const fs::path folder = file.empty() ? file : without_links(fs::path(file).replace_filename("."));
  return folder == "/dev" || lies_under(folder, "/proc") ? fs::path() : folder;
}

// Where a link leads, without following further ones. Empty if it is none.
fs::path next_link(const fs::path& path) {
  std::error_code no_link;
  const fs::path target = fs::read_symlink(path, no_link);
  return no_link ? target : folder_of(path) / target;
}

// The Hugging Face cache links each file of a snapshot into REPOSITORY/blobs, and the large ones from there
// into a marked store beside the repository.
bool is_blob_of_same_repository(const fs::path& data_link, const fs::path& file, const fs::path& model_link) {
  const fs::path blobs = folder_of(next_link(model_link));
  if (blobs.filename() != "blobs" || folder_of(next_link(data_link)) != blobs) return false;
  const fs::path store = blobs.parent_path().parent_path() / "blobs";
  return file.parent_path() == blobs ||
         (file.parent_path().parent_path() == store && is_taken(store / ".huggingface-shared-blobs"));
}

[[noreturn]] void fail_outside(const std::string& location) {
  fail("external data file {} lies outside the model's folder; only files under that folder are read",
       quote(location));
}

}  // namespace

std::string ExternalDataReader::resolve(const std::string& location) const {
  require(!location.empty(), "its data is external, but no file is named");
  require(location.find('\0') == std::string::npos, "{} is not a file name", quote(location));
  require(
      !model_path_.empty(),
      "its data is in the file {}, but a model in memory has no folder to look in; give the model's path, "
      "or put its weights inside it",
      quote(location));
  const fs::path relative = fs::path(location).lexically_normal();
  if (relative.is_absolute() || *relative.begin() == "..") fail_outside(location);

  const fs::path folder = folder_of(model_path_);
  const fs::path target_folder = folder_of(without_links(model_path_));
  require(
      !folder.empty() || !target_folder.empty(),
      "its data is in the file {}, but a model from a pipe has no folder to look in; give the model's path",
      quote(location));
  for (const fs::path& start : {folder, target_folder}) {
    const fs::path file = start.empty() ? start : without_links(start / location);
    if (file.empty()) continue;
    const bool is_inside = lies_under(file, folder) || lies_under(file, target_folder);
    if (!is_inside && !is_blob_of_same_repository(start / location, file, model_path_))
      fail_outside(location);
    require(fs::is_regular_file(file), "external data file {} is not a regular file", quote(location));
    return file;
  }
  fail("external data file {} is missing; download or copy it too, and put it beside {}", quote(location),
       quote(model_path_));
}

Bytes ExternalDataReader::read(const ExternalRange& range) {
  std::string& path = path_of_location_[range.location];
  if (path.empty()) path = resolve(range.location);
  const bool is_first_use = !contents_of_path_.contains(path);
  if (is_first_use) contents_of_path_[path] = map_file(path);

  const Bytes& contents = contents_of_path_[path];
  const int64_t size = std::ssize(contents.view);
  const bool is_short = range.offset > size || range.length > size - range.offset;
  // A Git LFS pointer or a web page may be long enough to pass for small weights. It is accepted only if one
  // tensor covers the whole file, since it is then real data.
  if (is_short || (is_first_use && range.length != size && is_download_stub(contents.view))) {
    const std::optional<std::string> cause = failed_download(contents.view);
    if (cause && size > 0) fail("external data file {}: {}", quote(range.location), *cause);
    fail(
        "external data file {} is too short: it has {} bytes, but {} are needed from offset {}; download or "
        "copy it again",
        quote(range.location), size, range.length, range.offset);
  }
  return contents.sharing(contents.view.substr(range.offset, range.length));
}

void ExternalDataReader::provide(const std::string& location, Bytes contents) {
  path_of_location_[location] = location;
  contents_of_path_[location] = std::move(contents);
}

std::optional<ExternalRange> ExternalDataWriter::place(const StoredTensor& stored) {
  if (location.empty() || stored.tensor.dtype() == DType::kString || stored.tensor.size() == 0)
    return std::nullopt;
  const std::string_view bytes = stored.tensor.raw();
  const int64_t length = std::ssize(bytes);
  const bool was_external = stored.encoding == StoredTensor::Encoding::kExternal;
  if (!was_external && !(takes_large_tensors && length >= kLargeTensorBytes)) return std::nullopt;

  const int64_t alignment = length >= kPageAlignedTensorBytes ? kPageBytes : kWidestElementBytes;
  const auto [placed, is_new] =
      offset_of_bytes_.try_emplace({bytes.data(), bytes.size()}, ceil_div(size(), alignment) * alignment);
  if (is_new) blocks_.push_back({placed->second, bytes});
  return ExternalRange{location, placed->second, length};
}

void ExternalDataWriter::write_to(AtomicFile& file) const {
  for (const Block& block : blocks_) {
    file.write(std::string(block.offset - file.size(), '\0'));
    file.write(block.bytes);
  }
}

}  // namespace nnferry
