#include "formats/onnx_proto/tensor_proto.h"

#include "base/error.h"
#include "base/text.h"
#include "formats/onnx_proto/onnx_fields.h"
#include "formats/onnx_proto/typed_list.h"

namespace nnferry {
namespace {

using Encoding = StoredTensor::Encoding;

// The fields that say what the elements are. They may come in any order.
struct ElementFields {
  DType dtype = DType::kUnknown;
  Ints shape;
  std::optional<std::string_view> raw;
  TypedListReader list;
  bool is_external = false;
  std::string external_entries;  // as they were encoded

  Encoding encoding() const {
    if (is_external) return Encoding::kExternal;
    return raw ? Encoding::kRaw : Encoding::kTypedList;
  }
};

// False if the current field is none of them.
bool take_element_field(const WireReader& in, ElementFields& fields) {
  using namespace proto::tensor;
  switch (in.number()) {
    case kDims:
      in.append_integers(fields.shape);
      return true;
    case kDataType:
      fields.dtype = dtype_from_code(in.integer());
      return true;
    case kRawData:
      fields.raw = in.bytes();
      return true;
    case kDataLocation:
      fields.is_external = in.integer() == kLocationExternal;
      return true;
    case kExternalData:
      fields.external_entries += in.encoded();
      return true;
    default:
      return fields.list.take(in);
  }
}

int64_t parse_byte_count(std::string_view key, std::string_view text) {
  const std::optional<int64_t> count = parse_integer(text);
  require(count && *count >= 0, "the {} of its external data is {}, not a number of bytes", key, quote(text));
  return *count;
}

ExternalRange external_range(const ElementFields& fields) {
  ExternalRange range;
  for (WireReader in(fields.external_entries); in.next();) {
    const auto [key, value] = in.entry();
    if (key == "location") range.location = value;
    if (key == "offset") range.offset = parse_byte_count(key, value);
    if (key == "length") range.length = parse_byte_count(key, value);
  }
  // As in ONNX Runtime, a length that is absent or zero follows from the shape.
  if (range.length == 0) range.length = raw_size(fields.dtype, element_count(fields.shape));
  return range;
}

Tensor to_tensor(ElementFields& fields, SourceFile& source) {
  require(fields.dtype != DType::kUnknown, "it has no element type");
  if (fields.encoding() == Encoding::kTypedList) {
    return fields.list.to_tensor(fields.dtype, fields.shape, source.contents);
  }
  const std::string_view raw = fields.raw.value_or("");
  require(fields.list.empty() && (!fields.is_external || raw.empty()),
          "its elements are stored in two places");
  require(fields.dtype != DType::kString, "strings cannot be stored as raw bytes");
  const Bytes bytes =
      fields.is_external ? source.external.read(external_range(fields)) : source.contents.sharing(raw);
  return Tensor::from_raw(fields.dtype, fields.shape, bytes);
}

void write_external_range(WireWriter& out, const ExternalRange& range) {
  using namespace proto::tensor;
  out.entry(kExternalData, "location", range.location);
  out.entry(kExternalData, "offset", std::to_string(range.offset));
  out.entry(kExternalData, "length", std::to_string(range.length));
}

}  // namespace

StoredTensor read_tensor(std::string_view message, SourceFile& source) {
  using namespace proto::tensor;
  StoredTensor stored;
  stored.name = find_bytes_field(message, kName).value_or("");
  ElementFields fields;
  WireReader in(message, kAnnotations);
  try {
    while (in.next()) {
      if (in.number() != kName && !take_element_field(in, fields)) in.keep();
    }
    stored.tensor = to_tensor(fields, source);
  } catch (const Error& error) {
    throw stored.name.empty() ? error : error.at("tensor " + quote(stored.name));
  }
  stored.encoding = fields.encoding();
  stored.annotations = in.take_annotations();
  if (!fields.is_external) stored.annotations.other_fields += fields.external_entries;
  return stored;
}

SparseTensor read_sparse_tensor(std::string_view message, SourceFile& source) {
  using namespace proto::sparse_tensor;
  SparseTensor sparse;
  sparse.indices.tensor = Tensor::vector(Ints{});  // a tensor without values needs none
  WireReader in(message);
  while (in.next()) {
    switch (in.number()) {
      case kValues:
        sparse.values = read_tensor(in.single_message(), source);
        break;
      case kIndices:
        sparse.indices = read_tensor(in.single_message(), source);
        break;
      case kDims:
        in.append_integers(sparse.shape);
        break;
      default:
        in.keep();
    }
  }
  sparse.annotations = in.take_annotations();
  require(is_stated(sparse.annotations, kValues), "a sparse tensor has no values");
  require(sparse.shape.size() <= kMaxRank, "rank {} is above the limit of {}", sparse.shape.size(), kMaxRank);
  return sparse;
}

void write_tensor(WireWriter& out, std::string_view name, const StoredTensor& stored,
                  ExternalDataWriter* external) {
  using namespace proto::tensor;
  const Tensor& tensor = stored.tensor;
  const std::optional<ExternalRange> range = external != nullptr ? external->place(stored) : std::nullopt;
  const bool is_listed = stored.encoding == Encoding::kTypedList || tensor.dtype() == DType::kString;

  for (const int64_t size : tensor.shape()) out.integer(kDims, size);
  out.integer(kDataType, static_cast<int>(tensor.dtype()));
  if (!range && is_listed) write_typed_list(out, tensor);
  out.optional_bytes(kName, name, stored.annotations);
  if (!range && !is_listed) out.bytes(kRawData, tensor.raw());
  out.annotations(stored.annotations, kAnnotations);
  if (range) write_external_range(out, *range);
  out.optional_integer(kDataLocation, range ? kLocationExternal : 0, stored.annotations);
}

void write_sparse_tensor(WireWriter& out, std::string_view name, const SparseTensor& sparse,
                         ExternalDataWriter* external) {
  using namespace proto::sparse_tensor;
  out.message(kValues, [&] { write_tensor(out, name, sparse.values, external); });
  if (sparse.indices.tensor.size() > 0 || !was_left_out(sparse.annotations, kIndices)) {
    out.message(kIndices, [&] { write_tensor(out, sparse.indices.name, sparse.indices, external); });
  }
  for (const int64_t size : sparse.shape) out.integer(kDims, size);
  out.annotations(sparse.annotations);
}

}  // namespace nnferry
