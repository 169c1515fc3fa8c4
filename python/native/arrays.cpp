#include "arrays.h"

#include <nanobind/ndarray.h>

#include <algorithm>
#include <array>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/tensors/feed_index.h"
#include "base/tensors/spaced_bytes.h"
#include "base/text.h"
#include "cache_arrays.h"
#include "engine/exec/output_memory.h"
#include "text.h"

namespace nnferry::python {
namespace {

struct NumpyName {
  const char* module;
  const char* name;
};

// In the order of DType.
constexpr NumpyName kNumpyNames[kDTypeCount] = {
    {"numpy", "void"},
    {"numpy", "float32"},
    {"numpy", "uint8"},
    {"numpy", "int8"},
    {"numpy", "uint16"},
    {"numpy", "int16"},
    {"numpy", "int32"},
    {"numpy", "int64"},
    {"builtins", "object"},
    {"builtins", "bool"},
    {"numpy", "float16"},
    {"numpy", "float64"},
    {"numpy", "uint32"},
    {"numpy", "uint64"},
    {"numpy", "complex64"},
    {"numpy", "complex128"},
    {"ml_dtypes", "bfloat16"},
    {"ml_dtypes", "float8_e4m3fn"},
    {"ml_dtypes", "float8_e4m3fnuz"},
    {"ml_dtypes", "float8_e5m2"},
    {"ml_dtypes", "float8_e5m2fnuz"},
    {"ml_dtypes", "uint4"},
    {"ml_dtypes", "int4"},
    {"ml_dtypes", "float4_e2m1fn"},
    {"ml_dtypes", "float8_e8m0fnu"},
    {"ml_dtypes", "uint2"},
    {"ml_dtypes", "int2"},
    {"ml_dtypes", "float6_e2m3fn"},
    {"ml_dtypes", "float6_e3m2fn"},
};

// What every call needs, looked up once and never released. The GIL guards it: the lock of a static
// initializer could deadlock with an import.
struct Numpy {
  nb::handle ndarray;
  nb::handle asarray;
  nb::handle empty;
  nb::handle dtype_attribute;
  std::array<nb::handle, kDTypeCount> dtypes;  // those used so far
};

nb::object imported(const char* module, const char* name) { return nb::module_::import_(module).attr(name); }

Numpy& numpy() {
  static Numpy found;
  if (!found.dtype_attribute.is_valid()) {
    found.ndarray = imported("numpy", "ndarray").release();
    found.asarray = imported("numpy", "asarray").release();
    found.empty = imported("numpy", "empty").release();
    found.dtype_attribute = PyUnicode_InternFromString("dtype");
  }
  return found;
}

std::string to_text(nb::handle value) {
  return nb::isinstance<nb::bytes>(value) ? from_text(value) : from_text(nb::str(value));
}

nb::handle numpy_dtype(DType dtype) {
  nb::handle& known = numpy().dtypes[static_cast<int>(dtype)];
  if (known.is_valid()) return known;
  const auto [module, name] = kNumpyNames[static_cast<int>(dtype)];
  try {
    known = imported("numpy", "dtype")(imported(module, name)).release();
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_ImportError) && !error.matches(PyExc_AttributeError)) throw;
    unsupported("NumPy has no type {}; run `pip install --upgrade ml_dtypes`", name_of(dtype));
  }
  return known;
}

DType element_type(nb::handle dtype) {
  const auto& used = numpy().dtypes;
  const auto* same = std::ranges::find_if(used, [&](nb::handle known) { return known.is(dtype); });
  if (same != used.end()) return static_cast<DType>(same - used.begin());

  if (to_text(dtype.attr("kind")).find_first_of("OSTU") == 0) return DType::kString;
  const std::string name = to_text(dtype.attr("name"));
  for (int code = 1; code < kDTypeCount; ++code) {
    if (name == kNumpyNames[code].name) return static_cast<DType>(code);
  }
  fail("ONNX has no element type for an array of {}", printable(name));
}

// An array's memory, which stays in place while this lives.
class Buffer {
 public:
  // No format is asked for, since ml_dtypes has none.
  explicit Buffer(nb::handle array) {
    if (PyObject_GetBuffer(array.ptr(), &view_, PyBUF_STRIDES) != 0) throw nb::python_error();
  }
  ~Buffer() {
    const nb::gil_scoped_acquire locked;
    PyBuffer_Release(&view_);
  }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  const Py_buffer& view() const { return view_; }
  bool is_contiguous() const { return PyBuffer_IsContiguous(&view_, 'C') != 0; }
  Ints shape() const { return {view_.shape, view_.shape + view_.ndim}; }
  char* data() const { return static_cast<char*>(view_.buf); }
  size_t size() const { return view_.len; }

