// Calibration when only some of the negatives are sent.
#include "bench/cases.h"
#include "bench/measure.h"
#include "bench/target.h"
#include "core/base/status.h"

namespace freshet::bench {
namespace {

// Teaches every "yes" and every `stride`th "no" of the stream's next `events` events.
absl::Status TeachSample(const Client& client, ClickStream& stream, size_t events, size_t stride) {
  BatchWriter writer(client);
  ClickColumns columns(stream);
  size_t negatives = 0;
  for (size_t i = 0; i < events; ++i) {
    const Click& click = stream.Next();
    if (click.label || ++negatives % stride == 0) RETURN_IF_ERROR(columns.Write(click, writer));
  }
  return columns.Close(writer);
}

}  // namespace

absl::Status DownsamplingCase(const Settings& settings) {
  struct Sampling {
    const char* name;
    size_t stride;
    double declared;
  };
  // A live model's mean prediction wanders, so one test would say little.
  constexpr int kTests = 20;
  const size_t events = settings.Scaled(1e5);
  std::vector<Row> rows = {{"Negatives", "Mean prediction", "True rate", "Prediction / rate",
                            "Lowest test", "Highest test", "Log loss"}};
  for (const Sampling& sampling : {Sampling{"All kept", 1, 1},
                                   {"10% kept and declared", 10, 0.1},
                                   {"10% kept, not declared", 10, 1}}) {
    ASSIGN_OR_RETURN(const Target target, Target::Start());
    v1::ModelConfig config;
    config.set_negative_sample_rate(sampling.declared);
    RETURN_IF_ERROR(target.client().UpdateModel(config).status());
    ClickStream taught;
    ClickStream unseen({}, /*seed=*/2);
    Evaluation mean;
    std::vector<double> ratios;
    for (int test = 0; test < kTests; ++test) {
      RETURN_IF_ERROR(TeachSample(target.client(), taught, events, sampling.stride));
      ASSIGN_OR_RETURN(const Evaluation result, Evaluate(target.client(), unseen, events));
      mean.log_loss += result.log_loss / kTests;
      mean.mean_prediction += result.mean_prediction / kTests;
      mean.true_rate += result.true_rate / kTests;
      ratios.push_back(result.mean_prediction / result.true_rate);
    }
    rows.push_back({sampling.name, Cell(mean.mean_prediction, 4), Cell(mean.true_rate, 4),
                    Cell(mean.mean_prediction / mean.true_rate, 3), Cell(Quantile(ratios, 0), 3),
                    Cell(Quantile(ratios, 1), 3), Cell(mean.log_loss, 5)});
  }
  PrintTable(fmt::format("downsampling: {} tests on unsampled new events, one after each {} of the "
                         "stream",
                         kTests, Cell(events)),
             rows);
  return absl::OkStatus();
}

}  // namespace freshet::bench
