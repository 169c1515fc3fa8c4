#include "mxnet/files/params.h"

#include <cstring>
#include <optional>
#include <set>

#include "base/error.h"
#include "base/tensors/feed_index.h"
#include "base/text.h"
#include "formats/numpy/npy.h"
#include "formats/numpy/npz.h"
#include "mxnet/files/sparse.h"

namespace nnferry::mxnet {
namespace {

constexpr std::string_view kListMagic("\x12\x01\0\0\0\0\0\0", 8);

// The magic numbers that start a record. A record from before V1 has none and starts with its rank.
constexpr uint32_t kV1 = 0xF993FAC8;  // added 64-bit sizes
constexpr uint32_t kV2 = 0xF993FAC9;  // added sparse storage
constexpr uint32_t kV3 = 0xF993FACA;  // NumPy's shapes: rank 0 is a scalar

Storage storage_from_flag(int64_t flag) {
  require(flag >= 0 && flag <= static_cast<int>(Storage::kCsr), "storage type {} is unknown", flag);
  return static_cast<Storage>(flag);
}

// MXNet's own format: a list of records, then a list of names.
class ListReader {
 public:
  explicit ListReader(const Bytes& contents) : contents_(contents), rest_(contents.view) {}

  std::vector<NamedArray> read() {
    take(kListMagic.size() + sizeof(uint64_t));
    std::vector<std::optional<Tensor>> records;
    for (auto left = number<uint64_t>(); left > 0; --left) records.push_back(record());

    const auto name_count = number<uint64_t>();
    require(name_count == 0 || name_count == records.size(), "it has {} for {}",
            counted(static_cast<int64_t>(name_count), "name"), counted(std::ssize(records), "array"));
    std::vector<NamedArray> arrays;
    for (const std::optional<Tensor>& tensor : records) {
      const std::string_view name = name_count == 0 ? "" : take(number<uint64_t>());
      if (tensor) arrays.push_back({std::string(name), *tensor});
    }
    return arrays;
  }

 private:
  std::string_view take(uint64_t size) {
    require(size <= rest_.size(), "the file is cut short: {} bytes are due at offset {}, but {} are left",
            size, contents_.view.size() - rest_.size(), rest_.size());
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  template <class T>
  T number() {
    T value;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

  template <class Size>
  Ints sizes(int64_t rank) {
    require(rank >= 0 && rank <= kMaxRank, "an array claims rank {}", rank);
    Ints sizes(rank);
    for (int64_t& size : sizes) size = number<Size>();
    return sizes;
  }

  Ints shape() { return sizes<int64_t>(number<int32_t>()); }
  DType dtype() { return dtype_from_flag(number<int32_t>()); }
  void skip_device() { take(2 * sizeof(int32_t)); }

  Tensor elements(DType type, const Ints& sizes) {
    return Tensor::from_raw(type, sizes, contents_.sharing(take(raw_size(type, element_count(sizes)))));
  }

  // Nullopt for an empty placeholder record.
  std::optional<Tensor> record() {
    const auto first = number<uint32_t>();
    const Storage storage =
        first == kV2 || first == kV3 ? storage_from_flag(number<int32_t>()) : Storage::kDense;
    if (storage != Storage::kDense) return sparse_record(storage);

    const bool is_legacy = first < kV1 || first > kV3;
    const int64_t rank = is_legacy ? int64_t{first} : number<int32_t>();
    if (rank == (first == kV3 ? -1 : 0)) return std::nullopt;
    const Ints dims = is_legacy ? sizes<uint32_t>(rank) : sizes<int64_t>(rank);
    skip_device();
    return elements(dtype(), dims);
  }

  std::optional<Tensor> sparse_record(Storage storage) {
    const Ints stored_shape = shape();
    SparseArray array = {storage, shape()};
    if (array.shape.empty()) return std::nullopt;
    skip_device();
    const DType value_type = dtype();

    // All index arrays are described before any elements follow.
    std::vector<std::pair<DType, Ints>> indices(storage == Storage::kCsr ? 2 : 1);
    for (auto& index : indices) index = {dtype(), shape()};
    array.values = elements(value_type, stored_shape);
    if (storage == Storage::kCsr) array.row_starts = elements(indices.front().first, indices.front().second);
    array.indices = elements(indices.back().first, indices.back().second);
    return densify_(array);
  }

  const Bytes& contents_;
  std::string_view rest_;
  Densifier densify_;
};

// In MXNet 2's archive, a sparse array is a folder of its parts.
SparseArray sparse_folder(const FeedIndex& members, const std::string& folder) {
  const auto part = [&](const char* name) {
    const Datum* member = members.find(folder + "/" + name);
    require(member != nullptr, "sparse array {} has no '{}'", quote(folder), name);
    return member->tensor();
  };
  const Tensor format = part("format");
  const std::string storage = format.dtype() == DType::kString ? join(format.strings()) : "";
  const bool is_csr = storage == "csr";
  require(is_csr || storage == "row_sparse", "sparse array {} has format {}, not 'csr' or 'row_sparse'",
          quote(folder), quote(storage));
  return {.storage = is_csr ? Storage::kCsr : Storage::kRowSparse,
          .shape = part("shape").ints(),
          .values = part("data"),
          .indices = part("indices"),
          .row_starts = is_csr ? part("indptr") : Tensor()};
}

std::vector<NamedArray> arrays_among(const Feeds& members) {
  const FeedIndex index(members);
  const auto folder_of = [](const std::string& name) { return name.substr(0, name.rfind('/')); };
  std::set<std::string> sparse_folders;
  for (const NamedDatum& member : members) {
    if (member.name.ends_with("/format")) sparse_folders.insert(folder_of(member.name));
  }
  std::vector<NamedArray> arrays;
  Densifier densify;
  for (const NamedDatum& member : members) {
    const std::string folder = folder_of(member.name);
    if (!sparse_folders.contains(folder)) {
      arrays.push_back({member.name, member.datum.tensor()});
    } else if (member.name.ends_with("/format")) {
      arrays.push_back({folder, densify(sparse_folder(index, folder))});
    }
  }
  return arrays;
}

}  // namespace

DType dtype_from_flag(int64_t flag) {
  using enum DType;
  constexpr DType kByFlag[] = {kFloat, kDouble, kFloat16, kUint8,  kInt32,  kInt8,    kInt64,
                               kBool,  kInt16,  kUint16,  kUint32, kUint64, kBfloat16};
  require(flag >= 0 && flag < std::ssize(kByFlag), "element type {} is unknown", flag);
  return kByFlag[flag];
}

std::vector<NamedArray> read_params(const Bytes& contents, int64_t max_unpacked_bytes) {
  if (is_npz(contents.view)) return arrays_among(read_npz(contents, max_unpacked_bytes));
  if (is_npy(contents.view)) return {{"", read_npy(contents)}};
  require(contents.view.starts_with(kListMagic), "not an MXNet weights file: it begins with {}",
          quote(contents.view.substr(0, 24)));
  return ListReader(contents).read();
}

}  // namespace nnferry::mxnet
