#include "bench/fit_trial.h"

#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/json_util.h>

#include <algorithm>

#include "core/base/status.h"

namespace freshet::bench {

FitTrial::FitTrial(const reference::Examples& rows, double l2, reference::Examples held_out)
    : rows_(rows),
      held_out_(std::move(held_out)),
      l2_(l2),
      path_(folder_.Write("rows.svm", reference::LibsvmText(rows))) {}

Figures FitTrial::Judge(const reference::Weights& weights, double seconds) const {
  return {{"seconds", seconds},
          {"objective", reference::Objective(rows_, weights, l2_)},
          {"held_out", held_out_.empty() ? kUnmeasured : reference::MeanLoss(held_out_, weights)}};
}

absl::StatusOr<Figures> FitTrial::Freshet(const Words& flags) const {
  const std::string weights = folder_.Path("weights");
  Words words = {"fit", path_, "--l2", fmt::to_string(l2_), "--weights", weights};
  words.insert(words.end(), flags.begin(), flags.end());
  if (std::ranges::count(flags, "--holdout") == 0) words.insert(words.end(), {"--holdout", "0"});
  ASSIGN_OR_RETURN(Figures printed, FreshetFigures(words));
  Figures figures = Judge(reference::ReadFreshetWeights(weights), printed.at("seconds"));
  figures.merge(printed);
  return figures;
}

absl::StatusOr<Figures> FitTrial::Liblinear(const reference::Liblinear& settings) const {
  const std::string model = folder_.Path("model");
  ASSIGN_OR_RETURN(const ProgramRun run,
                   TimeProgram(settings.Command(path_, rows_.size(), l2_, model)));
  return Judge(reference::ReadLiblinearWeights(model), run.seconds);
}

absl::StatusOr<Figures> FreshetFigures(Words arguments) {
  arguments.emplace_back("--json");
  ASSIGN_OR_RETURN(const ProgramRun run, TimeFreshet(arguments));
  google::protobuf::Struct result;
  if (!google::protobuf::util::JsonStringToMessage(run.out, &result).ok()) {
    return InvalidArgument("freshet printed {}", Quoted(run.out));
  }
  Figures figures;
  for (const auto& [name, value] : result.fields()) {
    figures[name] = value.bool_value() ? 1 : value.number_value();
  }
  figures["seconds"] = run.seconds;
  return figures;
}

std::vector<Words> AllMethods() {
  std::vector<Words> methods;
  for (const char* solver : {"sgd", "minibatch", "asgd", "2sgd", "sgd-qn", "gd", "lbfgs", "auto"}) {
    methods.push_back({"--solver", solver});
  }
  for (const char* solver : {"nsync", "dfsdca"}) {
    for (const char* sampling : {"uniform", "importance", "nice", "importance-nice"}) {
      methods.push_back({"--solver", solver, "--sampling", sampling});
    }
  }
  methods.push_back({"--solver", "dfsdca", "--sampling", "adaptive"});
  return methods;
}

std::string MethodName(const Words& flags) {
  return flags.size() > 2 ? flags[1] + ", " + flags[3] : flags[1];
}

}  // namespace freshet::bench
