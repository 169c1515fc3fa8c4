#include "formats/onnx_binary.h"

#include <filesystem>

#include "base/atomic_file.h"
#include "base/error.h"
#include "base/mapped_file.h"
#include "base/progress.h"
#include "base/text.h"
#include "formats/model_proto.h"

namespace nnferry {
namespace {

namespace fs = std::filesystem;

// Whether a model that can be read lies at `model_path` and keeps tensors in `data_path`.
bool uses_data_file(const std::string& model_path, const std::string& data_path) {
  std::error_code missing;
  if (!fs::is_regular_file(model_path, missing) || !fs::exists(data_path, missing)) return false;
  try {
    SourceFile source(map_file(model_path), model_path);
    read_model_proto(source);
    return source.external.has_read(data_path);
  } catch (const Error&) {
    return false;
  }
}

// The entry in a folder that writing to `path` replaces: a link itself, not its target.
fs::path folder_entry(const std::string& path) {
  std::error_code missing;
  return fs::canonical(fs::path(path).replace_filename("."), missing) / fs::path(path).filename();
}

bool replaces_input(const std::string& path, const std::string& input_path) {
  std::error_code missing;
  const fs::path replaced = folder_entry(path);
  return replaced == folder_entry(input_path) || replaced == fs::canonical(input_path, missing);
}

bool may_write_data(const std::string& data_path, const std::string& path, const std::string& input_path) {
  std::error_code missing;
  if (!fs::exists(data_path, missing)) return true;
  if (!uses_data_file(path, data_path)) return false;
  return replaces_input(path, input_path) || !uses_data_file(input_path, data_path);
}

std::string choose_data_path(const std::string& path, const std::string& input_path) {
  std::string data_path = path + ".data";
  for (int number = 1; !may_write_data(data_path, path, input_path); ++number) {
    data_path = fmt::format("{}.{}.data", path, number);
  }
  return data_path;
}

}  // namespace

Model read_onnx(const Bytes& contents, const std::string& path) {
  try {
    require(!contents.view.empty(), "the file is empty");
    SourceFile source(contents, path);
    Model model = read_model_proto(source);
    resolve_operators(model);
    return model;
  } catch (const Error& error) {
    throw error.at(printable(path));
  }
}

std::string write_onnx(const Model& model, const std::string& path, const std::string& input_path) {
  require(!uses_data_file(input_path, path), "cannot write {}: it holds the weights of {}", quote(path),
          quote(input_path));
  const std::string data_path = choose_data_path(path, input_path);
  ExternalDataWriter external;
  external.location = fs::path(data_path).filename();
  const auto describe = [&](WireWriter& out) { write_model_proto(out, model, external); };
  MeasuredMessage message(describe);
  if (message.size() > kMaxMessageSize) {
    external.takes_large_tensors = true;
    message = MeasuredMessage(describe);
  }

  Progress progress("saving", message.size() + external.size());
  AtomicFile model_file(path, &progress);
  message.write_to(model_file);
  model_file.finish();
  if (!external.empty()) {
    AtomicFile data_file(data_path, &progress);
    external.write_to(data_file);
    data_file.commit();
  }
  model_file.commit();
  return external.empty() ? "" : data_path;
}

std::string encode_onnx(const Model& model) {
  ExternalDataWriter nowhere;
  const MeasuredMessage message([&](WireWriter& out) { write_model_proto(out, model, nowhere); });
  if (message.size() > kMaxMessageSize) {
    unsupported(
        "the model takes {} bytes, above protobuf's limit of 2 GiB; save it to an .onnx file, which puts the "
        "weights beside it",
        message.size());
  }
  return message.encoded();
}

}  // namespace nnferry
