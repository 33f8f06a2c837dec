// The table's sections on single events and batches.
#include "bench/call_table.h"
#include "core/base/status.h"
#include "server/json.h"

namespace freshet::bench {
namespace {

// Teaches a new model the shape, and adds calls of the events that it learned.
absl::Status AddShapeCalls(const Settings& settings, const Client& any, const NamedShape& shape,
                           CallTable& table) {
  const Traffic traffic = {shape.shape, settings.Scaled(shape.events / 200), {shape.name}};
  const Client client = any.WithModel(shape.name);
  RETURN_IF_ERROR(client.CreateModel().status());
  ClickStream stream(shape.shape);
  RETURN_IF_ERROR(Teach(client, stream, settings.Scaled(shape.events / 10)));
  ASSIGN_OR_RETURN(auto operations, EventOperations(client, traffic, shape.name));
  for (Operation& operation : operations) RETURN_IF_ERROR(table.Add(std::move(operation)));
  return absl::OkStatus();
}

absl::Status AddBatchCalls(const Client& client, size_t size, size_t batches, bool columns,
                           CallTable& table) {
  ASSIGN_OR_RETURN(const auto requests, BatchRequests(columns, size, batches));
  const auto messages = std::make_shared<std::vector<v1::ObserveBatchRequest>>(batches);
  const auto rows = std::make_shared<std::vector<std::vector<Features>>>(batches);
  ClickStream stream(kTenFeatures);
  for (size_t i = 0; i < batches; ++i) {
    (*messages)[i].ParseFromString(requests[i]);
    while (!columns && (*rows)[i].size() < size)
      (*rows)[i].push_back(ToFeatures(stream, stream.Next()));
  }
  const auto predict = [=](size_t number) {
    if (columns) return client.PredictColumns((*messages)[number % batches].columns()).status();
    return client.PredictBatch((*rows)[number % batches]).status();
  };
  const auto observe = [=](size_t number) {
    return client.Send((*messages)[number % batches]).status();
  };
  const std::string input = fmt::format("{} as {}", Cell(size), columns ? "columns" : "rows");
  RETURN_IF_ERROR(table.Add({.feature = "PredictBatch",
                             .input = input,
                             .calls = {"PredictBatch", requests},
                             .client = predict,
                             .events = size,
                             .alone = true}));
  return table.Add({.feature = "ObserveBatch",
                    .input = input,
                    .calls = {"ObserveBatch", requests, /*add_ids=*/true},
                    .client = observe,
                    .events = size,
                    .learns = true,
                    .alone = true});
}

}  // namespace

absl::Status CallsCase(const Settings& settings) {
  ASSIGN_OR_RETURN(const Target target, StartTaught());
  ASSIGN_OR_RETURN(
      auto operations,
      EventOperations(target.client(), {.events = settings.Scaled(2e4)}, "10 features"));
  Operation& predict = operations[0];
  Operation& observe = operations[1];
  v1::ExplainRequest request;  // It reads a PredictRequest: the fields' numbers agree.
  request.ParseFromString(predict.calls.requests[0]);
  const std::string features = ToJson(request.features());
  const TempDir folder;
  const std::string file =
      folder.Write("event", fmt::format("{{\"features\": {}, \"label\": false}}\n", features));
  predict.command = FixedCommand({"predict", file});
  predict.least_rate = 0.9;
  observe.command = FixedCommand({"observe", file});
  observe.least_rate = 0.8;
  const Operation explain = {"Explain",
                             predict.input,
                             {"Explain", predict.calls.requests},
                             [&](size_t) { return target.client().Send(request).status(); },
                             FixedCommand({"explain", features})};

  CallTable table(settings, target, 0.4);
  for (const Operation& operation : {predict, observe, explain})
    RETURN_IF_ERROR(table.Add(operation));
  return table.Print("calls: one event each. Observe has an id, but not over HTTP or the CLI.");
}

absl::Status CallShapesCase(const Settings& settings) {
  constexpr size_t kConnections = 256;
  ASSIGN_OR_RETURN(const Target target, StartTaught());
  CallTable table(settings, target, 0.1);
  for (const NamedShape& shape : kEventShapes) {
    // The section `large` has calls to a model of many ids.
    if (shape.shape.ids == 0)
      RETURN_IF_ERROR(AddShapeCalls(settings, target.client(), shape, table));
  }

  Traffic traffic = {.events = settings.Scaled(5000)};
  ASSIGN_OR_RETURN(auto spread, EventOperations(target.client(), traffic,
                                                fmt::format("{} connections", kConnections)));
  ASSIGN_OR_RETURN(const auto clients, TeachSmallModels(target.client(), settings.Scaled(1000)));
  traffic.models.clear();
  for (const Client& client : clients) traffic.models.push_back(client.model());
  ASSIGN_OR_RETURN(auto many,
                   EventOperations(target.client(), traffic, Cell(clients.size()) + " models"));
  for (Operation& operation : many) RETURN_IF_ERROR(table.Add(std::move(operation)));
  for (Operation& operation : spread) {
    operation.connections = kConnections;
    operation.client = {};  // A client has one connection.
    RETURN_IF_ERROR(table.Add(std::move(operation)));
  }
  return table.Print("call-shapes: one event each, of ten features unless a shape is named.");
}

absl::Status BatchesCase(const Settings& settings) {
  ASSIGN_OR_RETURN(const Target target, StartTaught());
  CallTable table(settings, target, 0.1);
  for (const size_t size : {100, settings.brief() ? 500 : 10'000}) {
    for (const bool columns : {false, true}) {
      RETURN_IF_ERROR(
          AddBatchCalls(target.client(), size, settings.Scaled(2e4 / size), columns, table));
    }
  }
  return table.Print("batches: ten features an event.");
}

}  // namespace freshet::bench
