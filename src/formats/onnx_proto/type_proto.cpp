#include "formats/onnx_proto/type_proto.h"

#include "base/error.h"
#include "base/text.h"
#include "formats/onnx_proto/onnx_fields.h"
#include "formats/protobuf/wire_reader.h"

// A Type stands for up to three nested messages: the TypeProto, the message for its kind, and the shape. Its
// `other_fields` hold the remainder: the fields that Type does not model, nested in the same way. Fields that
// are explicitly zero or "" are kept there too, so that they are written back.
namespace nnferry {
namespace {

// The message for one kind of type, and where it keeps each part; 0 for a part that it lacks.
struct KindMessage {
  Kind kind = Kind::kUnknown;
  FieldNumber number = 0;
  FieldNumber dtype = 0;
  FieldNumber shape = 0;
  FieldNumber inner = 0;
  FieldNumber domain = 0;
  FieldNumber name = 0;
};

constexpr KindMessage kKindMessages[] = {
    {.kind = Kind::kTensor, .number = proto::type::kTensor, .dtype = 1, .shape = 2},
    {.kind = Kind::kSparseTensor, .number = proto::type::kSparseTensor, .dtype = 1, .shape = 2},
    {.kind = Kind::kSequence, .number = proto::type::kSequence, .inner = 1},
    {.kind = Kind::kOptional, .number = proto::type::kOptional, .inner = 1},
    {.kind = Kind::kMap, .number = proto::type::kMap, .dtype = 1, .inner = 2},
    {.kind = Kind::kOpaque, .number = proto::type::kOpaque, .domain = 1, .name = 2},
};

const KindMessage* find_kind_message(FieldNumber number) {
  for (const KindMessage& message : kKindMessages) {
    if (message.number == number) return &message;
  }
  return nullptr;
}

std::string nested_remainder(FieldNumber number, std::string_view remainder) {
  return remainder.empty() ? "" : encode_bytes_field(number, remainder);
}

DeclaredDim read_dimension(std::string_view message) {
  DeclaredDim dim;
  for (WireReader in(message); in.next();) {
    if (in.number() == proto::dimension::kValue) {
      dim.size = in.integer();
      dim.name.reset();
    } else if (in.number() == proto::dimension::kParam) {
      dim.name = in.bytes();
      dim.size.reset();
    } else {
      dim.other_fields += in.encoded();
    }
  }
  return dim;
}

// Returns what remains of the message.
std::string read_shape(std::string_view message, std::vector<DeclaredDim>& shape) {
  std::string remainder;
  for (WireReader in(message); in.next();) {
    if (in.number() == proto::shape::kDim) {
      require(shape.size() < kMaxRank, "the rank is above the limit of {}", kMaxRank);
      shape.push_back(read_dimension(in.bytes()));
    } else {
      remainder += in.encoded();
    }
  }
  return remainder;
}

Type read_nested_type(std::string_view message, int depth);

// Returns what remains of the message.
std::string read_kind(std::string_view message, const KindMessage& fields, Type& type, int depth) {
  type.kind = fields.kind;
  std::string remainder;
  for (WireReader in(message); in.next();) {
    if (in.number() == fields.dtype && in.integer() != 0) {
      type.dtype = dtype_from_code(in.integer());
    } else if (in.number() == fields.shape) {
      remainder += nested_remainder(fields.shape, read_shape(in.single_message(), type.shape.emplace()));
    } else if (in.number() == fields.inner) {
      type.inner = std::make_shared<const Type>(read_nested_type(in.single_message(), depth + 1));
    } else if (in.number() == fields.domain && !in.bytes().empty()) {
      type.opaque_domain = in.bytes();
    } else if (in.number() == fields.name && !in.bytes().empty()) {
      type.opaque_name = in.bytes();
    } else {
      remainder += in.encoded();
    }
  }
  return remainder;
}

Type read_nested_type(std::string_view message, int depth) {
  require(depth <= kMaxGraphDepth, "types are nested deeper than the limit of {}", kMaxGraphDepth);
  Type type;
  for (WireReader in(message); in.next();) {
    if (const KindMessage* fields = find_kind_message(in.number())) {
      require(type.kind == Kind::kUnknown, "a type is of two kinds at once");
      type.other_fields += nested_remainder(in.number(), read_kind(in.bytes(), *fields, type, depth));
    } else {
      type.other_fields += in.encoded();
    }
  }
  return type;
}

void write_dimension(WireWriter& out, const DeclaredDim& dim) {
  if (dim.size) out.integer(proto::dimension::kValue, *dim.size);
  if (dim.name) out.bytes(proto::dimension::kParam, *dim.name);
  out.encoded(dim.other_fields);
}

void write_kind(WireWriter& out, const KindMessage& fields, const Type& type) {
  // The remainder goes first, since the later of two values counts.
  const std::string_view remainder = find_bytes_field(type.other_fields, fields.number).value_or("");
  for (WireReader in(remainder); in.next();) {
    if (in.number() != fields.shape) out.encoded(in.encoded());
  }
  if (fields.dtype != 0 && type.dtype != DType::kUnknown)
    out.integer(fields.dtype, static_cast<int>(type.dtype));
  if (fields.shape != 0 && type.shape) {
    out.message(fields.shape, [&] {
      for (const DeclaredDim& dim : *type.shape)
        out.message(proto::shape::kDim, [&] { write_dimension(out, dim); });
      out.encoded(find_bytes_field(remainder, fields.shape).value_or(""));
    });
  }
  if (fields.inner != 0 && type.inner) out.message(fields.inner, [&] { write_type(out, *type.inner); });
  if (fields.domain != 0 && !type.opaque_domain.empty()) out.bytes(fields.domain, type.opaque_domain);
  if (fields.name != 0 && !type.opaque_name.empty()) out.bytes(fields.name, type.opaque_name);
}

}  // namespace

Type read_type(std::string_view message) { return read_nested_type(message, 0); }

void write_type(WireWriter& out, const Type& type) {
  for (const KindMessage& fields : kKindMessages) {
    if (fields.kind == type.kind) out.message(fields.number, [&] { write_kind(out, fields, type); });
  }
  for (WireReader in(type.other_fields); in.next();) {
    if (find_kind_message(in.number()) == nullptr) out.encoded(in.encoded());
  }
}

ValueInfo read_value_info(std::string_view message) {
  using namespace proto::value_info;
  ValueInfo info;
  WireReader in(message, kAnnotations);
  try {
    while (in.next()) {
      if (in.number() == kName) {
        info.name = in.bytes();
      } else if (in.number() == kType) {
        info.declared.type = read_type(in.single_message());
      } else {
        in.keep();
      }
    }
  } catch (const Error& error) {
    throw error.at("value " + quote(info.name));
  }
  info.declared.annotations = in.take_annotations();
  return info;
}

void write_value_info(WireWriter& out, std::string_view name, const Declaration& declared) {
  using namespace proto::value_info;
  out.optional_bytes(kName, name, declared.annotations);
  if (declared.type.kind != Kind::kUnknown || is_stated(declared.annotations, kType)) {
    out.message(kType, [&] { write_type(out, declared.type); });
  }
  out.annotations(declared.annotations, kAnnotations);
}

}  // namespace nnferry
