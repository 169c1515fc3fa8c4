// The commands that describe a model, or what nnferry supports.

#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/shared_options.h"

namespace nnferry::cli {
namespace {

std::string check_framework(const std::string& text) {
  return text == "onnx" || text == "mxnet" ? "" : quote(text) + " is neither onnx nor mxnet";
}

}  // namespace

void add_inspect_command(CommandLine& line) {
  DrawingOptions& options = line.arguments.drawing;
  CLI::App& sub = line.add_model_command(Command::kInspect, "inspect",
                                         "Show a model's inputs, outputs, operators and cost, or draw it",
                                         "model.onnx --graph model.svg");
  CLI::Option* graph = sub.add_option("--graph", options.path,
                                      "Draw the graph with Graphviz: an .svg, .png, .pdf or .dot file")
                           ->type_name("FILE");
  CLI::Option* around =
      sub.add_option("--around", options.centre, "Draw only the neighbourhood of this node or value")
          ->type_name("NAME")
          ->needs(graph);
  sub.add_option("--radius", options.radius, "How many nodes before and after it (default: 3)")
      ->type_name("N")
      ->check(number_between(0, INT32_MAX))
      ->needs(around);
}

void add_check_command(CommandLine& line) {
  CLI::App& sub =
      line.add_model_command(Command::kCheck, "check", "List every violation of the ONNX standard",
                             "model.onnx --target opencv-4.10");
  add_target(sub, line.arguments.target, "Also list what this runtime does not take");
}

void add_targets_command(CommandLine& line) {
  CLI::App& sub =
      line.add_command(Command::kTargets, "targets", "List the runtimes that --target knows", "opencv-4.10");
  CLI::Option* target =
      sub.add_option("TARGET", line.arguments.target, "Show this profile in full: a name or a file")
          ->type_name("TARGET")
          ->check(check_target);
  add_probe(sub, line.arguments.probe)->excludes(target);
}

void add_ops_command(CommandLine& line) {
  line.add_command(Command::kOps, "ops", "List the supported operators", "mxnet")
      .add_option("FRAMEWORK", line.arguments.framework, "Only those of onnx or of mxnet")
      ->type_name("FRAMEWORK")
      ->check(check_framework);
}

}  // namespace nnferry::cli
