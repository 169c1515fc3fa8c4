#pragma once

#include <nanobind/stl/optional.h>

#include <optional>
#include <vector>

#include "api/io/samples/picture_options.h"
#include "text.h"

namespace nnferry::python {

// `given` is a nnferry._arguments.Pictures.
inline PictureOptions to_picture_options(nb::handle given) {
  const auto numbers = [&](const char* name) {
    std::vector<double> values;
    for (const nb::handle value : nb::cast<nb::list>(given.attr(name)))
      values.push_back(nb::cast<double>(value));
    return values;
  };
  return {.resize = from_text(given.attr("resize")),
          .mean = numbers("mean"),
          .std = numbers("std"),
          .pixel_max = nb::cast<std::optional<double>>(given.attr("pixel_max")),
          .bgr = nb::cast<bool>(given.attr("bgr"))};
}

}  // namespace nnferry::python
