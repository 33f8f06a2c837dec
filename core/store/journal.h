#pragma once

#include <chrono>
#include <optional>

#include "core/learn/model.h"

namespace freshet {

// Where a model's changes are kept between snapshots: one record per Model::WriteChanges.
// Append, Undo and Probe are for the model's learner, and the rest for any thread.
class Journal {
 public:
  using Clock = std::chrono::steady_clock;

  // What became of a record.
  enum class Undone {
    kGone,     // For good.
    kWaiting,  // It may have been written, and will have been once Probe succeeds.
    kInDoubt,  // Only a new snapshot settles it.
  };

  virtual ~Journal() = default;

  // Writes the model's changes as a record. After a failure, call Undo.
  virtual absl::Status Append(Model& model) = 0;

  // Tries to take back the last Append, whether or not it succeeded.
  virtual Undone Undo() = 0;

  // Whether appends can go on after an Undo.
  virtual absl::Status Probe() = 0;

  // The longest that changes should be gathered into one record.
  virtual Clock::duration longest_group() const = 0;

  // The rest is for a journal whose records are not yet as safe as it can make them.

  // Makes all appends so far survive a power cut. Once it has failed, it always fails.
  virtual absl::Status Sync() { return absl::OkStatus(); }
  virtual absl::Status sync_error() const { return absl::OkStatus(); }

  // When the oldest append that is not yet synced was made.
  virtual std::optional<Clock::time_point> unsynced_since() const { return std::nullopt; }
};

}  // namespace freshet
