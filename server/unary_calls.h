// The unary calls. Each front end serves all of them, through handlers.h.
#pragma once

namespace freshet {

// Where a call is handled. The threads that take calls off the network never wait or do long work.
enum class Runs { kAtOnceIfQuick, kOnWorker, kOnDisk };

}  // namespace freshet

// CALL(name, response message, the Role it needs, where it Runs). Its request is <name>Request.
// A request that sets `track` teaches the model, so it needs Role::kObserve.
#define FRESHET_UNARY_CALLS(CALL)                                    \
  CALL(Ping, PingResponse, kPredict, kAtOnceIfQuick)                 \
  CALL(Predict, PredictResponse, kPredict, kAtOnceIfQuick)           \
  CALL(PredictBatch, PredictBatchResponse, kPredict, kAtOnceIfQuick) \
  CALL(Quote, QuoteResponse, kPredict, kAtOnceIfQuick)               \
  CALL(Rank, RankResponse, kPredict, kAtOnceIfQuick)                 \
  CALL(Explain, ExplainResponse, kPredict, kOnWorker)                \
  CALL(Feedback, FeedbackResponse, kObserve, kAtOnceIfQuick)         \
  CALL(GetConvergence, Convergence, kPredict, kOnWorker)             \
  CALL(ListFeatures, ListFeaturesResponse, kPredict, kOnWorker)      \
  CALL(CompareShadow, Comparison, kPredict, kOnWorker)               \
  CALL(ListModels, ListModelsResponse, kPredict, kOnWorker)          \
  CALL(GetModel, Model, kPredict, kOnWorker)                         \
  CALL(Observe, ObserveResponse, kObserve, kAtOnceIfQuick)           \
  CALL(ObserveBatch, ObserveBatchResponse, kObserve, kAtOnceIfQuick) \
  CALL(CreateModel, Model, kAdmin, kOnDisk)                          \
  CALL(UpdateModel, Model, kAdmin, kOnDisk)                          \
  CALL(RollbackModel, Model, kAdmin, kOnDisk)                        \
  CALL(PromoteShadow, Model, kAdmin, kOnDisk)                        \
  CALL(DeleteModel, DeleteModelResponse, kAdmin, kOnDisk)
