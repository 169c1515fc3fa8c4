#include <algorithm>
#include <functional>

#include "base/error.h"
#include "base/text.h"
#include "schema/schema.h"
#include "target/file/operator_entries.h"
#include "target/file/plain_entries.h"
#include "target/profile_file.h"

namespace nnferry::target {
namespace {

void read_opsets(const JsonEntry& entry, Profile& profile) {
  for (const JsonEntry& member : entry.members()) {
    const std::string domain(canonical_domain(member.key()));
    if (lowercase(domain) == "onnx" || lowercase(domain) == "default")
      member.reject("there is no such domain", "the default one is 'ai.onnx'");
    if (member.is(JsonType::kFlag) && !member.flag()) {
      profile.opsets.erase(domain);
    } else {
      profile.opsets[domain] = read_interval(member);
    }
  }
  if (!profile.opsets.contains("")) entry.reject("the default domain 'ai.onnx' is missing");
}

// A misspelled domain would pass for a vendor's, and the range would silently not apply.
void require_operators_of_domains(const JsonEntry& opsets, const Profile& profile) {
  for (const JsonEntry& member : opsets.members()) {
    const std::string& domain = member.key();
    const auto covers_it = [&](const auto& entry) {
      return domain_in_key(entry.first) == domain ||
             (entry.first == kOtherOperators && !entry.second.empty());
    };
    if (profile.opsets.contains(domain) && newest_opset(domain) == 0 &&
        std::ranges::none_of(profile.operators, covers_it))
      member.reject("nnferry does not know this domain, and no operator has it", "check its spelling");
  }
}

// With null, a profile lifts the limit of the one that it extends.
template <class Read>
auto read_limit(const JsonEntry& entry, Read read) {
  return entry.is(JsonType::kNull) ? std::nullopt : std::optional(std::invoke(read, entry));
}

Profile read_base(const JsonEntry& root, const BaseLoader& load_base) {
  const JsonEntry* extends = root.member("extends");
  if (extends == nullptr) {
    required_member(root, "opsets");
    required_member(root, "operators");
    return {};
  }
  const std::string& name = extends->text();
  try {
    Profile base = load_base(name);
    base.name.clear();
    base.description.clear();
    base.probed = false;
    return base;
  } catch (const Error& error) {
    extends->reject(error.problems().front().text());
  }
}

}  // namespace

Profile parse_profile(std::string_view text, const BaseLoader& load_base) {
  const JsonEntry root = JsonEntry::parse(text);
  if (const JsonEntry& format = required_member(root, "format"); format.whole_number() != kProfileFormat) {
    format.reject(fmt::format("this release reads format {}, not {}", kProfileFormat, format.whole_number()),
                  format.whole_number() > kProfileFormat ? "use a newer nnferry" : "");
  }
  root.allow_keys(Words{"format", "name", "extends", "runtime", "version", "description", "probed", "opsets",
                        "ir_version", "external_data", "free_sizes", "unused_inputs", "computes_in_float16",
                        "folds_shapes", "skipped_passes", "input_types", "output_types", "operators",
                        "avoid"});
  Profile profile = read_base(root, load_base);
  for (const JsonEntry& member : root.members()) {
    const std::string& key = member.key();
    if (key == "name") profile.name = member.text();
    if (key == "runtime") profile.runtime = member.text();
    if (key == "version") profile.version = member.text();
    if (key == "description") profile.description = member.text();
    if (key == "probed") profile.probed = member.flag();
    if (key == "opsets") read_opsets(member, profile);
    if (key == "ir_version") profile.ir_version = read_limit(member, &JsonEntry::whole_number);
    if (key == "external_data") profile.external_data = member.flag();
    if (key == "free_sizes") profile.free_sizes = member.flag();
    if (key == "unused_inputs") profile.unused_inputs = member.flag();
    if (key == "computes_in_float16") profile.computes_in_float16 = member.flag();
    if (key == "folds_shapes") profile.folds_shapes = member.flag();
    if (key == "skipped_passes") profile.skipped_passes = read_names(member, nullptr, "pass");
    if (key == "input_types") profile.input_types = read_limit(member, read_types);
    if (key == "output_types") profile.output_types = read_limit(member, read_types);
  }
  // These come last, since they depend on the domains.
  if (const JsonEntry* operators = root.member("operators")) {
    for (const JsonEntry& member : operators->members()) read_operator(member, profile);
  }
  if (const JsonEntry* opsets = root.member("opsets")) require_operators_of_domains(*opsets, profile);
  if (const JsonEntry* avoid = root.member("avoid")) {
    for (const JsonEntry& item : avoid->items()) profile.avoid.push_back(read_avoided(item, profile));
  }
  return profile;
}

}  // namespace nnferry::target
