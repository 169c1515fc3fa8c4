#pragma once

#include "api/commands/quantize.h"
#include "lossy/quantize/quantizer.h"

namespace nnferry {

// Adds the sizes and the times before and after to the report, for the whole model and for each layer.
void measure_savings(const std::shared_ptr<const Model>& original, const lossy::quant::Quantizer& quantizer,
                     const lossy::quant::SearchResult& search, const Feeds& sample, QuantizeReport& report);

}  // namespace nnferry
