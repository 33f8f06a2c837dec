// How right the diagnosis is, and what monitoring costs.

#include <ctime>

#include "bench/cases.h"
#include "bench/click_stream.h"
#include "bench/measure.h"
#include "core/base/status.h"
#include "tests/monitor/trials.h"

namespace freshet::bench {
namespace {

constexpr double kCommon = 0.3, kRare = 0.005;

// The trials use no seed that the thresholds were chosen on.
constexpr uint64_t kFirstSeed = 1000;

const Shape& ShapeFor(uint64_t seed) { return kShapes[seed % kShapes.size()]; }

void PrintStates(const Settings& settings) {
  const size_t streams = settings.Scaled(100);
  std::vector<Row> rows = {{"True state", "Rate of yes", "Right", "Wrong"}};
  for (int number = 1; number <= static_cast<int>(ModelState::kStalled); ++number) {
    const auto truth = static_cast<ModelState>(number);
    for (const double rate : {kCommon, kRare}) {
      if (rate == kRare && streams < 10) continue;  // Each takes up to four million events.
      std::map<std::string, int> wrong;
      size_t right = streams;
      for (uint64_t seed = kFirstSeed; seed < kFirstSeed + streams; ++seed) {
        if (const ModelState state = Diagnose(truth, ShapeFor(seed), rate, seed); state != truth) {
          ++wrong[fmt::format("{} ({})", StateName(state), ShapeFor(seed).name)];
          --right;
        }
      }
      std::string mistakes;
      for (const auto& [what, count] : wrong) {
        mistakes += fmt::format("{}{} {}", mistakes.empty() ? "" : ", ", count, what);
      }
      rows.push_back({std::string(StateName(truth)), fmt::format("{:g}%", 100 * rate),
                      fmt::format("{} of {}", right, streams), mistakes});
    }
  }
  PrintTable("The state, on streams of seven shapes", rows);
}

void PrintFalseAlarms(const Settings& settings) {
  constexpr uint64_t kStreams = 5;
  const size_t events = settings.Scaled(1e6);
  std::vector<Row> rows = {{"Shape", "At 30% yes", "At 0.5% yes"}};
  for (const Shape& shape : kShapes) {
    Row& row = rows.emplace_back(Row{shape.name});
    for (const double rate : {kCommon, kRare}) {
      int alarms = 0;
      for (uint64_t seed = kFirstSeed; seed < kFirstSeed + kStreams; ++seed) {
        alarms += FalseAlarms(shape, rate, seed, events);
      }
      row.push_back(Cell(alarms));
    }
  }
  PrintTable(fmt::format("False alarms in {} steady streams of {} events", kStreams, Cell(events)),
             rows);
}

void PrintFlips(const Settings& settings) {
  const size_t streams = settings.Scaled(100);
  std::vector<Row> rows = {{"Rate of yes", "Noticed", "Median events", "Most"}};
  for (const double rate : {kCommon, 0.05, kRare}) {
    std::vector<double> delays;
    for (uint64_t seed = kFirstSeed; seed < kFirstSeed + streams; ++seed) {
      const auto most = static_cast<size_t>(300 / rate);
      if (const auto delay = EventsToNoticeAFlip(ShapeFor(seed), rate, seed, most)) {
        delays.push_back(*delay);
      }
    }
    rows.push_back({fmt::format("{:g}%", 100 * rate),
                    fmt::format("{} of {}", delays.size(), streams), Cell(Quantile(delays, 0.5)),
                    Cell(Quantile(delays, 1))});
  }
  PrintTable("Events until a flipped relationship is DRIFT", rows);
}

// Of this thread's processor time.
double Nanoseconds(const std::function<void()>& work) {
  const auto now = [] {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return 1e9 * time.tv_sec + time.tv_nsec;
  };
  const double start = now();
  work();
  return now() - start;
}

struct Answer {
  double probability;
  bool label;
  uint64_t segment;
};

// Learns the click stream, and returns the learner's time per event.
absl::StatusOr<double> LearnClicks(size_t events, std::vector<Answer>& answers) {
  ASSIGN_OR_RETURN(const auto model, Model::Create({}));
  ClickStream stream;
  std::vector<Click> clicks(1024);
  std::vector<double> probabilities(clicks.size());
  BatchBuilder builder;
  Batch batch;
  absl::Status status;
  double time = 0;
  for (answers.clear(); answers.size() < events && status.ok();) {
    for (Click& click : clicks) click = stream.Next();
    builder.Start(model->spec(), Purpose::kLearn, batch);
    std::vector<EventSink::Field> fields;
    for (const auto* names : {&stream.count_names(), &stream.category_names()}) {
      for (const std::string& name : *names) fields.push_back(builder.Intern(name));
    }
    for (const Click& click : clicks) {
      for (size_t i = 0; i < kMostCounts; ++i) builder.AddNumber(fields[i], click.counts[i]);
      for (size_t i = 0; i < kMostCategories; ++i) {
        builder.AddCategory(fields[kMostCounts + i], click.category(i));
      }
      status.Update(builder.EndEvent({click.label, 1, {}}));
    }
    time += Nanoseconds([&] { status.Update(model->Learn(batch, probabilities).status()); });
    for (size_t i = 0; i < clicks.size(); ++i) {
      answers.push_back({probabilities[i], clicks[i].label, Hash(clicks[i].category(8), 0)});
    }
  }
  RETURN_IF_ERROR(status);
  return time / static_cast<double>(answers.size());
}

Figures TimeMonitor(const std::vector<Answer>& answers, bool segments) {
  constexpr int kReports = 100;
  Monitor monitor(1000);
  monitor.SetSegmentFeature(segments ? "segment" : "");
  const double recording = Nanoseconds([&] {
    for (const Answer& answer : answers) {
      monitor.Record(answer.probability, answer.label, 1, {segments ? answer.segment : 0, "value"});
    }
  });
  const double reporting = Nanoseconds([&] {
    for (int i = 0; i < kReports; ++i) monitor.Report({.curve_window = 1000});
  });
  return {{"record", recording / static_cast<double>(answers.size())},
          {"report", reporting / kReports / 1000},
          {"bytes", Monitor::BytesFor(UINT64_MAX, 1000, segments)}};
}

}  // namespace

absl::Status DiagnosisCase(const Settings& settings) {
  PrintStates(settings);
  PrintFalseAlarms(settings);
  PrintFlips(settings);
  return absl::OkStatus();
}

absl::Status MonitorCase(const Settings& settings) {
  std::vector<Answer> answers;
  const auto learn = [&]() -> absl::StatusOr<Figures> {
    ASSIGN_OR_RETURN(const double time, LearnClicks(settings.Scaled(1e6), answers));
    return Figures{{"learn", time}};
  };
  RETURN_IF_ERROR(learn().status());
  const std::vector<Trial> trials = {{"learning", learn},
                                     {"No segments", [&] { return TimeMonitor(answers, false); }},
                                     {"Segments", [&] { return TimeMonitor(answers, true); }}};
  ASSIGN_OR_RETURN(const std::vector<Figures> medians, Interleave(settings.repetitions, trials));
  const double learning = medians[0].at("learn");
  std::vector<Row> rows = {{"", "ns an event", "Share of the learner", "Report, µs", "Most KiB"}};
  for (size_t i = 1; i < trials.size(); ++i) {
    const Figures& figures = medians[i];
    rows.push_back({trials[i].name, Cell(figures.at("record"), 1),
                    Cell(100 * figures.at("record") / learning, 1) + "%",
                    Cell(figures.at("report")), Cell(figures.at("bytes") / 1024)});
  }
  PrintTable(fmt::format("The cost of monitoring, where the learner takes {} ns an event in all",
                         Cell(learning)),
             rows);
  return absl::OkStatus();
}

}  // namespace freshet::bench
