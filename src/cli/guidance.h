#pragma once

// Help pages, and the messages for mistyped commands, options and paths.

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace nnferry::cli {

struct HelpEntry {
  std::string term;
  std::string meaning;
};

// Both fit 80 columns, and end in a line break.
std::string help_paragraph(std::string_view text);
std::string help_list(std::string_view heading, const std::vector<HelpEntry>& entries);

[[noreturn]] void fail_on_command(const std::string& word, std::span<const std::string> commands);
// `word` is the first that `command` did not take. `options` are its long ones, with their dashes.
[[noreturn]] void fail_on_word(const std::string& word, const std::string& command,
                               std::span<const std::string> options, bool lacks_output);

// Fails if the path does not exist, and suggests similar names in its folder. An empty path is accepted.
void require_existing(const std::string& path);

}  // namespace nnferry::cli
