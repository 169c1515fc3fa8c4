#pragma once

// Names of values and files need not be UTF-8. Like Python's own file names, they are converted with
// surrogate escapes, so that they survive a round trip.

#include <string>
#include <string_view>
#include <vector>

#include "bindings.h"

namespace nnferry::python {

inline nb::str to_str(std::string_view text) {
  PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape");
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

// From a str or bytes.
inline std::string from_text(nb::handle text) {
  if (nb::isinstance<nb::str>(text)) return from_text(text.attr("encode")("utf-8", "surrogateescape"));
  if (!nb::isinstance<nb::bytes>(text))
    throw nb::type_error(nb::str("a name is a str, not {!r}").format(text).c_str());
  const auto bytes = nb::borrow<nb::bytes>(text);
  return {bytes.c_str(), bytes.size()};
}

inline std::vector<std::string> from_texts(nb::handle texts) {
  std::vector<std::string> result;
  for (const nb::handle text : texts) result.push_back(from_text(text));
  return result;
}

template <class Items, class Convert>
nb::tuple to_tuple(const Items& items, Convert convert) {
  nb::list list;
  for (const auto& item : items) list.append(convert(item));
  return nb::tuple(list);
}

}  // namespace nnferry::python
