#pragma once

// What the text and the page both say of a QuantizeReport.

#include <string>
#include <vector>

#include "api/commands/quantize.h"
#include "api/reports/units.h"

namespace nnferry {

// "3.9 times smaller" and "1.2 times slower". Empty if either figure is zero.
std::string size_change_text(const BeforeAndAfter<int64_t>& bytes);
std::string time_change_text(const BeforeAndAfter<double>& milliseconds);

// Layers that have more bits than were asked for, for one reason.
struct KeptLayers {
  std::string precision;
  std::string reason;
  std::vector<size_t> indices;  // in the report's layers
};

// The largest group comes first.
std::vector<KeptLayers> kept_layers(const QuantizeReport& report);
// "48 in int8, 5 in float32"
std::string precision_counts_text(const QuantizeReport& report);

// The report's verification without the findings that are shown on their own: the fidelity of each output,
// and the note that the result is slower.
Verification other_findings(const QuantizeReport& report);
// That note, or empty.
std::string slower_note(const QuantizeReport& report);

}  // namespace nnferry
