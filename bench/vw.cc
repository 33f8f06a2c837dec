#include "bench/vw.h"

#include <cerrno>
#include <fstream>
#include <limits>

#include "bench/measure.h"
#include "core/base/loss.h"
#include "core/base/status.h"
#include "core/formats/event_reader.h"
#include "tests/support/temp_dir.h"

namespace freshet::bench {
namespace {

// Percent-encodes what VW would take for syntax.
std::string Escaped(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (static_cast<unsigned char>(c) <= ' ' || c == ':' || c == '|' || c == '%') {
      escaped += fmt::format("%{:02x}", static_cast<int>(c));
    } else {
      escaped += c;
    }
  }
  return escaped;
}

class VwWriter final : public EventSink {
 public:
  explicit VwWriter(std::ostream& out) : out_(out) {}

  Field Intern(std::string_view name) override {
    const auto [at, added] = fields_.try_emplace(std::string(name), names_.size());
    if (added) names_.push_back(Escaped(name));
    return at->second;
  }

  void AddNumber(Field field, double value) override {
    features_ += fmt::format(" {}:{}", names_[field], value);
  }

  void AddCategory(Field field, std::string_view value) override {
    features_ += fmt::format(" {}={}", names_[field], Escaped(value));
  }

  void AddSparse(std::string_view name, double value) override {
    features_ += " " + Escaped(name);
    if (value != 1) features_ += fmt::format(":{}", value);
  }

  absl::Status EndEvent(const Outcome& outcome) override {
    out_ << (outcome.label == true ? "1" : "-1");
    if (outcome.weight != 1) out_ << ' ' << outcome.weight;
    out_ << " |" << std::exchange(features_, "") << '\n';
    return absl::OkStatus();
  }

 private:
  std::ostream& out_;
  std::map<std::string, Field> fields_;
  std::vector<std::string> names_;
  std::string features_;
};

// `link` turns a prediction into a probability.
absl::StatusOr<double> Score(const std::string& predictions, const std::string& vw_text,
                             double (*link)(double)) {
  std::ifstream predicted(predictions);
  std::ifstream labeled(vw_text);
  double total = 0;
  size_t events = 0;
  for (int label = 0; labeled >> label; ++events) {
    labeled.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
    double prediction = 0;
    if (!(predicted >> prediction)) {
      return Error(absl::StatusCode::kDataLoss, "event {} has no prediction", events + 1);
    }
    total += LogLoss(link(prediction), label > 0);
  }
  return total / events;
}

}  // namespace

std::vector<std::string> Vw::Command(const std::vector<std::string>& arguments) const {
  std::vector<std::string> command = {python_,           "-m",       "vowpalwabbit", "--quiet",
                                      "--loss_function", "logistic", "-b",           "22"};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return command;
}

absl::StatusOr<ProgramRun> Vw::Time(const std::string& path) const {
  if (python_.empty()) return ProgramRun{kUnmeasured, "", kUnmeasured};
  // The least of a few, since a slow start would be to VW's credit.
  constexpr size_t kStarts = 5;
  while (start_ups_.size() < kStarts) {
    ASSIGN_OR_RETURN(const ProgramRun idle, TimeProgram(Command({"--version"})));
    start_ups_.push_back(idle.seconds);
  }
  const double start_up = Quantile(start_ups_, 0);
  ASSIGN_OR_RETURN(ProgramRun run, TimeProgram(Command({"-d", path})));
  run.seconds = run.seconds > start_up ? run.seconds - start_up : kUnmeasured;
  return run;
}

absl::StatusOr<double> Vw::Loss(const std::string& path) const {
  if (python_.empty()) return kUnmeasured;
  // Margins, because VW rounds what it writes to six decimals.
  const TempDir folder;
  const std::string margins = folder.Path("margins");
  RETURN_IF_ERROR(TimeProgram(Command({"-d", path, "-p", margins})).status());
  return Score(margins, path, Sigmoid);
}

absl::Status ConvertToVw(const std::string& from, const std::string& to) {
  constexpr size_t kEventsPerRead = 4096;
  ASSIGN_OR_RETURN(const auto reader, EventReader::Open(from, {}));
  std::ofstream out(to);
  VwWriter writer(out);
  for (size_t read = 1; read > 0;) {
    ASSIGN_OR_RETURN(read, reader->Read(kEventsPerRead, writer));
  }
  return out.flush() ? absl::OkStatus() : absl::ErrnoToStatus(errno, "cannot write to " + to);
}

absl::StatusOr<double> MeanLoss(const std::string& probabilities, const std::string& vw_text) {
  return Score(probabilities, vw_text, [](double probability) { return probability; });
}

}  // namespace freshet::bench
