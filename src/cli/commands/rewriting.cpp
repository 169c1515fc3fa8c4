// The commands that write a model with the same numbers.

#include "cli/commands/commands.h"
#include "cli/guidance.h"
#include "cli/shared_options.h"
#include "simplify/pass.h"

namespace nnferry::cli {

void add_convert_command(CommandLine& line) {
  CLI::App& sub = line.add_model_command(Command::kConvert, "convert",
                                         "Change a model's format or opset, and verify the result",
                                         "model-symbol.json -o model.onnx --shape batch,3,224,224");
  add_rewrite_options(sub, line.arguments.rewrite);
}

void add_simplify_command(CommandLine& line) {
  CLI::App& sub =
      line.add_model_command(Command::kSimplify, "simplify", "Make a model smaller, and verify the result",
                             "model.onnx -o small.onnx");
  add_rewrite_options(sub, line.arguments.rewrite);
  std::vector<HelpEntry> passes;
  for (const simplify::Pass& pass : simplify::all_passes())
    passes.push_back({std::string(pass.name), std::string(pass.summary)});
  sub.footer(help_list("Passes", passes).substr(1) + "\n" + sub.get_footer());
}

void add_infer_command(CommandLine& line) {
  CLI::App& sub =
      line.add_model_command(Command::kInfer, "infer", "Write the type and shape of every value into a model",
                             "model.onnx -o shaped.onnx --shape batch,3,height,width");
  add_model_output(sub, line.arguments.infer_output_path, "An .onnx or .onnxtxt file");
}

void add_extract_command(CommandLine& line) {
  CLI::App& sub = line.add_model_command(Command::kExtract, "extract", "Extract a subgraph by value names",
                                         "model.onnx -o head.onnx --from features --to logits");
  add_rewrite_options(sub, line.arguments.rewrite);
}

}  // namespace nnferry::cli
