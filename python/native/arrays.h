#pragma once

// Run-time values as ONNX Runtime's Python package has them: a tensor is a NumPy array, a sequence a list, a
// map a dict, and an empty optional None. The functions need the GIL.

#include <nanobind/nanobind.h>

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/tensors/datum.h"
#include "cache_arrays.h"
#include "ir/model.h"

namespace nnferry::python {

// What a model declares of its inputs. The model must outlive it.
class DeclaredInputs {
 public:
  explicit DeclaredInputs(const Model& model);

  const Type& type_of(std::string_view name) const;
  const std::vector<std::string>& optionals() const { return optionals_; }

 private:
  std::unordered_map<std::string_view, const Type*> types_;
  std::vector<std::string> optionals_;
};

// Contiguous arrays are shared and kept alive, not copied. Nested lists and Python's scalars take the type
// that the model declares. Whether the feeds fit the model is not checked.
Feeds to_feeds(const nanobind::dict& values, const Model& model);
Feeds to_feeds(const nanobind::dict& values, const DeclaredInputs& inputs);

// The arrays own their memory.
nanobind::object to_python(const Datum& datum);
// The same for an output of a session, but a key-value cache or a large new result is not copied.
nanobind::object to_python(const Datum& datum, CacheExporter& caches);

}  // namespace nnferry::python
