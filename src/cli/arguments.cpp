#include "cli/arguments.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cctype>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/guidance.h"
#include "cli/reports.h"
#include "cli/shared_options.h"
#include "runtime/thread_pool.h"
#include "simplify/pass.h"

namespace nnferry::cli {
namespace {

constexpr const char* kOverview =
    "An input's format (ONNX, ONNX text or MXNet) is detected; an output's follows its file extension. "
    "`nnferry COMMAND --help` lists a command's options. Exit status: 0 done; 1 the models differ or "
    "the check failed; 2 bad usage or bad input; 3 unsupported; 4 not verified, by diff or with --strict.";

// CLI11's own pages are wider than a terminal, and differ among its versions.
std::string help_page(const CLI::App* app, const std::string& /*name*/, CLI::AppFormatMode /*mode*/) {
  const bool is_command = app->get_parent() != nullptr;
  std::string usage = is_command ? app->get_name() : "COMMAND";
  std::vector<HelpEntry> commands;
  for (const CLI::App* sub : app->get_subcommands({}))
    commands.push_back({sub->get_name(), sub->get_description()});
  std::vector<HelpEntry> operands;
  std::vector<HelpEntry> options;
  for (const CLI::Option* option : app->get_options()) {
    const std::string type = option->get_type_name();
    const std::string value = option->get_items_expected_max() > 0 ? " " + type : "";
    if (option->get_positional()) {
      operands.push_back({type, option->get_description()});
      usage += option->get_required() ? value : " [" + type + "]";
    } else {
      options.push_back({option->get_name(false, true) + value, option->get_description()});
      if (option->get_required()) usage += " -" + option->get_snames().front() + value;
    }
  }
  return help_paragraph(app->get_description()) + fmt::format("\nUsage: nnferry {} [OPTIONS]\n", usage) +
         help_list("Commands", commands) + help_list("Arguments", operands) + help_list("Options", options) +
         "\n" + app->get_footer() + "\n";
}

std::string example_text(std::string_view call) { return fmt::format("Example:\n  nnferry {}", call); }

std::string check_framework(const std::string& text) {
  return text == "onnx" || text == "mxnet" ? "" : quote(text) + " is neither onnx nor mxnet";
}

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

class Parser {
 public:
  Parser() {
    app_.formatter_fn(help_page);
    app_.set_help_flag("-h,--help", "Show this help");
    app_.set_version_flag("--version", "nnferry " + std::string(program_version()), "Show the version");
    add_json(app_);
    app_.require_subcommand(0, 1);
    app_.footer(help_paragraph(kOverview) + "\n" +
                example_text("convert model-symbol.json -o model.onnx --shape batch,3,224,224"));
    add_convert();
    add_simplify();
    add_diff();
    add_infer();
    add_extract();
    add_run();
    add_bench();
    add_inspect();
    add_check();
    add_targets();
    add_command(Command::kOps, "ops", "List the supported operators", "mxnet")
        .add_option("FRAMEWORK", arguments_.framework, "Only those of onnx or of mxnet")
        ->type_name("FRAMEWORK")
        ->check(check_framework);
  }

  std::optional<Arguments> parse(int argc, char** argv) {
    std::vector<std::string> words(argv + std::min(argc, 1), argv + argc);
    if (!words.empty() && words.front() == "help") {
      words.erase(words.begin());
      if (!words.empty() && !words.front().starts_with('-') &&
          std::ranges::count(commands(), words.front()) == 0)
        fail_on_command(words.front(), commands());
      words.emplace_back("--help");
    }
    const bool wants_json = std::ranges::count(words, "--json") > 0;
    try {
      std::ranges::reverse(words);  // as CLI11 wants them
      app_.parse(words);
    } catch (const CLI::CallForVersion& request) {
      wants_json ? print_json("version", program_version()) : fmt::print("{}\n", request.what());
      return std::nullopt;
    } catch (const CLI::Success&) {
      wants_json ? print_json("help", app_.help()) : fmt::print("{}", app_.help());
      return std::nullopt;
    } catch (const CLI::ParseError& error) {
      fail_on_call(error);
    }
    require(!app_.get_subcommands().empty(), "a command is needed\n\n{}", trim(app_.help()));
    for (const std::string& text : shapes_) arguments_.source.inputs.push_back(parse_shape_choice(text));
    for (const std::string& text : dtypes_) arguments_.source.inputs.push_back(parse_dtype_choice(text));
    require_files();
    return arguments_;
  }

