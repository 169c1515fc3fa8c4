#include "cli/commands/command_line.h"

#include "base/text.h"

namespace nnferry::cli {
namespace {

std::string to_bytes(std::string size) {
  const std::string complaint = quote(size) + " is not a whole number with a unit, such as 500MB or 4GiB";
  if (size.starts_with('-')) throw CLI::ValidationError(complaint);
  try {
    CLI::AsSizeValue(true)(size);
  } catch (const CLI::ValidationError&) {
    throw CLI::ValidationError(complaint);
  }
  return size;
}

}  // namespace

std::string example_text(std::string_view call) { return fmt::format("Example:\n  nnferry {}", call); }

void CommandLine::add_json(CLI::App& command) {
  command.add_flag("--json", arguments.json, "Print one JSON document instead of text");
}

CLI::App& CommandLine::add_command(Command command, const std::string& name, const std::string& summary,
                                   const std::string& example) {
  CLI::App& sub = *app.add_subcommand(name, summary);
  sub.callback([this, command] { arguments.command = command; });
  sub.footer(example_text(name + " " + example));
  add_json(sub);
  return sub;
}

CLI::App& CommandLine::add_model_command(Command command, const std::string& name, const std::string& summary,
                                         const std::string& example) {
  CLI::App& sub = add_command(command, name, summary, example);
  sub.add_option("IN", arguments.source.path,
                 "An .onnx or .onnxtxt file, or an MXNet -symbol.json, its folder or its archive")
      ->required()
      ->type_name("IN");
  sub.add_option("--params", arguments.source.params_path,
                 "MXNet weights (default: the latest epoch next to the graph)")
      ->type_name("FILE");
  sub.add_option("--shape", shapes,
                 "An input's shape, such as data=batch,3,224,224; a name makes that dimension dynamic")
      ->type_name("NAME=DIMS")
      ->allow_extra_args(false);
  sub.add_option("--dtype", dtypes,
                 "An MXNet input's element type; when converting, that of any input or output")
      ->type_name("NAME=TYPE")
      ->allow_extra_args(false);
  sub.add_option("--outputs", arguments.source.outputs,
                 "End the model at these layers, such as fc1 or fc1_output")
      ->type_name("NAME,NAME")
      ->delimiter(',')
      ->allow_extra_args(false);
  sub.add_option("--max-memory", arguments.max_memory,
                 "Memory budget for runs, such as 500MB or 4GiB (default: the process's limit)")
      ->type_name("SIZE")
      ->transform(to_bytes);
  return sub;
}

}  // namespace nnferry::cli
