#include "core/store/model_file.h"

#include "core/store/checksum.h"

namespace freshet {
namespace {

constexpr std::string_view kMagic = "FRESHET MODEL\n";
constexpr size_t kHeaderBytes = kMagic.size() + sizeof kFormatVersion;
constexpr FramePlace kFirstFrame = {.file_id = 0, .offset = kHeaderBytes};

class Hasher final : public StateWriter {
 public:
  explicit Hasher(char* frame) : StateWriter(frame) {}

  uint64_t hash() const { return hash_; }

 private:
  absl::Status Emit(std::string_view frame, bool /*last*/) override {
    hash_ = Checksum(frame, hash_);
    return absl::OkStatus();
  }

  uint64_t hash_ = 0;
};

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

absl::Status WriteDecisionsFile(const Decisions::Copy& decisions, uint64_t id, File& file) {
  FrameWriter out(file, {id, 0}, 0);
  decisions.Write(out);
  return out.Finish();
}

absl::Status ReadDecisionsFile(File& file, uint64_t id, Model& model) {
  FrameReader in(file, {id, 0});
  model.ReadDecisions(in);
  RETURN_IF_ERROR(in.status());
  return in.EndStream();
}

std::string Fingerprint(const Model& model) {
  std::string frame(kMaxFrameBytes, '\0');
  Hasher out(frame.data());
  model.WriteForComparison(out);
  out.Finish().IgnoreError();
  return fmt::format("{:016x}", out.hash());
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
