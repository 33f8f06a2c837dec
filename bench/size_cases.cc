// The memory that models take, and the time that they take to load.
#include <thread>

#include "bench/cases.h"
#include "bench/measure.h"
#include "bench/target.h"
#include "core/base/status.h"

namespace freshet::bench {
namespace {

absl::Status PrintBytesPerFeature(const Settings& settings) {
  std::vector<Row> rows = {{"Features", "Resident MiB", "Peak MiB", "Idle server MiB",
                            "Added bytes/feature", "By the model's count"}};
  for (const double size : {1e5, 1e6, 2e6, 5e6, 1e7}) {
    ASSIGN_OR_RETURN(const Target target, Target::StartUncapped());
    const double idle = target.ResidentBytes();
    RETURN_IF_ERROR(TeachFeatures(target.client(), settings.Scaled(size)));
    ASSIGN_OR_RETURN(const v1::Model model, target.client().GetModel());
    // The server gives back the stream's buffers within a few seconds.
    std::this_thread::sleep_for(std::chrono::duration<double>(4 * std::min(1.0, settings.scale)));
    const double resident = target.ResidentBytes();
    const double features = model.features();
    rows.push_back({Cell(features), Cell(resident / kMiB, 1),
                    Cell(target.PeakResidentBytes() / kMiB, 1), Cell(idle / kMiB, 1),
                    Cell((resident - idle) / features, 1),
                    Cell(model.memory_bytes() / features, 1)});
  }
  PrintTable("memory: a server that has learned new features from a stream, and then rested", rows);
  return absl::OkStatus();
}

absl::Status PrintMemoryOverPasses(const Settings& settings) {
  constexpr int kPasses = 8;
  ASSIGN_OR_RETURN(const Target target, Target::Start());
  std::vector<Row> rows = {{"Events", "Features", "Resident MiB", "Model MiB"}};
  for (int pass = 0; pass < kPasses; ++pass) {
    ClickStream stream;
    RETURN_IF_ERROR(Teach(target.client(), stream, settings.Scaled(1e6)));
    ASSIGN_OR_RETURN(const v1::Model model, target.client().GetModel());
    rows.push_back({Cell(model.version()), Cell(model.features()),
                    Cell(target.ResidentBytes() / kMiB, 1), Cell(model.memory_bytes() / kMiB, 1)});
  }
  PrintTable("memory: the same click events over and over", rows);
  return absl::OkStatus();
}

// Teaches events that each have a new id, and prints the server's memory along the way. Returns
// the loss on new events that have only the other features.
absl::StatusOr<Figures> TeachIds(const Settings& settings, const Target& target,
                                 const std::string& title, double cap) {
  constexpr int kStages = 10;
  constexpr ClickShape kFrequent = {.counts = 2, .categories = 6, .largest_vocabulary = 2e4};
  ClickShape with_ids = kFrequent;
  with_ids.ids = 1;
  ClickStream stream(with_ids);
  std::vector<Row> rows = {{"Events", "Seconds", "Features", "Evictions", "Resident MiB",
                            "Resident / cap", "Peak / cap"}};
  const Stopwatch watch;
  for (int stage = 0; stage < kStages; ++stage) {
    RETURN_IF_ERROR(Teach(target.client(), stream, settings.Scaled(5e7 / kStages)));
    ASSIGN_OR_RETURN(const v1::Model model, target.client().GetModel());
    const double resident = target.ResidentBytes();
    rows.push_back({Cell(model.version()), Cell(watch.seconds(), 1), Cell(model.features()),
                    Cell(model.evictions()), Cell(resident / kMiB), Cell(resident / cap, 2),
                    Cell(target.PeakResidentBytes() / cap, 2)});
  }
  PrintTable(title, rows);

  ClickStream unseen(kFrequent, /*seed=*/2);
  ASSIGN_OR_RETURN(const auto result, Evaluate(target.client(), unseen, settings.Scaled(1e6)));
  ASSIGN_OR_RETURN(const v1::Convergence convergence, target.client().GetConvergence());
  return Figures{{"frequent", result.log_loss}, {"lifetime", convergence.lifetime_log_loss()}};
}

}  // namespace

absl::Status MemoryCase(const Settings& settings) {
  RETURN_IF_ERROR(PrintBytesPerFeature(settings));
  return PrintMemoryOverPasses(settings);
}

absl::Status CapCase(const Settings& settings) {
  const double cap = std::max(kMiB, 256 * kMiB * settings.scale);
  const auto run = [&](absl::StatusOr<Target> target, const std::string& title, double limit) {
    return target.ok() ? TeachIds(settings, *target, title, limit) : target.status();
  };
  ASSIGN_OR_RETURN(
      const Figures capped,
      run(Target::StartWithCap(static_cast<uint64_t>(cap)),
          fmt::format("cap: a new id in every event, under a cap of {:g} MiB", cap / kMiB), cap));
  ASSIGN_OR_RETURN(const Figures uncapped,
                   run(Target::StartUncapped(), "cap: the same with no cap", kUnmeasured));

  const auto row = [&](const std::string& name, const std::string& key) -> Row {
    return {name, Cell(capped.at(key), 5), Cell(uncapped.at(key), 5),
            Cell(capped.at(key) / uncapped.at(key), 4)};
  };
  PrintTable("cap: log loss", {{"", "Capped", "Uncapped", "Capped / uncapped"},
                               row("New events, frequent features only", "frequent"),
                               row("Each event before it was learned", "lifetime")});
  return absl::OkStatus();
}

absl::Status ModelsCase(const Settings& settings) {
  const size_t count = settings.Scaled(1e4);
  ASSIGN_OR_RETURN(Target target, Target::Start({"--max-models", std::to_string(count + 1)}));
  std::vector<Row> rows = {{"", "Seconds", "Resident MiB"}};
  const auto record = [&](const std::string& name, double seconds) {
    rows.push_back({name, Cell(seconds, 2), Cell(target.ResidentBytes() / kMiB, 1)});
  };

  const Stopwatch teaching;
  ASSIGN_OR_RETURN(const auto clients, TeachSmallModels(target.client(), count));
  record("Create and teach, one at a time", teaching.seconds());

  ASSIGN_OR_RETURN(const double recovering, target.Restart());
  record("Start after kill -9", recovering);
  ASSIGN_OR_RETURN(const double stopping, target.Stop());
  record("Stop", stopping);
  ASSIGN_OR_RETURN(const double starting, target.Restart());
  record("Start", starting);

  for (const Client& client : clients) RETURN_IF_ERROR(CheckLearned(client, kSmallModelEvents));
  ASSIGN_OR_RETURN(const v1::Model sample, clients[0].GetModel());
  PrintTable(fmt::format("models: {} models, each taught {} events (about {} features)",
                         Cell(count), kSmallModelEvents, sample.features()),
             rows);
  return absl::OkStatus();
}

}  // namespace freshet::bench