 private:
  Py_buffer view_{};
};

Tensor string_tensor(nb::handle array) {
  Ints shape;
  for (const nb::handle size : array.attr("shape")) shape.push_back(nb::cast<int64_t>(size));
  std::vector<std::string> strings;
  for (const nb::handle item : array.attr("ravel")().attr("tolist")()) strings.push_back(to_text(item));
  return Tensor::from_strings(std::move(shape), std::move(strings));
}

Tensor tensor_of_array(nb::handle array, CacheImporter& caches) {
  const nb::object given = nb::getattr(array, numpy().dtype_attribute);
  const DType dtype = element_type(given);
  if (dtype == DType::kString) return string_tensor(array);

  const nb::handle native = numpy_dtype(dtype);
  std::shared_ptr<const Buffer> buffer = given.is(native) ? std::make_shared<const Buffer>(array) : nullptr;
  if (const Tensor* cache = buffer ? caches.find(dtype, buffer->view()) : nullptr) return *cache;
  if (!buffer || !buffer->is_contiguous()) {
    buffer = std::make_shared<const Buffer>(numpy().asarray(array, native, "C"));
  }
  return Tensor::from_bytes(dtype, buffer->shape(), {buffer, {buffer->data(), buffer->size()}});
}

bool is_list(nb::handle value) { return nb::isinstance<nb::list>(value) || nb::isinstance<nb::tuple>(value); }

Tensor to_tensor(nb::handle value, DType declared, CacheImporter& caches) {
  if (value.type().is(numpy().ndarray)) return tensor_of_array(value, caches);
  const bool is_untyped = is_list(value) || PyFloat_CheckExact(value.ptr()) || PyLong_Check(value.ptr());
  const nb::object dtype =
      is_untyped && declared != DType::kUnknown ? nb::borrow(numpy_dtype(declared)) : nb::none();
  try {
    const nb::object array = numpy().asarray(value, dtype);
    // NumPy wraps anything in an array of objects.
    if (!is_untyped && !nb::hasattr(value, "__array__") && to_text(array.attr("dtype")) == "object") {
      fail("expected an array, found {}", printable(nb::inst_name(value).c_str()));
    }
    return tensor_of_array(array, caches);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    fail("NumPy cannot make an array of it: {}", printable(to_text(error.value())));
  }
}

const Type kUndeclared;

Datum to_datum(nb::handle value, const Type& type, CacheImporter& caches) {
  const Type& inner = type.inner ? *type.inner : kUndeclared;
  if (type.kind == Kind::kOptional) {
    return value.is_none() ? Datum::empty_optional() : Datum::optional(to_datum(value, inner, caches));
  }
  if (type.kind == Kind::kSequence && is_list(value)) {
    std::vector<Datum> items;
    for (const nb::handle item : value) items.push_back(to_datum(item, inner, caches));
    const DType dtype = items.empty() ? inner.dtype : items.front().dtype();
    return Datum::sequence(dtype, std::move(items));
  }
  if (type.kind == Kind::kMap && nb::isinstance<nb::dict>(value)) {
    const auto map = nb::borrow<nb::dict>(value);
    return Datum::map(to_tensor(map.keys(), type.dtype, caches),
                      to_tensor(map.values(), inner.dtype, caches));
  }
  return to_tensor(value, type.dtype, caches);
}

// As `from_text`, at a fraction of its cost.
std::string to_name(nb::handle key) {
  Py_ssize_t size = 0;
  if (const char* text = PyUnicode_AsUTF8AndSize(key.ptr(), &size)) return {text, static_cast<size_t>(size)};
  PyErr_Clear();
  return from_text(key);
}

nb::list to_list(std::span<const std::string> strings) {
  nb::list list;
  for (const std::string& text : strings) list.append(to_str(text));
  return list;
}

nb::object to_array(const Tensor& tensor) {
  const nb::object shape = tuple_of_sizes(tensor.shape());
  const nb::handle dtype = numpy_dtype(tensor.dtype());
  if (tensor.dtype() == DType::kString) {
    return numpy().asarray(to_list(tensor.strings()), dtype).attr("reshape")(shape);
  }
  // A tensor may share its storage with an input, a weight or another output.
  nb::object array = numpy().empty(shape, dtype);
  if (const SpacedBytes* blocks = tensor.spaced()) {
    blocks->copy_to(Buffer(array).data(), blocks->block_size);
  } else {
    std::copy_n(tensor.bytes().data(), tensor.bytes().size(), Buffer(array).data());
  }
  return array;
}

