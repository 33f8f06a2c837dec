// The unary calls. Each front end serves all of them, through handlers.h.
#pragma once

namespace freshet {

// Where a call is handled. The threads that take calls off the network never wait or do long work.
enum class Runs { kAtOnceIfQuick, kOnWorker, kOnDisk };

// Which nodes of a cluster can serve it.
enum class Needs {
  kNothing,
  kCopy,          // Any with a copy of the model.
  kLearnerIfAny,  // The model's learner; or if that cannot be reached at once, any with a copy.
  kLearner,
};

}  // namespace freshet

// CALL(name, response message, the Role it needs, where it Runs, what it Needs). Its request is
// <name>Request. One that sets `track` teaches the model: it needs Role::kObserve and
// kLearnerIfAny.
#define FRESHET_UNARY_CALLS(CALL)                                              \
  CALL(Ping, PingResponse, kPredict, kAtOnceIfQuick, kNothing)                 \
  CALL(Predict, PredictResponse, kPredict, kAtOnceIfQuick, kCopy)              \
  CALL(PredictBatch, PredictBatchResponse, kPredict, kAtOnceIfQuick, kCopy)    \
  CALL(Quote, QuoteResponse, kPredict, kAtOnceIfQuick, kCopy)                  \
  CALL(Rank, RankResponse, kPredict, kAtOnceIfQuick, kCopy)                    \
  CALL(Explain, ExplainResponse, kPredict, kOnWorker, kCopy)                   \
  CALL(Feedback, FeedbackResponse, kObserve, kAtOnceIfQuick, kLearner)         \
  CALL(GetConvergence, Convergence, kPredict, kOnWorker, kCopy)                \
  CALL(ListFeatures, ListFeaturesResponse, kPredict, kOnWorker, kLearnerIfAny) \
  CALL(CompareShadow, Comparison, kPredict, kOnWorker, kLearnerIfAny)          \
  CALL(ListModels, ListModelsResponse, kPredict, kOnWorker, kNothing)          \
  CALL(GetCluster, Cluster, kPredict, kOnWorker, kNothing)                     \
  CALL(GetModel, Model, kPredict, kOnWorker, kCopy)                            \
  CALL(Observe, ObserveResponse, kObserve, kAtOnceIfQuick, kLearner)           \
  CALL(ObserveBatch, ObserveBatchResponse, kObserve, kAtOnceIfQuick, kLearner) \
  CALL(CreateModel, Model, kAdmin, kOnDisk, kLearner)                          \
  CALL(UpdateModel, Model, kAdmin, kOnDisk, kLearner)                          \
  CALL(RollbackModel, Model, kAdmin, kOnDisk, kLearner)                        \
  CALL(PromoteShadow, Model, kAdmin, kOnDisk, kLearner)                        \
  CALL(DeleteModel, DeleteModelResponse, kAdmin, kOnDisk, kLearner)
