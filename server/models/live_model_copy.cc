// What a LiveModel does as a copy of a model that another node learns.

#include "core/store/model_file.h"
#include "server/models/live_model.h"
#include "server/models/untouched.h"

namespace freshet {

std::string LiveModel::lease() const {
  const std::lock_guard lock(mutex_);
  return source_.empty() ? name_ : source_;
}

absl::Status LiveModel::CheckLearning() const {
  if (learning_) return absl::OkStatus();
  return Untouched(Error(absl::StatusCode::kUnavailable,
                         "model {} is passing from one node to another; send the call again",
                         Quoted(name_)));
}

void LiveModel::WhenJournaled(ThreadPool::Task step) {
  Post([this, step = std::move(step)] {
    Commit().IgnoreError();  // A failure becomes the model's problem.
    step();
  });
}

absl::Status LiveModel::ReadChanges(const std::function<absl::Status(Model&)>& read) {
  if (model_ == nullptr) return Current().status();
  const std::shared_ptr<const FeatureSpec> spec = model_->spec();
  if (absl::Status status = read(*model_); !status.ok()) {
    Serve(nullptr);
    return status;
  }
  journaled_version_ = model_->version();
  if (model_->spec() != spec) {
    Relink();
    if (!model_->spec()->keeps_names()) names_.Clear();
  }
  return absl::OkStatus();
}

// It needs neither the learning node nor the broker. Changes wait while it is written.
absl::StatusOr<std::unique_ptr<File>> LiveModel::ExportCopy() {
  ASSIGN_OR_RETURN(std::unique_ptr<File> file, home_.folder->OpenScratch());
  RETURN_IF_ERROR(AsLearner([&] {
    RETURN_IF_ERROR(Current().status());
    ModelFileWriter writer(*model_, *file);
    while (writer.Continue()) {
    }
    return writer.Finish();
  }));
  return file;
}

}  // namespace freshet
