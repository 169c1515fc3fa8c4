#include "lossy/fidelity/fidelity.h"

#include <algorithm>
#include <cmath>

#include "base/options.h"
#include "base/text.h"

namespace nnferry::lossy {
namespace {

struct MeasureRow {
  Measure measure;
  std::string_view name;
  double tolerance;
  double tolerance_of_4_bits;
};

constexpr MeasureRow kMeasures[] = {
    {Measure::kClasses, "classes", 0.015, 0.05},
    {Measure::kEmbedding, "embedding", 0.002, 0.01},
    {Measure::kValues, "values", 0.1, 0.2},
    {Measure::kLargest, "largest", 0.05, 0.1},
};

const MeasureRow& row_of(Measure measure) {
  return *std::ranges::find(kMeasures, measure, &MeasureRow::measure);
}

// Rounded down, so that it never claims more than was measured.
double floored(double value, double unit) { return std::floor(value / unit) * unit; }

}  // namespace

std::string_view name_of(Measure measure) { return row_of(measure).name; }

Measure measure_named(std::string_view name) {
  const MeasureRow* row = std::ranges::find(kMeasures, name, &MeasureRow::name);
  require(row != std::end(kMeasures), "there is no measure {}; give {} classes, embedding, values or largest",
          quote(name), Option::kMeasure);
  return row->measure;
}

double default_tolerance_of(Measure measure, int weight_bits) {
  return weight_bits == 4 ? row_of(measure).tolerance_of_4_bits : row_of(measure).tolerance;
}

double Fidelity::share_of_tolerance() const {
  if (error == 0) return 0;
  // A cosine falls with the square of the noise.
  return measure == Measure::kEmbedding ? std::sqrt(error / tolerance) : error / tolerance;
}

std::string Fidelity::text() const {
  if (!std::isfinite(error)) return "other shapes, or numbers that are not finite";
  switch (measure) {
    case Measure::kClasses:
      return fmt::format("top-1 agreement in {} of {}, and {:.1f}% expected on new samples", agreeing_answers,
                         counted(answers, "answer"), floored(100 * expected_agreement, 0.1));
    case Measure::kEmbedding:
      return fmt::format("mean cosine {:.4f}, worst {:.4f}", floored(mean_cosine, 1e-4),
                         floored(worst_cosine, 1e-4));
    case Measure::kValues:
      return fmt::format("an error of {:.2g}% in the worst channel, number {}", 100 * error, worst_channel);
    case Measure::kLargest:
      break;
  }
  return fmt::format("a largest error of {:.2g}%", 100 * error);
}

}  // namespace nnferry::lossy
