#pragma once

#include "engine/lowering/lowering.h"
#include "rewrite/recognize/recognize.h"

namespace nnferry::engine {

// What the recognizers of rewrite/ need to know. `constants` must outlive it.
inline ConstantLookup lookup_in(const Constants& constants) {
  return [&constants](const Value* value) {
    const Datum* datum = constants.find(value);
    return datum && datum->kind() == Kind::kTensor ? &datum->tensor() : nullptr;
  };
}

}  // namespace nnferry::engine
