#include "cli/commands/commands.h"
#include "cli/shared_options.h"

namespace nnferry::cli {

void add_compile_command(CommandLine& line) {
  CompileOptions& options = line.arguments.compile;
  CLI::App& sub = line.add_model_command(Command::kCompile, "compile",
                                         "Write a model as a C library that needs no runtime",
                                         "model.onnx -o lib --shape batch,3,8,8 --sizes batch=1,4");
  sub.add_option("-o,--output", options.folder, "The folder for NAME.h, libNAME.a and libNAME.so")
      ->required()
      ->type_name("FOLDER");
  sub.add_option("--name", options.name, "The start of its file and function names (default: the model's)")
      ->type_name("NAME")
      ->each([](const std::string& name) { require(!name.empty(), "--name is empty"); });
  sub.add_option("--cpu", options.cpu, "native (default), x86-64, x86-64-v2, x86-64-v3, x86-64-v4 or aarch64")
      ->type_name("CPU");
  const auto add_sizes = [&options](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) options.sizes.push_back(parse_size_choice(text));
  };
  sub.add_option_function<std::vector<std::string>>(
         "--sizes", add_sizes, "Compile for each of these values of a free size; repeatable")
      ->type_name("SIZE=N,N")
      ->allow_extra_args(false);
  sub.add_flag("--source", options.writes_sources,
               "Also write sources and a CMake file, for a cross compiler");
  add_precision(sub, options.precision);
  add_edits(sub, options.rewrite.edits);
  add_checks(sub, options.rewrite);
}

}  // namespace nnferry::cli