// Without a copy. Nothing else may refer to the memory, since the array is writable.
nb::object adopted_array(const Tensor& tensor, const std::shared_ptr<const void>& owner) {
  using Owner = std::shared_ptr<const void>;
  const nb::capsule keeper(new Owner(owner), [](void* kept) noexcept { delete static_cast<Owner*>(kept); });
  auto* data = const_cast<char*>(tensor.bytes().data());  // NOLINT(cppcoreguidelines-pro-type-const-cast)
  const nb::ndarray<nb::numpy, uint8_t> bytes(data, {tensor.bytes().size()}, keeper);
  return numpy().ndarray(tuple_of_sizes(tensor.shape()), numpy_dtype(tensor.dtype()), bytes);
}

// A classifier gives a small map for each row, for which a detour through NumPy would take most of the time.
nb::list to_list(const Tensor& tensor) {
  nb::list items;
  if (tensor.dtype() == DType::kInt64) {
    for (const int64_t item : tensor.as<int64_t>()) items.append(item);
  } else if (tensor.dtype() == DType::kFloat) {
    for (const float item : tensor.as<float>()) items.append(item);
  } else {
    return nb::list(to_array(tensor).attr("ravel")().attr("tolist")());
  }
  return items;
}

// A dict for each row of values, in the order of the keys, as ONNX Runtime gives it.
nb::list to_dicts(const Tensor& keys, const Tensor& values, int64_t rows) {
  std::vector<std::pair<nb::object, size_t>> sorted;
  for (const nb::handle key : to_list(keys)) sorted.emplace_back(nb::borrow(key), sorted.size());
  std::ranges::stable_sort(sorted, [](const auto& a, const auto& b) { return a.first < b.first; });
  const nb::list numbers = to_list(values);
  nb::list dicts;
  for (int64_t row = 0; row < rows; ++row) {
    nb::dict dict;
    for (const auto& [key, column] : sorted) dict[key] = numbers[row * sorted.size() + column];
    dicts.append(dict);
  }
  return dicts;
}

void add_empty_optionals(const std::vector<std::string>& names, Feeds& feeds) {
  if (names.empty()) return;
  const FeedIndex given(feeds);
  Feeds absent;
  for (const std::string& name : names) {
    if (!given.find(name)) absent.push_back({name, Datum::empty_optional()});
  }
  feeds.insert(feeds.end(), absent.begin(), absent.end());
}

}  // namespace

DeclaredInputs::DeclaredInputs(const Model& model) {
  for (const Port& port : model.graph->inputs()) {
    types_.emplace(port.value->name(), &port.declared.type);
    if (port.declared.type.kind == Kind::kOptional) optionals_.push_back(port.value->name());
  }
}

const Type& DeclaredInputs::type_of(std::string_view name) const {
  const auto entry = types_.find(name);
  return entry != types_.end() ? *entry->second : kUndeclared;
}

Feeds to_feeds(const nb::dict& values, const Model& model) { return to_feeds(values, DeclaredInputs(model)); }

Feeds to_feeds(const nb::dict& values, const DeclaredInputs& inputs) {
  CacheImporter caches;
  Feeds feeds;
  feeds.reserve(values.size());
  for (const auto [key, value] : values) {
    if (value.is_none()) continue;
    std::string name = to_name(key);
    try {
      Datum datum = to_datum(value, inputs.type_of(name), caches);
      feeds.push_back({std::move(name), std::move(datum)});
    } catch (const Error& error) {
      throw error.at("input " + quote(name));
    }
  }
  add_empty_optionals(inputs.optionals(), feeds);
  return feeds;
}

nb::object to_python(const Datum& datum, CacheExporter& caches) {
  if (datum.kind() != Kind::kTensor) return to_python(datum);
  const Tensor& tensor = datum.tensor();
  if (const CacheExporter::Place* place = caches.place_of(tensor))
    return numpy().ndarray(place->shape, numpy_dtype(tensor.dtype()), place->buffer, place->offset,
                           place->strides);
  const std::shared_ptr<const void> owner = tensor.unshared_owner();
  return engine::OutputMemory::is_pooled(owner) ? adopted_array(tensor, owner) : to_array(tensor);
}

nb::object to_python(const Datum& datum) {
  switch (datum.kind()) {
    case Kind::kTensor:
      return to_array(datum.tensor());
    case Kind::kMap:
      return to_dicts(datum.keys(), datum.values(), 1)[0];
    case Kind::kOptional:
      return datum.length() == 0 ? nb::none() : to_python(datum.item(0));
    case Kind::kSequence: {
      if (datum.has_keys()) return to_dicts(datum.keys(), datum.values(), datum.length());
      nb::list items;
      for (const Datum& item : datum.items()) items.append(to_python(item));
      return items;
    }
    default:
      return nb::none();
  }
}

}  // namespace nnferry::python
