#include "cli/arguments.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "base/version.h"
#include "cli/commands/commands.h"
#include "cli/guidance.h"
#include "cli/reports/reports.h"

namespace nnferry::cli {
namespace {

constexpr const char* kOverview =
    "An input's format (ONNX, ONNX text or MXNet) is detected; an output's follows its file extension. "
    "`nnferry COMMAND --help` lists a command's options. Exit status: 0 done; 1 the models differ or "
    "the check failed; 2 bad usage or bad input; 3 unsupported; 4 not verified, by diff or with --strict.";

std::string shortest_name(const CLI::Option& option) {
  return option.get_snames().empty() ? "--" + option.get_lnames().front() : "-" + option.get_snames().front();
}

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
      if (option->get_required()) usage += " " + shortest_name(*option) + value;
    }
  }
  return help_paragraph(app->get_description()) + fmt::format("\nUsage: nnferry {} [OPTIONS]\n", usage) +
         help_list("Commands", commands) + help_list("Arguments", operands) + help_list("Options", options) +
         "\n" + app->get_footer() + "\n";
}

class Parser {
 public:
  Parser() {
    app_.formatter_fn(help_page);
    app_.set_help_flag("-h,--help", "Show this help");
    app_.set_version_flag("--version", "nnferry " + std::string(program_version()), "Show the version");
    line_.add_json(app_);
    app_.require_subcommand(0, 1);
    app_.footer(help_paragraph(kOverview) + "\n" +
                example_text("convert model-symbol.json -o model.onnx --shape batch,3,224,224"));
    add_convert_command(line_);
    add_simplify_command(line_);
    add_quantize_command(line_);
    add_compile_command(line_);
    add_diff_command(line_);
    add_infer_command(line_);
    add_extract_command(line_);
    add_run_command(line_);
    add_bench_command(line_);
    add_inspect_command(line_);
    add_check_command(line_);
    add_targets_command(line_);
    add_ops_command(line_);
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
    for (const std::string& text : line_.shapes)
      line_.arguments.source.inputs.push_back(parse_shape_choice(text));
    for (const std::string& text : line_.dtypes)
      line_.arguments.source.inputs.push_back(parse_dtype_choice(text));
    require_files();
    return line_.arguments;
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
      lacks_output = lacks_output || (option->check_sname("o") && option->get_required() && option->empty());
    }
    if (!app_.remaining().empty() && app_.remaining().front() != "--")
      fail_on_command(app_.remaining().front(), commands());
    std::vector<std::string> strays = sub.remaining();
    std::erase(strays, "--");
    if (!strays.empty()) fail_on_word(strays.front(), sub.get_name(), options, lacks_output);
    fail("{}; see `nnferry {} --help`", printable(error.what()), sub.get_name());
  }

  void require_files() const {
    const Arguments& call = line_.arguments;
    for (const std::string& path :
         {call.source.path, call.diff.other.path, call.rewrite.samples.path, call.rewrite.expected.path,
          call.diff.samples.path, call.run.inputs_path, call.run.expected_path, call.bench.inputs_path,
          call.quantize.samples.path, call.compile.rewrite.samples.path,
          call.compile.rewrite.expected.path}) {
      require_existing(path);
    }
    for (const std::string& path : call.bench.more_inputs_paths) require_existing(path);
    // For a folder or an archive, --params may name one of its members, so check it only beside a .json file.
    if (call.source.path.ends_with(".json")) require_existing(call.source.params_path);
    if (call.diff.other.path.ends_with(".json")) require_existing(call.diff.other.params_path);
  }

  CommandLine line_;
  CLI::App& app_ = line_.app;
};

}  // namespace

std::optional<Arguments> parse_arguments(int argc, char** argv) { return Parser().parse(argc, argv); }

}  // namespace nnferry::cli
