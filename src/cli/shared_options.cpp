#include "cli/shared_options.h"

#include <vector>

#include "base/text.h"
#include "opset/target.h"
#include "runtime/thread_pool.h"

namespace nnferry::cli {
namespace {

CLI::Option* add_list(CLI::App& command, const std::string& name, std::vector<std::string>& values,
                      const std::string& type, const std::string& meaning) {
  return command.add_option(name, values, meaning)->type_name(type)->allow_extra_args(false);
}

void add_changes(CLI::App& command, RewriteOptions& options) {
  add_target(command, options.target, "Simplify and rewrite for this runtime");
  add_list(command, "--from", options.from, "VALUE",
           "A value to start at; repeatable (default: the model's inputs)");
  add_list(command, "--to", options.to, "VALUE",
           "A value to end at; repeatable (default: the model's outputs)");
  command
      .add_option("--opset", options.opset,
                  "The opset to write (default: 17 for MXNet, else the model's own)")
      ->type_name("N")
      ->check(number_between(opset::kOldestTarget, newest_opset()));
  add_list(command, "--without", options.without, "OP,OP",
           "Decompose these operators, or all of a domain such as com.microsoft")
      ->delimiter(',');
  command.add_flag("--simplify", options.simplify,
                   "Fold constants and fuse layers, as `nnferry simplify` does");
  add_list(command, "--skip", options.skipped, "PASS,PASS", "Simplify without these passes")->delimiter(',');
  command
      .add_option("--max-growth", options.max_growth,
                  "Simplify, adding at most this many bytes per folded constant (default: 1 MiB)")
      ->type_name("BYTES")
      ->check([](const std::string& text) {
        return parse_integer(text) ? "" : quote(text) + " is not a plain number of bytes, such as 1000000";
      });
  command.add_flag("--keep-defaults", options.keep_defaults,
                   "When simplifying, weights that are also inputs stay inputs");
  command.add_flag("--float16", options.float16,
                   "Compute in float16 where that is safe, and report the error");
}

template <class Choice>
void add_edit(CLI::App& command, const std::string& name, std::vector<Choice>& choices,
              Choice (*parse)(std::string_view), const std::string& type, const std::string& meaning) {
  const auto add_each = [&choices, parse](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) choices.push_back(parse(text));
  };
  command.add_option_function<std::vector<std::string>>(name, add_each, meaning)
      ->type_name(type)
      ->allow_extra_args(false);
}

void add_file_edits(CLI::App& command, edits::Options& options) {
  command.add_option("--ir-version", options.ir_version, "The IR version to write")
      ->type_name("N")
      ->check(number_between(ir_version_for(1), newest_ir_version()));
  command
      .add_option_function<std::string>(
          "--external-data",
          [&options](const std::string& text) { options.external_data = edits::parse_external_data(text); },
          "Whether the weights go into a file beside the model (default: as they were)")
      ->type_name("yes|no");
}

void add_channel_values(CLI::App& command, Option option, std::vector<double>& values,
                        const std::string& meaning) {
  const auto set = [option, &values](const std::string& text) {
    values = parse_channel_values(text, option);
  };
  command.add_option_function<std::string>(std::string(name_of(option)), set, meaning)->type_name("X[,X,X]");
}

}  // namespace

std::function<std::string(const std::string&)> number_between(int64_t lowest, int64_t highest) {
  return [=](const std::string& text) -> std::string {
    const std::optional<int64_t> number = parse_integer(text);
    if (number && *number >= lowest && *number <= highest) return "";
    return fmt::format("{} is not a whole number from {} to {}", quote(text), lowest, highest);
  };
}

void add_model_output(CLI::App& command, std::string& path, const std::string& formats) {
  command.add_option("-o,--output", path, formats)
      ->required()
      ->type_name("OUT")
      ->each([](const std::string& name) { require(!name.empty(), "-o is empty; name a file"); });
}

void add_samples(CLI::App& command, std::string& path, const std::string& purpose) {
  command
      .add_option(
          "--inputs", path,
          purpose +
              ": an .npz, an .npy, a test-data folder, a picture, or a folder of those (default: generated)")
      ->type_name("PATH");
}

void add_picture_options(CLI::App& command, PictureOptions& options) {
  command
      .add_option("--resize", options.resize,
                  "Fit pictures by stretch (default), crop or pad, or scale the shorter side to N and crop")
      ->type_name("HOW")
      ->each([](const std::string& text) {
        require(!text.empty(), "--resize is empty; give stretch, crop, pad or a size");
      });
  add_channel_values(command, Option::kMean, options.mean,
                     "Subtract this from pixels, such as 0.485,0.456,0.406");
  add_channel_values(command, Option::kStd, options.std,
                     "Then divide them by this, such as 0.229,0.224,0.225");
  command
      .add_option("--pixel-max", options.pixel_max,
                  "The value of white before --mean and --std (default: 1, or 255 for uint8)")
      ->type_name("1|255")
      ->check([](const std::string& text) {
        return parse_real(text) ? "" : quote(text) + " is neither 1 nor 255";
      });
  command.add_flag("--bgr", options.bgr, "Give pictures as blue, green, red");
}

