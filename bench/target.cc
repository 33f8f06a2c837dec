#include "bench/target.h"

#include <absl/strings/escaping.h>

#include <ctime>
#include <fstream>

#include "bench/measure.h"
#include "core/base/status.h"

namespace freshet::bench {
namespace {

double StatusBytes(pid_t pid, const std::string& key) {
  std::ifstream status(fmt::format("/proc/{}/status", pid));
  for (std::string word; status >> word;) {
    if (double kibibytes = 0; word == key && status >> kibibytes) return kibibytes * 1024;
  }
  return kUnmeasured;
}

// Passes the stream's next events to `take` in batches, sized as in PackBatches.
absl::Status ForEachBatch(ClickStream& stream, size_t events, size_t batch_events,
                          const std::function<absl::Status(v1::Columns)>& take) {
  ClickColumns columns(stream);
  ColumnBuilder& batch = columns.builder();
  for (size_t i = 1; i <= events; ++i) {
    RETURN_IF_ERROR(columns.Add(stream.Next()));
    if (i == events || (batch_events == 0 ? batch.full() : batch.size() == batch_events)) {
      RETURN_IF_ERROR(take(batch.Take()));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Target> Target::Start(const std::vector<std::string>& flags) {
  auto folder = std::make_unique<TempDir>();
  ASSIGN_OR_RETURN(auto process, ServerProcess::Start(folder->path(), flags));
  // A stall should show in the figures, and not set off a retry.
  ASSIGN_OR_RETURN(Client client, Client::Create({.address = process->address(),
                                                  .connect_timeout = absl::Seconds(10),
                                                  .timeout = absl::Minutes(2)}));
  return Target(std::move(folder), std::move(process), std::move(client));
}

absl::StatusOr<Target> Target::StartWithCap(uint64_t bytes) {
  ASSIGN_OR_RETURN(Target target, Start());
  v1::ModelConfig config;
  config.set_max_memory_bytes(bytes);
  RETURN_IF_ERROR(target.client().UpdateModel(config).status());
  return target;
}

std::filesystem::path Target::ModelFolder() const {
  return folder_->Path("models/" + absl::BytesToHexString(client_.model()));
}

std::filesystem::path Target::NewestSnapshot() const {
  std::filesystem::path newest;  // Snapshots' names begin with their number.
  for (const auto& entry : std::filesystem::directory_iterator(ModelFolder())) {
    if (entry.path().extension() == ".snapshot") newest = std::max(newest, entry.path());
  }
  return newest;
}

double Target::ResidentBytes() const { return StatusBytes(process_->pid(), "VmRSS:"); }

double Target::PeakResidentBytes() const { return StatusBytes(process_->pid(), "VmHWM:"); }

double Target::CpuSeconds() const { return CpuSecondsOf(process_->pid()); }

double CpuSecondsOf(pid_t pid) {
  clockid_t clock = 0;
  timespec time = {};
  if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &time) != 0) {
    return kUnmeasured;
  }
  return absl::ToDoubleSeconds(absl::DurationFromTimespec(time));
}

absl::StatusOr<double> Target::Stop() {
  const Stopwatch watch;
  if (process_->Terminate() == 0) return watch.seconds();
  return Error(absl::StatusCode::kUnknown, "the server failed to stop: {}", process_->log());
}

absl::StatusOr<double> Target::Restart() {
  process_->Kill();
  const Stopwatch watch;
  RETURN_IF_ERROR(process_->Restart());
  return watch.seconds();
}

Features ToFeatures(const ClickStream& stream, const Click& click) {
  Features features;
  features.reserve(stream.count_names().size() + stream.category_names().size());
  for (size_t i = 0; i < stream.count_names().size(); ++i) {
    features.push_back({stream.count_names()[i], click.counts[i]});
  }
  for (size_t i = 0; i < stream.category_names().size(); ++i) {
    features.push_back({stream.category_names()[i], click.category(i)});
  }
  return features;
}

absl::Status ClickColumns::Add(const Click& click) {
  if (builder_.size() == 0) {
    counts_.clear();
    categories_.clear();
    for (const auto& name : stream_.count_names()) counts_.push_back(builder_.Intern(name));
    for (const auto& name : stream_.category_names()) categories_.push_back(builder_.Intern(name));
  }
  for (size_t i = 0; i < counts_.size(); ++i) builder_.AddNumber(counts_[i], click.counts[i]);
  for (size_t i = 0; i < categories_.size(); ++i) {
    builder_.AddCategory(categories_[i], click.category(i));
  }
  for (const auto& [word, value] : click.words) builder_.AddSparse(word, value);
  return builder_.EndEvent(click.label);
}

absl::Status ClickColumns::Write(const Click& click, BatchWriter& writer) {
  RETURN_IF_ERROR(Add(click));
  return builder_.full() ? writer.Write(builder_) : absl::OkStatus();
}

absl::Status ClickColumns::Close(BatchWriter& writer) {
  RETURN_IF_ERROR(writer.Write(builder_));
  return writer.Close();
}

absl::Status Teach(const Client& client, ClickStream& stream, size_t events) {
  BatchWriter writer(client);
  ClickColumns columns(stream);
  for (size_t i = 0; i < events; ++i) RETURN_IF_ERROR(columns.Write(stream.Next(), writer));
  return columns.Close(writer);
}

absl::Status TeachFeatures(const Client& client, size_t features) {
  constexpr size_t kIds = 10;
  ClickStream stream({.counts = 0, .categories = 0, .ids = kIds});
  return Teach(client, stream, (features + kIds - 1) / kIds);
}

absl::StatusOr<std::vector<Client>> TeachSmallModels(const Client& client, size_t models) {
  ClickStream stream({.counts = 4, .categories = 6, .largest_vocabulary = 100});
  std::vector<Client> clients;
  for (size_t i = 0; i < models; ++i) {
    clients.push_back(client.WithModel(fmt::format("m{}", i)));
    RETURN_IF_ERROR(clients[i].CreateModel().status());
    RETURN_IF_ERROR(Teach(clients[i], stream, kSmallModelEvents));
  }
  return clients;
}

absl::StatusOr<std::vector<std::string>> PackBatches(ClickStream& stream, size_t events,
                                                     size_t batch_events,
                                                     const std::string& model) {
  std::vector<std::string> batches;
  RETURN_IF_ERROR(ForEachBatch(stream, events, batch_events, [&](v1::Columns columns) {
    v1::ObserveBatchRequest request;
    request.set_model(model);
    *request.mutable_columns() = std::move(columns);
    batches.push_back(request.SerializeAsString());
    return absl::OkStatus();
  }));
  return batches;
}

absl::StatusOr<Evaluation> Evaluate(const Client& client, ClickStream& stream, size_t events) {
  Evaluation means;
  RETURN_IF_ERROR(ForEachBatch(stream, events, 0, [&](const v1::Columns& columns) -> absl::Status {
    ASSIGN_OR_RETURN(const auto response, client.PredictColumns(columns));
    for (int i = 0; i < columns.labels_size(); ++i) {
      means.log_loss += LogLoss(response.probabilities(i), columns.labels(i)) / events;
      means.mean_prediction += response.probabilities(i) / events;
      means.true_rate += (columns.labels(i) ? 1.0 : 0.0) / events;
    }
    return absl::OkStatus();
  }));
  return means;
}

absl::Status CheckLearned(const Client& client, uint64_t events) {
  ASSIGN_OR_RETURN(const v1::Model model, client.GetModel());
  if (model.version() == events) return absl::OkStatus();
  return Error(absl::StatusCode::kInternal, "model {} has learned {} events, but was sent {}",
               model.name(), model.version(), events);
}

}  // namespace freshet::bench
