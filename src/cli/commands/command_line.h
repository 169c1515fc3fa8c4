#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "cli/arguments.h"

namespace nnferry::cli {

// The commands and their options, and the variables that parsing fills.
struct CommandLine {
  // `example` is a call without the command's name, for its help.
  CLI::App& add_command(Command command, const std::string& name, const std::string& summary,
                        const std::string& example);
  // With IN, and the options for loading it.
  CLI::App& add_model_command(Command command, const std::string& name, const std::string& summary,
                              const std::string& example);
  void add_json(CLI::App& command);

  CLI::App app{"Converts trained models, and verifies that they still compute the same outputs.", "nnferry"};
  Arguments arguments;
  std::vector<std::string> shapes;
  std::vector<std::string> dtypes;
};

// The end of a help page.
std::string example_text(std::string_view call);

}  // namespace nnferry::cli
