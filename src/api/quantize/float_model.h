#pragma once

#include "api/commands/quantize.h"
#include "lossy/quantize/scheme.h"

namespace nnferry {

// The model to quantize: simplified, at an opset that has the scheme's operators, and legal for the target.
// These exact changes are verified on `sample` first, since the tolerance would hide their faults.
RewriteReport prepare_float_model(const Source& source, const QuantizeOptions& options,
                                  const lossy::quant::Scheme& scheme, const target::Profile* profile,
                                  const Feeds& sample);

}  // namespace nnferry
