// The default model on generated streams whose truth is known, with and without found crosses.

#include <cmath>
#include <ctime>

#include "bench/cases.h"
#include "bench/click_stream.h"
#include "bench/measure.h"
#include "core/base/loss.h"
#include "core/base/status.h"
#include "core/learn/model.h"
#include "sim/dice.h"

namespace freshet::bench {
namespace {

constexpr size_t kEarlyEvents = 1000;

// Adds the features of the event that has `t` before it, and returns its label.
using Source = std::function<bool(size_t t, BatchBuilder&)>;

// A hidden weight, from -1 to 1.
template <typename... Parts>
double Hidden(const Parts&... parts) {
  const std::string name = (fmt::format("{} ", parts) + ...);
  return static_cast<double>(Hash(name) >> 11) * 0x1p-52 - 1;
}

// Click events, with few enough values that the time is not that of getting memory. With `crossed`,
// the label depends on eight pairs of their features too.
Source ClickSource(bool crossed) {
  return [crossed, stream = ClickStream({.largest_vocabulary = 1000}), dice = sim::Dice(1)](
             size_t, BatchBuilder& out) mutable {
    const Click& click = stream.Next();
    for (size_t i = 0; i < stream.count_names().size(); ++i) {
      out.AddNumber(out.Intern(stream.count_names()[i]), click.counts[i]);
    }
    for (size_t i = 0; i < stream.category_names().size(); ++i) {
      out.AddCategory(out.Intern(stream.category_names()[i]), click.category(i));
    }
    if (!crossed) return click.label;
    double margin = click.label ? 0 : -2;
    for (size_t i = 0; i < 4; ++i) {
      margin += Hidden(click.category(i), click.category(i + 1));
      margin += Hidden(click.category(i), click.counts[4 * i] > 1);
    }
    return dice.Uniform() < Sigmoid(margin);
  };
}

struct Record {
  std::array<int, 12> values;
  std::array<double, 4> numbers;

