#include "api/compile/destination.h"

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "base/files/atomic_file.h"
#include "base/options.h"
#include "base/text.h"
#include "compiler/output/header.h"
#include "compiler/output/sources.h"

namespace nnferry {
namespace {

constexpr size_t kLongestLibraryName = 200;

bool is_ascii_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool is_identifier_part(char c) { return is_ascii_letter(c) || (c >= '0' && c <= '9') || c == '_'; }

// Such a library would hide a header, a library or a function of the system's, such as timer_create.
constexpr std::string_view kReservedNames[] = {
    "aio",    "assert",  "c",        "cnd",    "complex",  "ctype",  "dl",     "epoll",  "errno",
    "error",  "fcntl",   "features", "float",  "inttypes", "limits", "locale", "m",      "malloc",
    "math",   "memfd",   "memory",   "mtx",    "pthread",  "rt",     "sched",  "sem",    "setjmp",
    "signal", "stdarg",  "stdbool",  "stddef", "stdint",   "stdio",  "stdlib", "string", "strings",
    "thrd",   "threads", "time",     "timer",  "timerfd",  "tss",    "unistd", "wchar"};

bool is_reserved_name(const std::string& name) { return std::ranges::count(kReservedNames, name) > 0; }

bool starts_with_marker(const std::filesystem::path& path, const std::string& name) {
  std::string line;
  if (std::filesystem::is_regular_file(path)) std::getline(std::ifstream(path), line);
  return line.find(compiler::marker_of(name)) != std::string::npos;
}

}  // namespace

std::string library_name(const Source& source, const std::string& chosen) {
  if (!chosen.empty()) {
    require(is_ascii_letter(chosen.front()) && std::ranges::all_of(chosen, is_identifier_part) &&
                chosen.size() <= kLongestLibraryName,
            "{} cannot start the names of C functions; give {} a letter, and then letters, digits and "
            "underscores",
            quote(chosen), Option::kName);
    require(!is_reserved_name(chosen), "the C library has the name {} already; give {} another",
            quote(chosen), Option::kName);
    return chosen;
  }
  const std::filesystem::path path = std::filesystem::path(source.path).lexically_normal();
  std::string name =
      (path.has_filename() ? path : path.parent_path()).stem().string().substr(0, kLongestLibraryName);
  if (name.ends_with("-symbol")) name.resize(name.rfind('-'));
  std::ranges::replace_if(name, std::not_fn(is_identifier_part), '_');
  if (name.find_first_not_of('_') == std::string::npos) return "model";
  return is_ascii_letter(name.front()) && !is_reserved_name(name) ? name : "model_" + name;
}

std::vector<std::string> files_of_library(const std::string& name, bool has_binaries, bool has_sources) {
  std::vector<std::string> files = {name + ".h"};
  if (has_binaries) files.insert(files.end(), {"lib" + name + ".a", "lib" + name + ".so"});
  if (has_sources) files.insert(files.end(), {"CMakeLists.txt", compiler::sources_folder_of(name)});
  return files;
}

void require_replaceable(const std::string& folder, const std::string& name,
                         const std::vector<std::string>& files) {
  require(!folder.empty(), "{} is empty; name a folder", Option::kOutput);
  const std::filesystem::path root = folder;
  for (const std::string& file : files) {
    const bool is_source = file == "CMakeLists.txt" || file == compiler::sources_folder_of(name);
    require(!is_taken(root / file) ||
                starts_with_marker(root / (is_source ? "CMakeLists.txt" : name + ".h"), name),
            "{} exists, and is not from compiling {}; name another folder with {}",
            quote((root / file).string()), quote(name), Option::kOutput);
  }
  require(
      !is_taken(root / compiler::sources_folder_of(name)) || compiler::are_sources_unchanged(root, name),
      "the sources in {} were changed, and would be replaced; remove them, or name another folder with {}",
      quote(folder), Option::kOutput);
  // They would stay beside the new header, and be taken for the new model.
  for (const std::string& file : files_of_library(name, true, true)) {
    const bool is_stale =
        std::ranges::count(files, file) == 0 && file != "CMakeLists.txt" && is_taken(root / file);
    require(!is_stale,
            "{} is from an earlier compilation, and would not be replaced; remove it, or name another folder "
            "with {}",
            quote((root / file).string()), Option::kOutput);
  }
}

}  // namespace nnferry
