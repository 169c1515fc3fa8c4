#pragma once

// The two files of a checkpoint, as MXNet 1.x writes them.

#include <span>
#include <string>

#include "base/files/atomic_file.h"
#include "mxnet/files/params.h"
#include "mxnet/files/symbol.h"

namespace nnferry::mxnet {

// MXNet's number for an element type. Refuses a type that its operators lack.
int32_t flag_of(DType type);

std::string symbol_json(const Symbol& symbol);

void write_params(std::span<const NamedArray> arrays, AtomicFile& file);

}  // namespace nnferry::mxnet
