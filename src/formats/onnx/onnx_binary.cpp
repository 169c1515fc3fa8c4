#include "formats/onnx/onnx_binary.h"

#include <climits>
#include <filesystem>
#include <optional>
#include <random>
#include <set>
#include <vector>

#include "base/error.h"
#include "base/files/atomic_file.h"
#include "base/files/mapped_file.h"
#include "base/options.h"
#include "base/progress.h"
#include "base/text.h"
#include "formats/onnx/data_files.h"
#include "formats/onnx/model_walk.h"
#include "formats/onnx/round_trip.h"
#include "formats/onnx_proto/model_proto.h"
#include "ir/model_limits.h"

namespace nnferry {
namespace {

namespace fs = std::filesystem;

// training_info is copied as opaque bytes, so its external data references would dangle or point into the new
// data file.
void refuse_external_training_data(const Model& model) {
  const std::set<std::string> locations = data_locations(model.annotations.other_fields);
  if (locations.empty()) return;
  unsupported(
      "the model's training_info keeps tensors in {}, which cannot be carried along; remove the "
      "training_info, or put its tensors inside the model",
      quote(*locations.begin()));
}

// A node takes as little as two bytes in a file, and hundreds in memory.
void require_few_nodes(std::string_view model_fields) {
  if (std::ssize(model_fields) <= 2 * kMaxNodes) return;
  int64_t count = 0;
  for_each_message(model_fields, MessageKind::kNode, [&](std::string_view) { require_node_count(++count); });
}

Model read_back_checked(const Model& model, SourceFile& written) {
  return require_round_trip(
      model, [&] { return read_model_proto(written); }, ComparedTensors::kSmall);
}

}  // namespace

Model read_onnx(const Bytes& contents, const std::string& path) {
  try {
    require(!contents.view.empty(), "the file is empty");
    require_few_nodes(contents.view);
    SourceFile source(contents, path);
    Model model = read_model_proto(source);
    resolve_operators(model);
    return model;
  } catch (const Error& error) {
    throw error.at(printable(path));
  }
}

std::string write_onnx(const Model& model, const std::string& path, const std::string& input_path,
                       const Acceptance& accept, std::optional<bool> external_data) {
  refuse_external_training_data(model);
  ExternalDataWriter external;
  // A stream cannot have a data file. Otherwise measure with the longest possible name, and choose the real
  // one only if a data file is needed.
  if (!is_stream(path) && external_data != false) external.location = std::string(NAME_MAX, '?');
  external.takes_large_tensors = external_data == true;
  const auto describe = [&](WireWriter& out) { write_model_proto(out, model, external); };
  MeasuredMessage message(describe);
  if (message.size() > kMaxMessageSize) {
    if (external_data == false) {
      throw Error(ErrorKind::kUnsupported,
                  fmt::format("the model takes {} bytes, and one file can hold only 2 GiB", message.size()),
                  advise("put the weights beside it with {}", Option::kExternalData, "yes"));
    }
    external.takes_large_tensors = true;
    message = MeasuredMessage(describe);
  }
  std::string data_path = is_stream(path) ? "" : choose_data_path(path, input_path, !external.empty());
  if (!external.empty()) {
    external.location = fs::path(data_path).filename();
    message = MeasuredMessage(describe);
  }

  std::optional<Progress> progress(std::in_place, "saving", message.size() + external.size());
  AtomicFile model_file(path, &*progress);
  message.write_to(model_file);
  std::vector<AtomicFile*> files = {&model_file};
  std::optional<AtomicFile> data_file;
  if (!external.empty()) {
    files.push_back(&data_file.emplace(data_path, &*progress));
    if (std::error_code missing; !fs::exists(data_path, missing)) data_file->take_access_of(path);
    external.write_to(*data_file);
  }
  progress.reset();  // nothing more is written
  {
    const FileCopyScope nothing(0);
    SourceFile written(map_file(model_file.staged_path()), "");
    if (data_file) written.external.provide(external.location, map_file(data_file->staged_path()));
    Model saved = read_back_checked(model, written);
    if (accept) resolve_operators(saved);
    if (accept && !accept(saved)) return "";
  }
  if (!data_file || !is_taken(data_path)) {
    commit_together(files);
    return data_path;
  }
  // Two files cannot change at once, so a copy with another data file stands in. It cannot share the data by
  // a hard link, which onnx.load rejects.
  external.location = fmt::format("nnferry-new-{:08x}.data", std::random_device{}());
  AtomicFile spare_model(path);
  AtomicFile spare_data(fs::path(path).replace_filename(external.location));
  spare_data.take_access_of(data_path);
  MeasuredMessage(describe).write_to(spare_model);
  external.write_to(spare_data);
  commit_together(files, {}, {&spare_model, &spare_data});
  return data_path;
}

std::string encode_onnx(const Model& model) {
  refuse_external_training_data(model);
  ExternalDataWriter nowhere;
  const MeasuredMessage message([&](WireWriter& out) { write_model_proto(out, model, nowhere); });
  if (message.size() > kMaxMessageSize) {
    unsupported(
        "the model takes {} bytes, above protobuf's limit of 2 GiB; save it to an .onnx file, which puts the "
        "weights beside it",
        message.size());
  }
  std::string bytes = message.encoded();
  SourceFile written({nullptr, bytes}, "");
  read_back_checked(model, written);
  return bytes;
}

}  // namespace nnferry
