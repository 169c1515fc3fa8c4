#include "cli/arguments.h"

#include <CLI/CLI.hpp>

#include "base/error.h"
#include "base/text.h"
#include "base/version.h"
#include "opset/target.h"
#include "simplify/pass.h"

namespace nnferry::cli {
namespace {

constexpr int kMaxThreads = 1024;

constexpr const char* kFooter =
    R"(A model is read by its content (ONNX, ONNX text or an MXNet -symbol.json) and written by its extension.
Exit status: 0 done; 1 the models differ or the check failed; 2 wrong call or bad input; 3 unsupported.

Example:
  nnferry convert model-symbol.json -o model.onnx --shape data=batch,3,224,224)";

class Parser {
 public:
  Parser() {
    app_.set_version_flag("--version", "nnferry " + std::string(program_version()));
    app_.require_subcommand(0, 1);
    app_.footer(kFooter);
    add_convert();
    add_simplify();
    add_diff();
    add_infer();
    add_extract();
    add_run();
    add_bench();
    add_model_command(Command::kInspect, "inspect",
                      "Show inputs, outputs, operators, parameters and multiply-adds", "model.onnx");
    add_model_command(Command::kCheck, "check", "List every violation of the ONNX standard", "model.onnx");
    add_command(Command::kOps, "ops", "List the supported operators", "mxnet")
        .add_option("framework", arguments_.framework, "Only those of one framework")
        ->check(CLI::IsMember({"onnx", "mxnet"}));
  }

  std::optional<Arguments> parse(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::Success& request) {
      app_.exit(request);
      return std::nullopt;
    } catch (const CLI::ParseError& error) {
      const std::string command =
          app_.get_subcommands().empty() ? "" : app_.get_subcommands().front()->get_name() + " ";
      fail("{}; see `nnferry {}--help`", printable(error.what()), command);
    }
    require(!app_.get_subcommands().empty(), "a command is needed\n\n{}", trim(app_.help()));
    for (const std::string& text : shapes_) arguments_.source.inputs.push_back(parse_shape_choice(text));
    for (const std::string& text : dtypes_) arguments_.source.inputs.push_back(parse_dtype_choice(text));
    return arguments_;
  }

 private:
  CLI::App& add_command(Command command, const std::string& name, const std::string& summary,
                        const std::string& example) {
    CLI::App& sub = *app_.add_subcommand(name, summary);
    sub.callback([this, command] { arguments_.command = command; });
    sub.footer(fmt::format("Example:\n  nnferry {} {}", name, example));
    sub.add_flag("--json", arguments_.json, "Print one JSON document instead of text");
    return sub;
  }

  CLI::App& add_model_command(Command command, const std::string& name, const std::string& summary,
                              const std::string& example) {
    CLI::App& sub = add_command(command, name, summary, example);
    sub.add_option("model", arguments_.source.path,
                   "An .onnx or .onnxtxt file, or an MXNet -symbol.json, its folder or its archive")
        ->required()
        ->type_name("IN");
    sub.add_option("--params", arguments_.source.params_path,
                   "MXNet weights (default: the last epoch beside the graph)")
        ->type_name("FILE");
    sub.add_option("--shape", shapes_,
                   "An input's shape, such as data=batch,3,224,224; a name is a free size")
        ->type_name("NAME=DIMS")
        ->allow_extra_args(false);
    sub.add_option("--dtype", dtypes_, "An MXNet input's element type (default: float32)")
        ->type_name("NAME=TYPE")
        ->allow_extra_args(false);
    sub.add_option("--outputs", arguments_.source.outputs,
                   "End the model at these layers, such as fc1 or fc1_output")
        ->type_name("NAME,NAME")
        ->delimiter(',')
        ->allow_extra_args(false);
    return sub;
  }

  static void add_inputs(CLI::App& sub, std::string& path, const std::string& purpose) {
    sub.add_option("--inputs", path,
                   purpose + ": an .npz, an .npy or a test-data folder (default: generated)")
        ->type_name("PATH");
  }

  static void add_threads(CLI::App& sub, int& threads) {
    sub.add_option("--threads", threads, "Threads to use (default: all that the process may)")
        ->type_name("N")
        ->check(CLI::Range(1, kMaxThreads).description(""));
  }

  static void add_model_output(CLI::App& sub, std::string& path) {
    sub.add_option("-o,--output", path, "An .onnx or .onnxtxt file")
        ->required()
        ->type_name("OUT")
        ->each([](const std::string& name) { require(!name.empty(), "-o is empty; name a file"); });
  }

  void add_convert() {
    ConvertOptions& options = arguments_.convert;
    CLI::App& sub =
        add_model_command(Command::kConvert, "convert", "Write a model as ONNX, and say what was checked",
                          "model-symbol.json -o model.onnx --shape data=batch,3,224,224");
    add_model_output(sub, options.output_path);
    sub.add_option("--opset", options.opset,
                   "The opset to write (default: 17 for MXNet, else the model's own)")
        ->type_name("N")
        ->check(CLI::Range(opset::kOldestTarget, newest_opset()).description(""));
    sub.add_option("--without", options.without,
                   "Decompose these operators, or all of a domain such as com.microsoft")
        ->type_name("OP,OP")
        ->delimiter(',')
        ->allow_extra_args(false);
    sub.add_flag("--float16", options.float16, "Compute in float16 where that is safe, and report the error");
    add_inputs(sub, options.samples.path, "Samples to verify with");
    sub.add_flag_callback(
        "--no-verify", [&options] { options.verify = false; }, "Do not run the model");
  }

