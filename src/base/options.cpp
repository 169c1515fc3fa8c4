#include "base/options.h"

#include <algorithm>
#include <locale>
#include <map>
#include <utility>

#include "base/text.h"

namespace nnferry {
namespace {

// What an option takes. The command line joins a list with commas, and repeats the option for names.
enum class Form { kText, kNumber, kList, kNames, kDict, kTrue, kFalse };

struct Names {
  Option option;
  std::string_view flag;
  std::string_view keyword;
  Form form;
};

constexpr Names kNames[] = {
    {Option::kBgr, "--bgr", "bgr", Form::kTrue},
    {Option::kCpu, "--cpu", "cpu", Form::kText},
    {Option::kDequantize, "--dequantize", "dequantize", Form::kTrue},
    {Option::kDtype, "--dtype", "dtypes", Form::kDict},
    {Option::kExpect, "--expect", "expect", Form::kText},
    {Option::kExternalData, "--external-data", "external_data", Form::kText},
    {Option::kFloat16, "--float16", "float16", Form::kTrue},
    {Option::kFreeze, "--freeze", "freeze", Form::kDict},
    {Option::kFrom, "--from", "start", Form::kNames},
    {Option::kInputs, "--inputs", "inputs", Form::kText},
    {Option::kInt32, "--int32", "int32", Form::kTrue},
    {Option::kIrVersion, "--ir-version", "ir_version", Form::kNumber},
    {Option::kKeepDefaults, "--keep-defaults", "keep_defaults", Form::kTrue},
    {Option::kLayout, "--layout", "layouts", Form::kDict},
    {Option::kMaxGrowth, "--max-growth", "max_growth", Form::kNumber},
    {Option::kMaxMemory, "--max-memory", "max_memory", Form::kNumber},
    {Option::kMean, "--mean", "mean", Form::kText},
    {Option::kMeasure, "--measure", "measure", Form::kText},
    {Option::kName, "--name", "name", Form::kText},
    {Option::kNormalize, "--normalize", "normalize", Form::kDict},
    {Option::kNoVerify, "--no-verify", "verify", Form::kFalse},
    {Option::kOpset, "--opset", "opset", Form::kNumber},
    {Option::kOutput, "-o", "output", Form::kText},
    {Option::kOutputs, "--outputs", "outputs", Form::kList},
    {Option::kParams, "--params", "params", Form::kText},
    {Option::kPixelMax, "--pixel-max", "pixel_max", Form::kNumber},
    {Option::kPrecision, "--precision", "precision", Form::kText},
    {Option::kProbe, "--probe", "probe", Form::kText},
    {Option::kPython, "--python", "python", Form::kText},
    {Option::kRename, "--rename", "rename", Form::kDict},
    {Option::kReport, "--report", "report", Form::kText},
    {Option::kResize, "--resize", "resize", Form::kText},
    {Option::kShape, "--shape", "shapes", Form::kDict},
    {Option::kSimplify, "--simplify", "simplify", Form::kTrue},
    {Option::kSizes, "--sizes", "sizes", Form::kDict},
    {Option::kSkip, "--skip", "skip", Form::kList},
    {Option::kSource, "--source", "source", Form::kTrue},
    {Option::kStd, "--std", "std", Form::kText},
    {Option::kTarget, "--target", "target", Form::kText},
    {Option::kTo, "--to", "end", Form::kNames},
    {Option::kTolerance, "--tolerance", "tolerance", Form::kNumber},
    {Option::kWeights, "--weights", "weights", Form::kText},
    {Option::kWithout, "--without", "without", Form::kList},
};

Spelling current_spelling = Spelling::kCommandLine;

const Names& names_of(Option option) { return *std::ranges::find(kNames, option, &Names::option); }

std::string shell_quoted(const std::string& text) {
  std::string word = "'";
  for (const char c : printable(text)) word += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return word + "'";
}

std::string shell_word(const std::string& text) {
  const auto is_plain = [](char c) {
    return std::isalnum(c, std::locale::classic()) ||
           std::string_view("_=,./:@+-").find(c) != std::string::npos;
  };
  return std::ranges::all_of(text, is_plain) ? text : shell_quoted(text);
}

std::string python_text(std::string_view text) {
  std::string literal = "'";
  for (const char c : text) {
    if (c == '\'' || c == '\\') literal += '\\';
    literal += c;
  }
  return printable(literal) + "'";
}

std::string as_flags(const Names& names, const std::vector<std::string>& values) {
  if (names.form == Form::kList) return fmt::format("{} {}", names.flag, shell_word(join(values, ",")));
  std::vector<std::string> flags;
  for (const std::string& value : values)
    flags.push_back(fmt::format("{} {}", names.flag,
                                names.form == Form::kNames ? shell_quoted(value) : shell_word(value)));
  return join(flags, " ");
}

std::string as_keyword(const Names& names, const std::vector<std::string>& values) {
  std::vector<std::string> items;
  for (const std::string_view value : values) {
    const size_t equals = names.form == Form::kDict ? value.rfind('=') : std::string::npos;
    if (equals != std::string::npos) {
      items.push_back(python_text(value.substr(0, equals)) + ": " + python_text(value.substr(equals + 1)));
    } else {
      items.push_back(names.form == Form::kNumber ? std::string(value) : python_text(value));
    }
  }
  if (names.form == Form::kDict) return fmt::format("{}={{{}}}", names.keyword, join(items));
  if (items.size() > 1) return fmt::format("{}=[{}]", names.keyword, join(items));
  return fmt::format("{}={}", names.keyword, items.front());
}

}  // namespace

void set_spelling(Spelling spelling) { current_spelling = spelling; }

Spelling spelling() { return current_spelling; }

std::string_view name_of(Option option) {
  return spelling() == Spelling::kPython ? names_of(option).keyword : names_of(option).flag;
}

std::string spell(Option option) {
  const Names& names = names_of(option);
  if (spelling() == Spelling::kCommandLine) return std::string(names.flag);
  if (names.form == Form::kTrue) return fmt::format("{}=True", names.keyword);
  if (names.form == Form::kFalse) return fmt::format("{}=False", names.keyword);
  return fmt::format("`{}`", names.keyword);
}

std::string spell(std::span<const Setting> settings) {
  std::map<Option, std::vector<std::string>> values;
  for (const Setting& setting : settings) values[setting.option].push_back(setting.value);
  const bool is_python = spelling() == Spelling::kPython;
  std::vector<std::string> parts;
  for (const auto& [option, given] : values) {
    if (given.front().empty()) {
      parts.push_back(spell(option));
    } else {
      parts.push_back(is_python ? as_keyword(names_of(option), given) : as_flags(names_of(option), given));
    }
  }
  return join(parts, is_python ? ", " : " ");
}

Remedy advise(std::string_view format, Option option, std::string value) {
  return advise(format, {{option, std::move(value)}});
}

Remedy advise(std::string_view format, std::vector<Setting> settings) {
  std::string text = fmt::format(fmt::runtime(format), spell(settings));
  return {std::move(text), std::move(settings)};
}

}  // namespace nnferry

fmt::format_context::iterator fmt::formatter<nnferry::Option>::format(nnferry::Option option,
                                                                      format_context& context) const {
  return formatter<string_view>::format(nnferry::spell(option), context);
}
