#pragma once

#include <cstdint>

#include "symbolic/dim.h"

namespace nnferry {

// Tells the unknowns that are made after it, such as those of a loop's body, from the older ones.
class Epoch {
 public:
  Epoch();

  // Whether an unknown occurs that is newer than this.
  bool occurs_in(const Dim& dim) const;

 private:
  uint64_t serial_;
};

}  // namespace nnferry
