#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/shared_options.h"

namespace nnferry::cli {
namespace {

void add_choice(CLI::App& command, const std::string& name, std::string& choice,
                const std::vector<std::string>& choices, const std::string& type,
                const std::string& meaning) {
  command.add_option(name, choice, meaning)->type_name(type)->check([choices](const std::string& text) {
    return std::ranges::count(choices, text) > 0 ? "" : quote(text) + " is not one of " + join(choices);
  });
}

}  // namespace

void add_quantize_command(CommandLine& line) {
  QuantizeOptions& options = line.arguments.quantize;
  CLI::App& sub = line.add_model_command(Command::kQuantize, "quantize",
                                         "Compute in 8 or 4 bits, and keep the error within a tolerance",
                                         "float.onnx -o int8.onnx --inputs samples.npz --report r.html");
  add_model_output(sub, options.output_path, "An .onnx or .onnxtxt file");
  sub.add_option("--inputs", options.samples.path,
                 "Real samples, about 100: a folder of .npz files or of pictures, or arrays with many rows")
      ->required()
      ->type_name("PATH");
  add_picture_options(sub, options.samples.pictures);
  add_choice(sub, "--weights", options.weights, {"int8", "int4"}, "int8|int4",
             "Quantize only the weights (default: weights and activations, to 8 bits)");
  add_tolerance(sub, options.tolerance);
  sub.get_option("--tolerance")
      ->description("The largest error allowed in an output, by its measure (default: one for each measure)");
  add_choice(sub, "--measure", options.measure, {"classes", "embedding", "values", "largest"}, "NAME",
             "Compare outputs by classes, embedding, values or largest (default: what suits each)");
  add_target(sub, options.target, "Use the scheme that this runtime wants");
  add_python(sub, options.python);
  sub.add_option("--report", options.report_path, "Draw each layer's error and time on an .html page")
      ->type_name("FILE")
      ->each([](const std::string& name) { require(!name.empty(), "--report is empty; name a file"); });
  sub.add_flag("--strict", options.strict, "Exit with 4 unless verification passes");
  add_threads(sub, options.threads);
}

}  // namespace nnferry::cli
