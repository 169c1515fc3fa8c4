#include "cli/guidance.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/error.h"
#include "base/near_names.h"
#include "base/text.h"
#include "cli/terminal.h"

namespace nnferry::cli {
namespace {

constexpr size_t kColumns = 79;

[[noreturn]] void refuse(std::string what, std::string remedy) {
  throw Error(ErrorKind::kBadInput, std::move(what), std::move(remedy));
}

}  // namespace

std::string help_paragraph(std::string_view text) { return wrapped(text, kColumns, 0) + "\n"; }

std::string help_list(std::string_view heading, const std::vector<HelpEntry>& entries) {
  if (entries.empty()) return "";
  size_t width = 0;
  for (const HelpEntry& entry : entries) width = std::max(width, entry.term.size());
  std::string text = fmt::format("\n{}:\n", heading);
  for (const HelpEntry& entry : entries)
    text += wrapped(fmt::format("  {:<{}}  {}\n", entry.term, width, entry.meaning), kColumns, width + 4);
  return text;
}

void fail_on_command(const std::string& word, std::span<const std::string> commands) {
  if (word.starts_with('-'))
    refuse(quote(word) + " is no option of nnferry itself", "put a command first; see `nnferry --help`");
  std::string remedy = suggest_names(word, commands);
  std::error_code absent;
  if (remedy.empty() && std::filesystem::exists(word, absent))
    remedy = fmt::format("put a command first, as in `nnferry inspect {}`", printable(word));
  refuse("there is no command " + quote(word),
         remedy.empty() ? "the commands are " + join(commands) : remedy);
}

void fail_on_word(const std::string& word, const std::string& command, std::span<const std::string> options,
                  bool lacks_output) {
  const std::string see_help = fmt::format("see `nnferry {} --help`", command);
  if (word.starts_with('-')) {
    const std::string name = word.substr(0, word.find('='));
    const std::string suggestion = suggest_names(name, options);
    refuse(fmt::format("{} has no option {}", command, quote(name)),
           suggestion.empty() ? see_help : suggestion);
  }
  refuse(fmt::format("{} did not expect {}", command, quote(word)),
         lacks_output ? "name the output with -o" : "a list takes commas and no spaces; " + see_help);
}

void require_existing(const std::string& path) {
  namespace fs = std::filesystem;
  std::error_code error;
  if (path.empty() || fs::status(path, error).type() != fs::file_type::not_found) return;
  const std::string what = fmt::format("cannot read {}: {}", quote(path), error.message());
  const fs::path folder = fs::path(path).parent_path();
  const std::string typed = fs::path(path).filename().string();
  std::vector<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder.empty() ? "." : folder, error))
    names.push_back(entry.path().filename().string());
  std::erase(names, typed);  // it may be a dangling link
  refuse(what, suggest_names(typed, names));
}

}  // namespace nnferry::cli
