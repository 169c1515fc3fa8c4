#include "base/text.h"
#include "cli/reports/reports.h"
#include "cli/reports/table.h"
#include "cli/terminal.h"
#include "target/profile_file.h"
#include "target/wording.h"

namespace nnferry::cli {
namespace {

std::string yes_or_no(bool flag) { return flag ? "yes" : "no"; }

std::string port_types(const std::optional<target::DTypes>& types) {
  return types ? target::either(*types) : "any";
}

void print_profile(const target::Profile& profile) {
  std::vector<std::string> opsets;
  for (const auto& [domain, range] : profile.opsets)
    opsets.push_back(fmt::format("{} {}", domain.empty() ? "ai.onnx" : printable(domain), to_string(range)));
  if (!profile.description.empty()) print_line(printable(profile.description) + "\n");
  print_table(
      {{"name", printable(profile.name)},
       {"runtime", profile.runtime.empty() ? "none" : printable(profile.runtime + " " + profile.version)},
       {"probed", profile.probed ? "yes" : "no, it was not probed in the real runtime"},
       {"opsets", join(opsets)},
       {"IR version", profile.ir_version ? fmt::format("up to {}", *profile.ir_version) : "any"},
       {"external data", yes_or_no(profile.external_data)},
       {"free sizes", yes_or_no(profile.free_sizes)},
       {"folds shapes", yes_or_no(profile.folds_shapes)},
       {"input types", port_types(profile.input_types)},
       {"output types", port_types(profile.output_types)}},
      "<<");
  fmt::print("\noperators\n");
  for (const auto& [key, forms] : profile.operators)
    fmt::print("  {}\n", printable(target::operator_entry_text(key, forms)));
  if (!profile.avoid.empty()) fmt::print("\npatterns to avoid\n");
  for (const target::Avoided& avoided : profile.avoid)
    fmt::print("  {}\n", printable(target::avoid_entry_text(avoided)));
}

}  // namespace

void print_text(const TargetList& list) {
  if (list.is_one_named) return print_profile(*list.profiles.front());
  std::vector<Row> rows = {{"target", "version", "opsets", "sizes", "profile"}};
  for (const auto& profile : list.profiles) {
    rows.push_back({profile->name, profile->version, to_string(standard_opsets(*profile)),
                    profile->free_sizes ? "free" : "fixed", profile->probed ? "probed" : "not probed"});
  }
  print_table(rows, "<<<<<");
}

void print_text(const ProbeReport& report) {
  fmt::print("wrote {} for {}: {} of {} failed\n", printable(report.output_path),
             printable(report.profile->description), report.failures.size(),
             counted(report.form_count, "form"));
}

}  // namespace nnferry::cli
