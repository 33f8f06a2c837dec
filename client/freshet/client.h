// Freshet's C++ client.
//
//   absl::StatusOr<freshet::Client> client = freshet::Client::Create();
//   auto learned = client->Observe({{"origin", "Oslo"}, {"kg", 2.5}}, true);
//   auto answer = client->Predict({{"origin", "Oslo"}, {"kg", 3}});  // answer->probability()
//
// To learn many events a second, see freshet/batch_writer.h.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "freshet/decisions.h"
#include "freshet/features.h"
#include "freshet/options.h"
#include "freshet/v1/freshet.pb.h"

namespace freshet {
inline namespace client {

class Connection;

// Calls one model of one server. Any thread may call at any time, and copies share a connection.
// Calls block. Those that only read are retried within ClientOptions::timeout; those that manage
// models are sent once. freshet.proto describes the responses and error codes.
class Client {
 public:
  // Checks the options and reads the files they name. The first call connects.
  static absl::StatusOr<Client> Create(const ClientOptions& options = {});

  // A client for another model, on the same connection.
  Client WithModel(std::string name) const { return {connection_, std::move(name)}; }
  const std::string& model() const { return model_; }

  // One whose answers include at least this version of the model, such as an Observe returned,
  // whichever node of a cluster gives them.
  Client WithMinVersion(uint64_t version) const { return {connection_, model_, version}; }

  // Learns one event, once: it is given an id if it has none, and retried while the server is
  // down or overloaded, for ClientOptions::retry_budget.
  absl::StatusOr<v1::ObserveResponse> Observe(const Features& features, bool label,
                                              const EventOptions& options = {}) const;

  absl::StatusOr<v1::PredictResponse> Predict(const Features& features,
                                              const SparseVector& sparse = {}) const;

  // One probability per event, in order. Every event also has the features of `context`.
  absl::StatusOr<v1::PredictBatchResponse> PredictBatch(const std::vector<Features>& events,
                                                        const Features& context = {}) const;

  // The same, for events from a ColumnBuilder.
  absl::StatusOr<v1::PredictBatchResponse> PredictColumns(v1::Columns events,
                                                          const Features& context = {}) const;

  // Decisions, in client_decisions.cc. One that is tracked is sent once, since a second would be
  // learned as a silence.

  // Predict with `track`: give the response's decision_id to Accepted.
  absl::StatusOr<v1::PredictResponse> PredictAndTrack(const Features& features,
                                                      const SparseVector& sparse = {}) const;

  absl::StatusOr<v1::QuoteResponse> Quote(const Features& features,
                                          const QuoteOptions& options) const;

  absl::StatusOr<v1::RankResponse> Rank(const std::vector<Candidate>& candidates,
                                        const RankOptions& options = {}) const;

  // Learns a page from a log: its results in the order shown, and the ids that were clicked.
  // Of the options it reads the context and the query. It is retried as Observe is.
  absl::StatusOr<v1::ObserveBatchResponse> ObservePage(const std::vector<Candidate>& shown,
                                                       const std::vector<std::string>& clicked,
                                                       const RankOptions& options = {}) const;

  // Feedback, retried as Observe is. Without `final`, more may follow until the window closes.
  absl::StatusOr<v1::FeedbackResponse> Accepted(const std::string& decision_id, bool accepted,
                                                bool final = true) const;
  absl::StatusOr<v1::FeedbackResponse> Clicked(const std::string& decision_id,
                                               const std::vector<std::string>& ids,
                                               bool final = false) const;
  absl::StatusOr<v1::FeedbackResponse> Cancel(const std::string& decision_id) const;

  absl::StatusOr<v1::ExplainResponse> Explain(const Features& features,
                                              const SparseVector& sparse = {}) const;

  // The same calls with their messages as they are, but for `model`.
  absl::StatusOr<v1::QuoteResponse> Send(v1::QuoteRequest request) const;
  absl::StatusOr<v1::RankResponse> Send(v1::RankRequest request) const;
  absl::StatusOr<v1::ObserveBatchResponse> Send(v1::ObserveBatchRequest request) const;
  absl::StatusOr<v1::FeedbackResponse> Send(v1::FeedbackRequest request) const;
  absl::StatusOr<v1::ExplainResponse> Send(v1::ExplainRequest request) const;

  // A `curve_window` asks for the latest losses too, with about that many events to a point.
  absl::StatusOr<v1::Convergence> GetConvergence(uint32_t curve_window = 0) const;

  // Calls `on_update` at once and then after each change, at most once an `interval`. Returns OK
  // when it returns false or `stop` is requested, and an error if the connection breaks.
  absl::Status WatchConvergence(const std::function<bool(const v1::Convergence&)>& on_update,
                                absl::Duration interval = absl::Seconds(1),
                                const std::stop_token& stop = {}, uint32_t curve_window = 0) const;

  absl::StatusOr<v1::Model> CreateModel(const v1::ModelConfig& config = {}) const;

  // The result's `feature_kinds` say what the model takes each of `features` for.
  absl::StatusOr<v1::Model> GetModel(std::span<const std::string> features = {}) const;

  // All of the server's models, in order of name.
  absl::StatusOr<std::vector<v1::Model>> ListModels() const;

  // Replaces the settings that `changes` sets, and returns those named in `reset` to their
  // defaults. What the model has learned is kept.
  absl::StatusOr<v1::Model> UpdateModel(const v1::ModelConfig& changes,
                                        const std::vector<std::string>& reset = {}) const;

  absl::Status DeleteModel() const;

  // Saves the model in a file that only its owner can read, and returns the file's size. `path`
  // is replaced once the whole model is on disk, and is untouched after a failure.
  absl::StatusOr<uint64_t> ExportModel(const std::string& path) const;

  // Installs an exported file as this model. One that has learned anything needs `replace`.
  absl::StatusOr<v1::Model> ImportModel(const std::string& path, bool replace = false) const;

  // Returns to one of GetModel's snapshots.
  absl::StatusOr<v1::Model> RollbackModel(uint64_t snapshot_id) const;

  absl::StatusOr<v1::Cluster> GetCluster() const;

  // For a shadow: how it compares with its source, and putting it in the source's place.
  absl::StatusOr<v1::Comparison> CompareShadow() const;
  absl::StatusOr<v1::Model> PromoteShadow() const;

  // The frequent features that move predictions most. 0 asks for the server's default number.
  absl::StatusOr<v1::ListFeaturesResponse> ListFeatures(uint32_t top_k = 0) const;

 private:
  friend class BatchWriter;

  Client(std::shared_ptr<Connection> connection, std::string model, uint64_t min_version = 0)
      : connection_(std::move(connection)), model_(std::move(model)), min_version_(min_version) {}

  // Puts in a request what this client fixes.
  template <typename Request>
  void Address(Request& request) const {
    request.set_model(model_);
    if constexpr (requires { request.min_version(); }) {
      if (min_version_ > request.min_version()) request.set_min_version(min_version_);
    }
  }

  std::shared_ptr<Connection> connection_;
  std::string model_;
  uint64_t min_version_;
};

}  // namespace client
}  // namespace freshet
