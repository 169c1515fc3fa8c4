// The commands that run a model.

#include <cctype>

#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/shared_options.h"

namespace nnferry::cli {
namespace {

void add_inputs(CLI::App& sub, std::string& path) {
  sub.add_option("--inputs", path,
                 "The inputs: an .npz, an .npy, a test-data folder or a picture (default: generated)")
      ->type_name("PATH");
}

}  // namespace

void add_diff_command(CommandLine& line) {
  DiffOptions& options = line.arguments.diff;
  CLI::App& sub = line.add_model_command(Command::kDiff, "diff", "Run two models, and show where they differ",
                                         "model.onnx converted.onnx --inputs in.npz");
  sub.add_option("OTHER", options.other.path, "The model to compare it with")->required()->type_name("OTHER");
  sub.add_option("--other-params", options.other.params_path, "MXNet weights of the other model")
      ->type_name("FILE");
  add_samples(sub, options.samples.path, "The inputs");
  add_picture_options(sub, options.samples.pictures);
  add_tolerance(sub, options.tolerance);
  add_python(sub, options.python);
}

void add_run_command(CommandLine& line) {
  RunOptions& options = line.arguments.run;
  CLI::App& sub = line.add_model_command(Command::kRun, "run", "Run a model, and save or compare its outputs",
                                         "model.onnx --inputs in.npz --expect recorded.npz");
  add_inputs(sub, options.inputs_path);
  add_picture_options(sub, options.pictures);
  sub.add_option("-o,--output", options.output_path, "Save the outputs: an .npz, an .npy or a folder")
      ->type_name("PATH");
  sub.add_option("--expect", options.expected_path,
                 "Compare with recorded outputs, and exit with 1 if they differ")
      ->type_name("PATH");
  add_tolerance(sub, options.tolerance);
  add_threads(sub, options.threads);
  sub.add_flag("--reference", options.reference,
               "Use the plain reference kernels instead of the optimized engine")
      ->excludes(add_precision(sub, options.precision));
}

void add_bench_command(CommandLine& line) {
  BenchOptions& options = line.arguments.bench;
  CLI::App& sub = line.add_model_command(Command::kBench, "bench", "Time a model on the optimized engine",
                                         "model.onnx --shape 1,3,224,224 --threads 1 --profile");
  add_inputs(sub, options.inputs_path);
  add_picture_options(sub, options.pictures);
  sub.add_option("--more-inputs", options.more_inputs_paths,
                 "More inputs to include in each timed run; repeatable")
      ->type_name("PATH")
      ->allow_extra_args(false);
  sub.add_option("-o,--output", options.output_path, "Save the outputs for --inputs, after the timed runs")
      ->type_name("PATH");
  sub.add_option("--instruction-set", options.instruction_set,
                 "Restrict the kernels to this set, such as AVX2 (default: the best available)")
      ->type_name("NAME")
      ->transform([](std::string name) {
        for (char& letter : name)
          letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
        return printable(name);
      });
  add_threads(sub, options.threads);
  add_precision(sub, options.precision);
  sub.add_option("--runs", options.runs, "Timed runs (default: as many as fit in a second)")
      ->type_name("N")
      ->check(number_between(1, INT32_MAX));
  sub.add_flag("--profile", options.profile, "Show the time and the kernel of each step");
}

}  // namespace nnferry::cli
