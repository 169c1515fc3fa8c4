#include "target/catalog.h"

#include <algorithm>
#include <filesystem>
#include <optional>

#include "base/codes.h"
#include "base/files/mapped_file.h"
#include "base/near_names.h"
#include "base/tensors/sizes.h"
#include "base/text.h"
#include "target/profile_file.h"

namespace nnferry::target {
namespace {

// "opencv-4.10" is the runtime "opencv" in version {4, 10}.
struct Release {
  std::string runtime;
  Ints version;

  static Release named(const std::string& name) {
    const size_t dash = name.rfind('-');
    if (dash == std::string::npos) return {name, {}};
    Release release = {name.substr(0, dash), {}};
    for (const std::string_view part : split(std::string_view(name).substr(dash + 1), '.')) {
      const std::optional<int64_t> number = parse_integer(part);
      if (!number) return {name, {}};
      release.version.push_back(*number);
    }
    return release;
  }

  // As far as both go: 5 agrees with 5.1, and so does 5.1.0.95.
  bool agrees_with(const Release& other) const {
    const size_t length = std::min(version.size(), other.version.size());
    return std::equal(version.begin(), version.begin() + length, other.version.begin());
  }

  auto operator<=>(const Release&) const = default;
};

struct ShippedProfile {
  std::string name;
  std::string_view text;

  Release release() const { return Release::named(name); }
};

std::vector<ShippedProfile> shipped_profiles() {
  std::vector<ShippedProfile> profiles = {
#include "profiles.inc"
  };
  std::ranges::sort(profiles, {}, &ShippedProfile::release);
  return profiles;
}

[[noreturn]] void fail_on_unknown_target(const std::string& name) {
  const std::vector<std::string> names = shipped_profile_names();
  std::vector<std::string> runtimes;
  for (const std::string& known : names) {
    const std::string runtime = Release::named(known).runtime;
    if (std::ranges::count(runtimes, runtime) == 0) runtimes.push_back(runtime);
  }
  const std::string near = suggest_names(Release::named(name).runtime, runtimes);
  fail("there is no target {}, and no such file; {}", quote(name),
       near.empty() ? "the targets are " + join(names) : near);
}

ShippedProfile choose_shipped(const std::string& name, std::vector<Problem>& notes) {
  const Release wanted = Release::named(lowercase(name));
  std::vector<ShippedProfile> own = shipped_profiles();
  std::erase_if(own,
                [&](const ShippedProfile& shipped) { return shipped.release().runtime != wanted.runtime; });
  if (own.empty()) fail_on_unknown_target(name);
  if (wanted.version.empty()) return own.back();

  const ShippedProfile* older = nullptr;
  for (const ShippedProfile& shipped : own) {
    if (shipped.release().agrees_with(wanted)) return shipped;
    if (shipped.release() < wanted) older = &shipped;
  }
  if (older == nullptr) {
    fail("there is no profile as old as {}; try {}, or measure one with `nnferry targets --probe`",
         quote(name), own.front().name);
  }
  notes.push_back(
      {.what = fmt::format("there is no profile of {}, so that of {} is used, the nearest older one",
                           printable(name), older->name),
       .code = Code::kOlderProfile});
  return *older;
}

// A shipped name wins over a file that happens to have it.
bool names_profile_file(const std::string& target, const std::filesystem::path& path) {
  if (target.find('/') != std::string::npos || lowercase(target).ends_with(".json")) return true;
  const std::string runtime = Release::named(lowercase(target)).runtime;
  const auto is_of_runtime = [&](const ShippedProfile& shipped) {
    return shipped.release().runtime == runtime;
  };
  std::error_code ignored;
  return std::ranges::none_of(shipped_profiles(), is_of_runtime) &&
         std::filesystem::is_regular_file(path, ignored);
}

constexpr size_t kMostExtendedFiles = 16;

// `extending` holds the files that led here, each extended by the one before it.
Profile load_profile(const std::string& target, std::vector<std::filesystem::path> extending,
                     std::vector<Problem>& notes) {
  const std::filesystem::path path = (extending.empty() ? "" : extending.back().parent_path()) / target;
  const auto load_base = [&](const std::string& base) { return load_profile(base, extending, notes); };
  const auto parse = [&](std::string_view text, const std::string& place, const std::string& default_name) {
    try {
      Profile profile = parse_profile(text, load_base);
      if (profile.name.empty()) profile.name = default_name;
      return profile;
    } catch (const Error& error) {
      throw error.at(printable(place));
    }
  };
  if (names_profile_file(target, path)) {
    std::error_code ignored;
    for (const std::filesystem::path& earlier : extending)
      require(!std::filesystem::equivalent(earlier, path, ignored), "{} extends itself", quote(target));
    require(extending.size() < kMostExtendedFiles, "more than {} files extend each other",
            kMostExtendedFiles);
    extending.push_back(path);
    return parse(map_file(path).view, path, path.stem());
  }
  const ShippedProfile shipped = choose_shipped(target, notes);
  return parse(shipped.text, shipped.name, shipped.name);
}

}  // namespace

FoundProfile find_profile(const std::string& target) {
  FoundProfile found;
  found.profile = std::make_shared<const Profile>(load_profile(target, {}, found.notes));
  return found;
}

const Profile& default_profile() {
  static const Profile kDefault = parse_profile(
#include "default_profile.json.inc"
      , /*load_base=*/{});
  return kDefault;
}

const Profile& onnxruntime_profile() {
  static const Profile kNewest = *find_profile("onnxruntime").profile;
  return kNewest;
}

std::vector<std::string> shipped_profile_names() {
  std::vector<std::string> names;
  for (const ShippedProfile& shipped : shipped_profiles()) names.push_back(shipped.name);
  return names;
}

}  // namespace nnferry::target
