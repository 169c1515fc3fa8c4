#include "formats/onnx/value_file.h"

#include "base/error.h"
#include "base/files/mapped_file.h"
#include "base/text.h"
#include "formats/failed_download.h"
#include "formats/onnx_proto/onnx_fields.h"
#include "formats/onnx_proto/tensor_proto.h"
#include "formats/protobuf/wire_reader.h"

namespace nnferry {
namespace {

// How a sequence or an optional holds items of one kind: the code that it states, and the field.
struct ItemField {
  int64_t code;
  FieldNumber number;
};

ItemField item_field_of(Kind kind) {
  switch (kind) {
    case Kind::kSequence:
      return {3, proto::container::kSequence};
    case Kind::kMap:
      return {4, proto::container::kMap};
    case Kind::kOptional:
      return {5, proto::container::kOptional};
    default:
      return {1, proto::container::kTensor};
  }
}

Type inner_type(const Type& type) { return type.inner ? *type.inner : Type{}; }

DType innermost_dtype(const Type& type) { return type.inner ? innermost_dtype(*type.inner) : type.dtype; }

// A map lists its values as a sequence of scalars.
Tensor join_scalars(const std::vector<Datum>& scalars, DType dtype_if_empty) {
  const DType dtype = scalars.empty() ? dtype_if_empty : scalars[0].dtype();
  std::vector<std::string> strings;
  std::string bytes;
  for (const Datum& scalar : scalars) {
    const Tensor& tensor = scalar.tensor();
    if (tensor.size() != 1 || tensor.dtype() != dtype) {
      unsupported("a map holds {}; its values must be scalars of one type", tensor.type_text());
    }
    if (dtype == DType::kString) {
      strings.push_back(tensor.strings()[0]);
    } else {
      bytes += tensor.bytes();
    }
  }
  if (dtype == DType::kString) return Tensor::from_strings({std::ssize(scalars)}, std::move(strings));
  return Tensor::from_bytes(dtype, {std::ssize(scalars)}, Bytes::adopt(std::move(bytes)));
}

std::vector<Datum> split_into_scalars(const Tensor& tensor) {
  std::vector<Datum> scalars;
  const int width = byte_width(tensor.dtype());
  for (int64_t index = 0; index < tensor.size(); ++index) {
    if (tensor.dtype() == DType::kString) {
      scalars.emplace_back(Tensor::from_strings({}, {tensor.strings()[index]}));
    } else {
      std::string element(tensor.bytes().substr(index * width, width));
      scalars.emplace_back(Tensor::from_bytes(tensor.dtype(), {}, Bytes::adopt(std::move(element))));
    }
  }
  return scalars;
}

[[noreturn]] void fail_unlike(const Type& expected) {
  fail("the file does not hold the expected {}", to_string(expected));
}

// It follows the expected type, so no file can make it recurse deeper than that.
Datum read_datum(std::string_view message, const Type& expected, SourceFile& source);

std::vector<Datum> read_items(std::string_view message, const Type& container, SourceFile& source) {
  using namespace proto::container;
  const Type item_type = inner_type(container);
  std::vector<Datum> items;
  for (WireReader in(message); in.next();) {
    if (in.number() == item_field_of(item_type.kind).number) {
      items.push_back(read_datum(in.bytes(), item_type, source));
    } else if (in.number() != kItemType && !(in.number() == kName && in.holds_bytes())) {
      fail_unlike(container);
    }
  }
  return items;
}

Datum read_map(std::string_view message, const Type& expected, SourceFile& source) {
  using namespace proto::map;
  DType key_dtype = expected.dtype;
  Ints integer_keys;
  std::vector<std::string> string_keys;
  std::vector<Datum> values;
  for (WireReader in(message); in.next();) {
    if (in.number() == kKeyType) {
      key_dtype = dtype_from_code(in.integer());
    } else if (in.number() == kKeys) {
      in.append_integers(integer_keys);
    } else if (in.number() == kStringKeys) {
      string_keys.emplace_back(in.bytes());
    } else if (in.number() == kValues) {
      values = read_items(in.single_message(), expected, source);
    } else if (in.number() != kName || !in.holds_bytes()) {
      fail_unlike(expected);
    }
  }
  if (key_dtype != DType::kString && !is_integer(key_dtype)) fail_unlike(expected);
  const Tensor keys = key_dtype == DType::kString
                          ? Tensor::from_strings({std::ssize(string_keys)}, string_keys)
                          : Tensor::vector(std::move(integer_keys)).cast(key_dtype);
  return Datum::map(keys, join_scalars(values, innermost_dtype(expected)));
}

Datum read_datum(std::string_view message, const Type& expected, SourceFile& source) {
  switch (expected.kind) {
    case Kind::kSequence: {
      std::vector<Datum> items = read_items(message, expected, source);
      const DType dtype = items.empty() ? innermost_dtype(expected) : items[0].dtype();
      return Datum::sequence(dtype, std::move(items));
    }
    case Kind::kOptional: {
      const std::vector<Datum> content = read_items(message, expected, source);
      if (content.size() > 1) fail_unlike(expected);
      return content.empty() ? Datum::empty_optional() : Datum::optional(content[0]);
    }
    case Kind::kMap:
      return read_map(message, expected, source);
    default:
      return read_tensor(message, source).tensor;
  }
}

void write_datum(WireWriter& out, std::string_view name, const Datum& datum, const Type& declared);

void write_items(WireWriter& out, const std::vector<Datum>& items, const Type& item_type) {
  const ItemField field = item_field_of(items.empty() ? item_type.kind : items[0].kind());
  out.integer(proto::container::kItemType, field.code);
  for (const Datum& item : items) out.message(field.number, [&] { write_datum(out, "", item, item_type); });
}

void write_map(WireWriter& out, const Datum& map) {
  using namespace proto::map;
  const Tensor keys = map.keys();
  out.integer(kKeyType, static_cast<int>(keys.dtype()));
  if (keys.dtype() == DType::kString) {
    for (const std::string& key : keys.strings()) out.bytes(kStringKeys, key);
  } else {
    for (const int64_t key : keys.ints()) out.integer(kKeys, key);
  }
  out.message(kValues, [&] { write_items(out, split_into_scalars(map.values()), {}); });
}

void write_datum(WireWriter& out, std::string_view name, const Datum& datum, const Type& declared) {
  if (datum.kind() == Kind::kTensor) return write_tensor(out, name, {datum.tensor()});
  if (!name.empty()) out.bytes(proto::container::kName, name);
  if (datum.kind() == Kind::kMap) return write_map(out, datum);
  write_items(out, datum.items(), inner_type(declared));
}

// The name is field 8 in a TensorProto, and field 1 in the other messages.
std::string name_in(std::string_view message) {
  if (const auto name = find_bytes_field(message, proto::tensor::kName)) return std::string(*name);
  return std::string(find_bytes_field(message, proto::container::kName).value_or(""));
}

Error explained(const Error& error, const Bytes& contents, const std::string& path) {
  const std::optional<std::string> cause = failed_download(contents.view);
  return (cause ? Error(ErrorKind::kBadInput, *cause) : error).at(printable(path));
}

}  // namespace

Datum read_value_file(const std::string& path, const Type& expected) {
  SourceFile source(map_file(path), path);
  try {
    return read_datum(source.contents.view, expected, source);
  } catch (const Error& error) {
    throw explained(error, source.contents, path);
  }
}

std::string read_value_name(const std::string& path) {
  const Bytes contents = map_file(path);
  try {
    return name_in(contents.view);
  } catch (const Error& error) {
    throw explained(error, contents, path);
  }
}

void write_value(AtomicFile& file, std::string_view name, const Datum& datum, const Type& declared) {
  // A plain value may stand for an optional one, but a reader goes by the declaration.
  const bool needs_wrapping = declared.kind == Kind::kOptional && datum.kind() != Kind::kOptional;
  const Datum stored = needs_wrapping ? Datum::optional(datum) : datum;
  MeasuredMessage([&](WireWriter& out) { write_datum(out, name, stored, declared); }).write_to(file);
}

}  // namespace nnferry
