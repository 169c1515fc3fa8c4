#pragma once

#include <cstdint>

#include "symbolic/dim.h"

namespace nnferry {

// Marks a point in time, to tell the unknown sizes created later, such as in a loop's body, from older ones.
class UnknownsMarker {
 public:
  UnknownsMarker();

  // Whether `dim` involves an unknown that was created after this marker.
  bool has_newer_unknown(const Dim& dim) const;

 private:
  uint64_t serial_;
};

}  // namespace nnferry
