// What a scrape of many models costs.
#include "bench/cases.h"
#include "bench/http_load.h"
#include "bench/measure.h"
#include "bench/target.h"
#include "server/json.h"
#include "tests/support/http_socket.h"

namespace freshet::bench {

absl::Status ScrapeCase(const Settings& settings) {
  constexpr size_t kEvents = 1000;  // Fills the default window.
  ASSIGN_OR_RETURN(const Target target, Target::Start());
  HttpSocket socket(target.http_address());
  ClickStream stream({.counts = 2, .categories = 0});
  ASSIGN_OR_RETURN(const auto batches, PackBatches(stream, kEvents, kEvents));
  v1::ObserveBatchRequest batch;
  batch.ParseFromString(batches[0]);

  std::vector<Row> rows = {{"Models", "Scrape ms", "Lines", "KiB"}};
  size_t models = 0;
  for (const size_t wanted : {settings.Scaled(10), settings.Scaled(200), settings.Scaled(2000)}) {
    for (; models < wanted; ++models) {
      batch.set_model(fmt::format("m{}", models));
      RETURN_IF_ERROR(CheckAnswer(
          socket.Ask(HttpPost("CreateModel", fmt::format(R"({{"name": "m{}"}})", models)))));
      RETURN_IF_ERROR(CheckAnswer(socket.Ask(HttpPost("ObserveBatch", ToJson(batch)))));
    }
    const auto scrape = [&]() -> absl::StatusOr<Figures> {
      const Stopwatch watch;
      const auto answer = socket.Ask("GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n");
      RETURN_IF_ERROR(CheckAnswer(answer));
      return Figures{{"ms", watch.seconds() * 1e3},
                     {"lines", std::ranges::count(answer->body, '\n')},
                     {"bytes", answer->body.size()}};
    };
    ASSIGN_OR_RETURN(const auto results, Interleave(settings.repetitions, {{"scrape", scrape}}));
    rows.push_back({Cell(models), Cell(results[0].at("ms"), 1), Cell(results[0].at("lines")),
                    Cell(results[0].at("bytes") / 1024)});
  }
  PrintTable("scrape: /metrics, with 1,000 events in each model", rows);
  return absl::OkStatus();
}

}  // namespace freshet::bench
