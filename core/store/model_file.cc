#include "core/store/model_file.h"

namespace freshet {
namespace {

constexpr std::string_view kMagic = "FRESHET MODEL\n";
constexpr size_t kHeaderBytes = kMagic.size() + sizeof kFormatVersion;
constexpr FramePlace kFirstFrame = {.file_id = 0, .offset = kHeaderBytes};

}  // namespace

ModelFileWriter::ModelFileWriter(const Model& model, File& file)
    : model_(model), file_(file), out_(file, kFirstFrame, 0), copy_(model.BeginCopy(out_)) {}

bool ModelFileWriter::Continue() { return model_.ContinueCopy(copy_, out_) && out_.status().ok(); }

absl::Status ModelFileWriter::Finish() {
  RETURN_IF_ERROR(out_.status());
  model_.FinishCopy(copy_, out_);
  RETURN_IF_ERROR(out_.Finish());
  std::string header(kMagic);
  header.append(reinterpret_cast<const char*>(&kFormatVersion), sizeof kFormatVersion);
  return file_.Write(0, header);
}

absl::StatusOr<std::unique_ptr<Model>> ReadModelFile(File& file, MemoryBudget* budget) {
  FrameReader in(file, kFirstFrame);
  ASSIGN_OR_RETURN(const std::string_view header, in.BytesAt(0, kHeaderBytes));
  if (header.size() < kHeaderBytes || !header.starts_with(kMagic)) {
    return absl::DataLossError("it does not start as a Freshet model file does");
  }
  uint32_t version = 0;
  std::memcpy(&version, header.data() + kMagic.size(), sizeof version);
  if (version != kFormatVersion) {
    return Error(absl::StatusCode::kDataLoss,
                 "it claims format {} and this release reads format {}; if a later release wrote "
                 "it, upgrade",
                 version, kFormatVersion);
  }
  ASSIGN_OR_RETURN(std::unique_ptr<Model> model, Model::Read(in, budget));
  RETURN_IF_ERROR(in.EndStream());
  ASSIGN_OR_RETURN(const std::string_view rest, in.BytesAt(in.offset(), 1));
  if (!rest.empty()) return absl::DataLossError("it has bytes after its end");
  return model;
}

}  // namespace freshet
