// A whole model in one file: a snapshot, or an export. docs/storage.md gives the layout.
#pragma once

#include <memory>

#include "core/learn/model.h"
#include "core/store/frames.h"

namespace freshet {

inline constexpr uint32_t kFormatVersion = 1;

// Writes a model that may be learning meanwhile. Each step is for the thread that Model names for
// BeginCopy, ContinueCopy and FinishCopy.
class ModelFileWriter {
 public:
  // `file` is empty.
  ModelFileWriter(const Model& model, File& file);

  // Copies a little more. Returns false when there is no more, or writing has failed.
  bool Continue();

  absl::Status Finish();

  uint64_t size() const { return out_.end(); }

 private:
  const Model& model_;
  File& file_;
  FrameWriter out_;
  Model::Copy copy_;
};

// The decisions that go with a snapshot, as a file with this number.
absl::Status WriteDecisionsFile(const Decisions::Copy& decisions, uint64_t id, File& file);
absl::Status ReadDecisionsFile(File& file, uint64_t id, Model& model);

// A hash of the model's settings and all that it has learned, in hexadecimal. For its learner.
std::string Fingerprint(const Model& model);

// Any fault in the bytes is DATA_LOSS. The caller calls Model::FinishReading, perhaps after
// applying a journal.
absl::StatusOr<std::unique_ptr<Model>> ReadModelFile(File& file, MemoryBudget* budget);

}  // namespace freshet