 private:
  std::vector<std::string> commands() const {
    std::vector<std::string> names;
    for (const CLI::App* sub : app_.get_subcommands({})) names.push_back(sub->get_name());
    return names;
  }

  // An unknown word is the likelier mistake, so report it even if CLI11 complains about something else.
  [[noreturn]] void fail_on_call(const CLI::ParseError& error) const {
    if (app_.get_subcommands().empty()) {
      if (!app_.remaining().empty()) fail_on_command(app_.remaining().front(), commands());
      fail("{}; see `nnferry --help`", printable(error.what()));
    }
    const CLI::App& sub = *app_.get_subcommands().front();
    std::vector<std::string> options;
    bool lacks_output = false;
    for (const CLI::Option* option : sub.get_options()) {
      for (const std::string& name : option->get_lnames()) options.push_back("--" + name);
      lacks_output = lacks_output || (option->nonpositional() && option->get_required() && option->empty());
    }
    if (!app_.remaining().empty() && app_.remaining().front() != "--")
      fail_on_command(app_.remaining().front(), commands());
    std::vector<std::string> strays = sub.remaining();
    std::erase(strays, "--");
    if (!strays.empty()) fail_on_word(strays.front(), sub.get_name(), options, lacks_output);
    fail("{}; see `nnferry {} --help`", printable(error.what()), sub.get_name());
  }

  void require_files() const {
    const Arguments& call = arguments_;
    for (const std::string& path :
         {call.source.path, call.diff.other.path, call.rewrite.samples.path, call.rewrite.expected.path,
          call.diff.samples.path, call.run.inputs_path, call.run.expected_path, call.bench.inputs_path}) {
      require_existing(path);
    }
    for (const std::string& path : call.bench.more_inputs_paths) require_existing(path);
    // For a folder or an archive, --params may name one of its members, so check it only beside a .json file.
    if (call.source.path.ends_with(".json")) require_existing(call.source.params_path);
    if (call.diff.other.path.ends_with(".json")) require_existing(call.diff.other.params_path);
  }

  CLI::App& add_command(Command command, const std::string& name, const std::string& summary,
                        const std::string& example) {
    CLI::App& sub = *app_.add_subcommand(name, summary);
    sub.callback([this, command] { arguments_.command = command; });
    sub.footer(example_text(name + " " + example));
    add_json(sub);
    return sub;
  }

  void add_json(CLI::App& app) {
    app.add_flag("--json", arguments_.json, "Print one JSON document instead of text");
  }

  CLI::App& add_model_command(Command command, const std::string& name, const std::string& summary,
                              const std::string& example) {
    CLI::App& sub = add_command(command, name, summary, example);
    sub.add_option("IN", arguments_.source.path,
                   "An .onnx or .onnxtxt file, or an MXNet -symbol.json, its folder or its archive")
        ->required()
        ->type_name("IN");
    sub.add_option("--params", arguments_.source.params_path,
                   "MXNet weights (default: the latest epoch next to the graph)")
        ->type_name("FILE");
    sub.add_option("--shape", shapes_,
                   "An input's shape, such as data=batch,3,224,224; a name makes that dimension dynamic")
        ->type_name("NAME=DIMS")
        ->allow_extra_args(false);
    sub.add_option("--dtype", dtypes_,
                   "An MXNet input's element type; when converting, that of any input or output")
        ->type_name("NAME=TYPE")
        ->allow_extra_args(false);
    sub.add_option("--outputs", arguments_.source.outputs,
                   "End the model at these layers, such as fc1 or fc1_output")
        ->type_name("NAME,NAME")
        ->delimiter(',')
        ->allow_extra_args(false);
    sub.add_option("--max-memory", arguments_.max_memory,
                   "Memory budget for runs, such as 500MB or 4GiB (default: the process's limit)")
        ->type_name("SIZE")
        ->transform(to_bytes);
    return sub;
  }

  static void add_inputs(CLI::App& sub, std::string& path) {
    sub.add_option("--inputs", path,
                   "The inputs: an .npz, an .npy, a test-data folder or a picture (default: generated)")
        ->type_name("PATH");
  }