  void add_simplify() {
    SimplifyOptions& options = arguments_.simplify;
    CLI::App& sub =
        add_model_command(Command::kSimplify, "simplify", "Make a model smaller, and say what was checked",
                          "model.onnx -o small.onnx");
    add_model_output(sub, options.output_path);
    sub.add_option("--skip", options.skipped, "Leave out these passes")
        ->type_name("PASS,PASS")
        ->delimiter(',')
        ->allow_extra_args(false);
    sub.add_option("--max-growth", options.max_growth, "What one fold may add to the file (default: 1 MiB)")
        ->type_name("BYTES");
    sub.add_flag("--keep-defaults", options.keep_defaults, "Weights that are also inputs stay inputs");
    sub.add_flag("--float16", options.float16, "Compute in float16 where that is safe, and report the error");
    add_inputs(sub, options.samples.path, "Samples to verify with");
    sub.add_flag_callback(
        "--no-verify", [&options] { options.verify = false; }, "Do not run the model");
    std::string passes = "Passes:\n";
    for (const simplify::Pass& pass : simplify::all_passes())
      passes += fmt::format("  {:<20}{}\n", pass.name, pass.summary);
    sub.footer(passes + "\n" + sub.get_footer());
  }

  void add_diff() {
    DiffOptions& options = arguments_.diff;
    CLI::App& sub = add_model_command(Command::kDiff, "diff", "Run two models, and show where they differ",
                                      "model.onnx converted.onnx --inputs in.npz");
    sub.add_option("other", options.other.path, "The model to compare it with")
        ->required()
        ->type_name("OTHER");
    sub.add_option("--other-params", options.other.params_path, "MXNet weights of the other model")
        ->type_name("FILE");
    add_inputs(sub, options.samples.path, "The inputs");
  }

  void add_infer() {
    CLI::App& sub =
        add_model_command(Command::kInfer, "infer", "Write the type and shape of every value into a model",
                          "model.onnx -o shaped.onnx --shape batch,3,height,width");
    add_model_output(sub, arguments_.infer_output_path);
  }

  void add_extract() {
    ExtractOptions& options = arguments_.extract;
    CLI::App& sub = add_model_command(Command::kExtract, "extract", "Cut out the part between named values",
                                      "model.onnx -o head.onnx --from features --to logits");
    add_model_output(sub, options.output_path);
    sub.add_option("--from", options.from, "A value to start at; repeatable (default: the model's inputs)")
        ->type_name("VALUE")
        ->allow_extra_args(false);
    sub.add_option("--to", options.to, "A value to end at; repeatable (default: the model's outputs)")
        ->type_name("VALUE")
        ->allow_extra_args(false);
    add_inputs(sub, options.samples.path, "Samples of the whole model to verify with");
    sub.add_flag_callback(
        "--no-verify", [&options] { options.verify = false; }, "Do not run the model");
  }

  void add_run() {
    RunOptions& options = arguments_.run;
    CLI::App& sub = add_model_command(Command::kRun, "run", "Run a model, and save or compare its outputs",
                                      "model.onnx --inputs in.npz --expect recorded.npz");
    add_inputs(sub, options.inputs_path, "The inputs");
    sub.add_option("-o,--output", options.output_path, "Save the outputs: an .npz, an .npy or a folder")
        ->type_name("PATH");
    sub.add_option("--expect", options.expected_path,
                   "Compare with recorded outputs, and exit with 1 if they differ")
        ->type_name("PATH");
    add_threads(sub, options.threads);
    sub.add_flag("--reference", options.reference,
                 "Use the plain reference kernels instead of the tuned engine");
  }

  void add_bench() {
    BenchOptions& options = arguments_.bench;
    CLI::App& sub = add_model_command(Command::kBench, "bench", "Time a model on the tuned engine",
                                      "model.onnx --shape 1,3,224,224 --threads 1 --profile");
    add_inputs(sub, options.inputs_path, "The inputs");
    sub.add_option("--more-inputs", options.more_inputs_paths,
                   "Further inputs that each timed run goes through; repeatable")
        ->type_name("PATH")
        ->allow_extra_args(false);
    sub.add_option("-o,--output", options.output_path, "Save the outputs for --inputs, after the timed runs")
        ->type_name("PATH");
    sub.add_option("--instruction-set", options.instruction_set,
                   "Hold the kernels to one, such as AVX2 (default: the processor's best)")
        ->type_name("NAME");
    add_threads(sub, options.threads);
    sub.add_option("--runs", options.runs, "Timed runs (default: a second's worth)")
        ->type_name("N")
        ->check(CLI::Range(1, INT32_MAX).description(""));
    sub.add_flag("--profile", options.profile, "Show the time and the kernel of each step");
  }

  CLI::App app_{
      "Carries a trained model to where it must run, and shows that it still computes the same thing.",
      "nnferry"};
  Arguments arguments_;
  std::vector<std::string> shapes_;
  std::vector<std::string> dtypes_;
};

}  // namespace

std::optional<Arguments> parse_arguments(int argc, char** argv) { return Parser().parse(argc, argv); }

}  // namespace nnferry::cli