void add_tolerance(CLI::App& command, std::optional<double>& tolerance) {
  command
      .add_option("--tolerance", tolerance,
                  "The largest relative error allowed in an output, such as 0.01 for 1%")
      ->type_name("X")
      ->check([](const std::string& text) {
        return parse_real(text) ? "" : quote(text) + " is not a number; write 1% as 0.01";
      });
}

void add_threads(CLI::App& command, int& threads) {
  command.add_option("--threads", threads, "Threads to use (default: one per available core)")
      ->type_name("N")
      ->check(number_between(1, runtime::ThreadPool::kMaxThreads));
}

std::string check_target(const std::string& text) {
  return text.empty() ? "it is empty; `nnferry targets` lists the names" : "";
}

void add_target(CLI::App& command, std::string& target, const std::string& purpose) {
  command.add_option("--target", target, purpose + ": a name from `nnferry targets`, or a profile's file")
      ->type_name("TARGET")
      ->check(check_target);
}

CLI::Option* add_probe(CLI::App& command, ProbeOptions& options) {
  CLI::Option* probe =
      command.add_option("--probe", options.runtime, "Measure the profile of " + join(RealRuntime::names()))
          ->type_name("RUNTIME")
          ->each([](const std::string& name) { require(!name.empty(), "--probe is empty; name a runtime"); });
  command.add_option("--python", options.python, "A Python that has that runtime")
      ->type_name("PATH")
      ->needs(probe);
  CLI::Option* output =
      command.add_option("-o,--output", options.output_path, "The profile to write")
          ->type_name("FILE")
          ->each([](const std::string& name) { require(!name.empty(), "-o is empty; name a file"); })
          ->needs(probe);
  add_list(command, "--operators", options.operators, "OP,OP,...", "Probe only these, and allow all others")
      ->delimiter(',')
      ->needs(probe);
  return probe->needs(output);
}

void add_python(CLI::App& command, std::string& path) {
  command
      .add_option("--python", path,
                  "A Python that has the real runtime: the target's, or MXNet for a checkpoint")
      ->type_name("PATH");
}

CLI::Option* add_precision(CLI::App& command, EnginePrecision& precision) {
  const auto set = [&precision](const std::string& name) {
    precision = name == "bf16" ? EnginePrecision::kBfloat16 : EnginePrecision::kFloat32;
  };
  return command
      .add_option_function<std::string>("--precision", set,
                                        "Multiply in f32 (default), or faster in bf16 and report the error")
      ->type_name("NAME")
      ->check(CLI::IsMember({"f32", "bf16"}).description(""));
}

void add_edits(CLI::App& command, edits::Options& options) {
  add_edit(command, "--layout", options.layouts, edits::parse_layout, "NAME=nhwc|nchw",
           "Move the channels of an input or output last, or first");
  add_edit(command, "--normalize", options.normalizations, edits::parse_normalization, "NAME=MEAN/STD",
           "Subtract and divide inside the model, such as x=124,116,104/58,57,57");
  add_edit(command, "--freeze", options.frozen, edits::parse_frozen_input, "NAME=VALUE|FILE",
           "Make an input a constant: numbers, or an .npy file");
  add_edit(command, "--rename", options.renamings, edits::parse_renaming, "OLD=NEW",
           "Rename an input or output");
  command.add_flag("--int32", options.int32, "Use int32 for int64, wherever ONNX allows");
  command.add_flag("--dequantize", options.dequantize,
                   "Compute a quantized model in float, and report the error");
}

void add_checks(CLI::App& command, RewriteOptions& options) {
  add_samples(command, options.samples.path, "Real inputs to verify with");
  add_picture_options(command, options.samples.pictures);
  command.add_option("--expect", options.expected.path, "Outputs that were recorded for those inputs")
      ->type_name("PATH");
  add_python(command, options.python);
  add_tolerance(command, options.tolerance);
  command.add_flag("--strict", options.strict, "Exit with 4 unless verification passes");
  command.add_flag_callback(
      "--no-verify", [&options] { options.verify = false; }, "Do not run the model");
}

void add_rewrite_options(CLI::App& command, RewriteOptions& options) {
  add_model_output(command, options.output_path, "An .onnx or .onnxtxt file, or for MXNet a -symbol.json");
  add_changes(command, options);
  add_edits(command, options.edits);
  add_file_edits(command, options.edits);
  add_checks(command, options);
}

}  // namespace nnferry::cli