  // What the first few features add by themselves, in the world of this number.
  double Sum(size_t world = 0) const {
    double sum = 0.5 * numbers[0];
    for (size_t i = 0; i < 6; ++i) sum += 0.7 * Hidden(world, i, values[i]);
    return sum;
  }
};

// Records in which each feature changes from one to the next with the chance `turnover`.
Source RecordSource(const std::function<double(size_t t, const Record&)>& margin,
                    double turnover = 1) {
  return [=, record = Record(), dice = sim::Dice(1)](size_t t, BatchBuilder& out) mutable {
    constexpr int kSizes[] = {2, 2, 5, 6, 20, 300};
    for (size_t i = 0; i < record.values.size(); ++i) {
      if (dice.Uniform() < turnover) record.values[i] = dice.Below(kSizes[i % std::size(kSizes)]);
      out.AddCategory(out.Intern(fmt::format("c{}", i)), std::to_string(record.values[i]));
    }
    for (size_t i = 0; i < record.numbers.size(); ++i) {
      if (dice.Uniform() < turnover) record.numbers[i] = 4 * dice.Uniform() - 2;
      out.AddNumber(out.Intern(fmt::format("n{}", i)), record.numbers[i]);
    }
    return dice.Uniform() < Sigmoid(margin(t, record));
  };
}

// Documents on one of 20 topics, as vectors of length 1. A fifth of their words are the topic's.
Source TextSource() {
  return [dice = sim::Dice(1)](size_t, BatchBuilder& out) mutable {
    constexpr int kWords = 60;
    const int topic = dice.Below(20);
    for (int i = 0; i < kWords; ++i) {
      const auto rank = static_cast<int>(20 * std::pow(1000, dice.Uniform()));
      const int word = i % 5 == 0 ? 100 + (rank / 20 * 7919 + topic * 1009) % 20'000 : rank;
      out.AddSparse(std::to_string(word), 1 / std::sqrt(kWords));
    }
    return topic < 3;
  };
}

struct Progress {
  std::unique_ptr<Model> model;
  double loss = 0, early_loss = 0, seconds = 0;
};

double ThreadSeconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

absl::Status LearnAndScore(const Batch& batch, size_t first, Progress& progress) {
  std::vector<double> answers(batch.size());
  const double start = ThreadSeconds();
  RETURN_IF_ERROR(progress.model->Learn(batch, answers).status());
  progress.seconds += ThreadSeconds() - start;
  for (size_t i = 0; i < batch.size(); ++i) {
    const double loss = LogLoss(answers[i], batch.events[i].label);
    progress.loss += loss;
    if (first + i < kEarlyEvents) progress.early_loss += loss;
  }
  return absl::OkStatus();
}

absl::StatusOr<Row> WithAndWithout(const std::string& name, size_t events, const Source& source) {
  constexpr size_t kBatch = 4000;
  v1::ModelConfig plain;
  plain.set_auto_crosses(0);
  Progress with;
  Progress without;
  ASSIGN_OR_RETURN(with.model, Model::Create({}));
  ASSIGN_OR_RETURN(without.model, Model::Create(plain));
  Batch batch;
  BatchBuilder builder;
  for (size_t first = 0; first < events; first += kBatch) {
    builder.Start(with.model->spec(), Purpose::kLearn, batch);
    for (size_t t = first; t < std::min(first + kBatch, events); ++t) {
      RETURN_IF_ERROR(builder.EndEvent({.label = source(t, builder), .id = ""}));
    }
    // They take turns to go first, since the second finds the batch in the cache.
    const bool swapped = first / kBatch % 2 == 1;
    RETURN_IF_ERROR(LearnAndScore(batch, first, swapped ? without : with));
    RETURN_IF_ERROR(LearnAndScore(batch, first, swapped ? with : without));
  }
  return Row{name,
             Cell(events),
             Cell(with.early_loss / std::min(events, kEarlyEvents), 4),
             Cell(with.loss / events, 4),
             Cell(with.loss / without.loss, 3),
             Cell(1e9 * with.seconds / events),
             Cell(with.seconds / without.seconds, 2)};
}

}  // namespace

absl::Status AccuracyCase(const Settings& settings) {
  const auto pairs = [](size_t, const Record& record) {
    return record.Sum() + (record.values[6] == record.values[7] ? 1 : -1) +
           Hidden(record.values[2], record.values[9]) + 0.5 * record.numbers[1] * record.numbers[2];
  };
  const auto drift = [](size_t t, const Record& record) { return record.Sum(t / 10'000); };
  const auto runs = [](size_t t, const Record&) { return Hidden(t / 30) > 0 ? 5.0 : -5.0; };
  const auto rare = [](size_t, const Record& record) { return record.Sum() - 6.4; };
  const std::tuple<const char*, double, Source> streams[] = {
      {"Clicks, with no interactions", 1e6, ClickSource(false)},
      {"Clicks, with 8 pairs", 1e6, ClickSource(true)},
      {"3 pairs among 16 features", 1e5, RecordSource(pairs)},
      {"New weights every 10,000 events", 1e5, RecordSource(drift)},
      {"Outcomes and features in runs", 1e5, RecordSource(runs, 0.1)},
      {"Rare clicks", 5e5, RecordSource(rare)},
      {"Text of unit length", 2e4, TextSource()}};
  std::vector<Row> rows = {{"Stream", "Events", "Loss, first 1,000", "Loss", "Loss / without",
                            "Learner's ns an event", "Time / without"}};
  for (const auto& [name, events, source] : streams) {
    ASSIGN_OR_RETURN(rows.emplace_back(), WithAndWithout(name, settings.Scaled(events), source));
  }
  PrintTable("accuracy: the default model, beside one without found crosses (auto_crosses 0)",
             rows);
  return absl::OkStatus();
}

}  // namespace freshet::bench
