#include "api/reports/units.h"

#include "base/text.h"

namespace nnferry {
namespace {

std::string with_three_digits(double number) {
  return fmt::format("{:.{}f}", number, number >= 99.95 ? 0 : number >= 9.995 ? 1 : 2);
}

}  // namespace

std::string size_text(int64_t bytes) {
  if (bytes < 1000) return counted(bytes, "byte");
  double size = static_cast<double>(bytes) / 1000;
  for (const char* unit : {"kB", "MB"}) {
    if (size < 999.5) return with_three_digits(size) + " " + unit;
    size /= 1000;
  }
  return with_three_digits(size) + " GB";
}

std::string time_text(double milliseconds) {
  return (milliseconds < 1 ? fmt::format("{:.3f}", milliseconds) : with_three_digits(milliseconds)) + " ms";
}

}  // namespace nnferry
