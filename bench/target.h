// A real server to measure, and generated events in the forms that it takes.
#pragma once

#include <absl/status/statusor.h>

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "bench/click_stream.h"
#include "freshet/batch_writer.h"
#include "tests/support/server_process.h"
#include "tests/support/temp_dir.h"

namespace freshet::bench {

// `freshet serve` on loopback, with a temporary data folder.
class Target {
 public:
  // `flags` are added to those of `freshet serve`.
  static absl::StatusOr<Target> Start(const std::vector<std::string>& flags = {});

  // A server whose default model has this memory cap.
  static absl::StatusOr<Target> StartWithCap(uint64_t bytes);

  // A server whose default model has no cap but the server's.
  static absl::StatusOr<Target> StartUncapped() { return StartWithCap(1'000'000'000'000); }

  const std::string& address() const { return process_->address(); }
  const std::string& http_address() const { return process_->http_address(); }
  const Client& client() const { return client_; }

  // Where the default model's files are.
  std::filesystem::path ModelFolder() const;
  std::filesystem::path NewestSnapshot() const;

  // The process's resident memory, now and at its highest, and the CPU time it has used.
  double ResidentBytes() const;
  double PeakResidentBytes() const;
  double CpuSeconds() const;

  // These return how many seconds they took: from SIGTERM to exit, and from exec to listening.
  // Restart kills a server that is still running.
  absl::StatusOr<double> Stop();
  absl::StatusOr<double> Restart();

 private:
  Target(std::unique_ptr<TempDir> folder, std::unique_ptr<ServerProcess> process, Client client)
      : folder_(std::move(folder)), process_(std::move(process)), client_(std::move(client)) {}

  std::unique_ptr<TempDir> folder_;
  std::unique_ptr<ServerProcess> process_;
  Client client_;
};

double CpuSecondsOf(pid_t pid);

// The client's two forms of an event of `stream`. The first leaves out its words.
Features ToFeatures(const ClickStream& stream, const Click& click);

class ClickColumns {
 public:
  explicit ClickColumns(const ClickStream& stream) : stream_(stream) {}

  absl::Status Add(const Click& click);

  // Adds the event, and gives `writer` the batch once it is full.
  absl::Status Write(const Click& click, BatchWriter& writer);

  // Gives `writer` the rest, and waits for the acknowledgement.
  absl::Status Close(BatchWriter& writer);

  ColumnBuilder& builder() { return builder_; }

 private:
  const ClickStream& stream_;
  ColumnBuilder builder_;
  std::vector<ColumnBuilder::Field> counts_;
  std::vector<ColumnBuilder::Field> categories_;
};

// Teaches the client's model the stream's next `events` events.
absl::Status Teach(const Client& client, ClickStream& stream, size_t events);

// Teaches the client's model that many features, give or take an event's worth.
absl::Status TeachFeatures(const Client& client, size_t features);

// Creates the models "m0", "m1" and so on, and teaches each 300 events of ten features.
inline constexpr size_t kSmallModelEvents = 300;
absl::StatusOr<std::vector<Client>> TeachSmallModels(const Client& client, size_t models);

// The stream's next `events` events as serialised ObserveBatchRequests of packed columns, each of
// `batch_events` events, or if that is 0, as large as the client would send.
absl::StatusOr<std::vector<std::string>> PackBatches(ClickStream& stream, size_t events,
                                                     size_t batch_events = 0,
                                                     const std::string& model = "");

// How the client's model predicts the stream's next `events` events, which it does not learn.
struct Evaluation {
  double log_loss = 0;
  double mean_prediction = 0;
  double true_rate = 0;
};
absl::StatusOr<Evaluation> Evaluate(const Client& client, ClickStream& stream, size_t events);

// Fails unless the client's model has learned exactly `events` events.
absl::Status CheckLearned(const Client& client, uint64_t events);

}  // namespace freshet::bench