  static void add_threads(CLI::App& sub, int& threads) {
    sub.add_option("--threads", threads, "Threads to use (default: one per available core)")
        ->type_name("N")
        ->check(number_between(1, runtime::ThreadPool::kMaxThreads));
  }

  static CLI::Option* add_precision(CLI::App& sub, EnginePrecision& precision) {
    const auto set = [&precision](const std::string& name) {
      precision = name == "bf16" ? EnginePrecision::kBfloat16 : EnginePrecision::kFloat32;
    };
    return sub
        .add_option_function<std::string>("--precision", set,
                                          "Multiply in f32 (default), or faster in bf16 and report the error")
        ->type_name("NAME")
        ->check(CLI::IsMember({"f32", "bf16"}).description(""));
  }

  void add_convert() {
    CLI::App& sub = add_model_command(Command::kConvert, "convert",
                                      "Change a model's format or opset, and verify the result",
                                      "model-symbol.json -o model.onnx --shape batch,3,224,224");
    add_rewrite_options(sub, arguments_.rewrite);
  }

  void add_simplify() {
    CLI::App& sub =
        add_model_command(Command::kSimplify, "simplify", "Make a model smaller, and verify the result",
                          "model.onnx -o small.onnx");
    add_rewrite_options(sub, arguments_.rewrite);
    std::vector<HelpEntry> passes;
    for (const simplify::Pass& pass : simplify::all_passes())
      passes.push_back({std::string(pass.name), std::string(pass.summary)});
    sub.footer(help_list("Passes", passes).substr(1) + "\n" + sub.get_footer());
  }

  void add_diff() {
    DiffOptions& options = arguments_.diff;
    CLI::App& sub = add_model_command(Command::kDiff, "diff", "Run two models, and show where they differ",
                                      "model.onnx converted.onnx --inputs in.npz");
    sub.add_option("OTHER", options.other.path, "The model to compare it with")
        ->required()
        ->type_name("OTHER");
    sub.add_option("--other-params", options.other.params_path, "MXNet weights of the other model")
        ->type_name("FILE");
    add_samples(sub, options.samples.path, "The inputs");
    add_picture_options(sub, options.samples.pictures);
    add_tolerance(sub, options.tolerance);
    add_python(sub, options.python);
  }

  void add_infer() {
    CLI::App& sub =
        add_model_command(Command::kInfer, "infer", "Write the type and shape of every value into a model",
                          "model.onnx -o shaped.onnx --shape batch,3,height,width");
    add_model_output(sub, arguments_.infer_output_path, "An .onnx or .onnxtxt file");
  }

  void add_extract() {
    CLI::App& sub = add_model_command(Command::kExtract, "extract", "Extract a subgraph by value names",
                                      "model.onnx -o head.onnx --from features --to logits");
    add_rewrite_options(sub, arguments_.rewrite);
  }

  void add_run() {
    RunOptions& options = arguments_.run;
    CLI::App& sub = add_model_command(Command::kRun, "run", "Run a model, and save or compare its outputs",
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

  void add_bench() {
    BenchOptions& options = arguments_.bench;
    CLI::App& sub = add_model_command(Command::kBench, "bench", "Time a model on the optimized engine",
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

  void add_inspect() {
    DrawingOptions& options = arguments_.drawing;
    CLI::App& sub = add_model_command(Command::kInspect, "inspect",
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

  void add_check() {
    CLI::App& sub = add_model_command(Command::kCheck, "check", "List every violation of the ONNX standard",
                                      "model.onnx --target opencv-4.10");
    add_target(sub, arguments_.target, "Also list what this runtime does not take");
  }

  void add_targets() {
    CLI::App& sub =
        add_command(Command::kTargets, "targets", "List the runtimes that --target knows", "opencv-4.10");
    CLI::Option* target =
        sub.add_option("TARGET", arguments_.target, "Show this profile in full: a name or a file")
            ->type_name("TARGET")
            ->check(check_target);
    add_probe(sub, arguments_.probe)->excludes(target);
  }

  CLI::App app_{"Converts trained models, and verifies that they still compute the same outputs.", "nnferry"};
  Arguments arguments_;
  std::vector<std::string> shapes_;
  std::vector<std::string> dtypes_;
};

}  // namespace

std::optional<Arguments> parse_arguments(int argc, char** argv) { return Parser().parse(argc, argv); }

}  // namespace nnferry::cli
