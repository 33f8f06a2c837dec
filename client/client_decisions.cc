// The part of Client that quotes, ranks, explains and gives feedback.

#include <algorithm>

#include "client/call.h"
#include "client/to_struct.h"
#include "client/unique_id.h"
#include "freshet/client.h"
#include "freshet/column_builder.h"

namespace freshet {
inline namespace client {
namespace {

Patience ToDecide(const Connection& connection, bool track) {
  return track ? Patience{connection.options().timeout} : ToRead(connection);
}

template <typename Request>
absl::Status SetFeatures(const Features& features, const SparseVector& sparse, Request& request) {
  absl::Status status = ToStruct(features, *request.mutable_features());
  status.Update(ToMap(sparse, *request.mutable_sparse()));
  return status;
}

absl::Status CheckText(std::string_view what, std::string_view text) {
  if (input::IsUtf8(text)) return absl::OkStatus();
  return absl::InvalidArgumentError(fmt::format("{} must be UTF-8", what));
}

// With `clicked`, the candidates are labelled.
template <typename Request>
absl::Status SetPage(const std::vector<Candidate>& candidates, const RankOptions& options,
                     const std::vector<std::string>* clicked, Request& request) {
  ColumnBuilder columns;
  for (const Candidate& candidate : candidates) {
    std::optional<bool> label;
    if (clicked != nullptr) {
      label = std::ranges::count(*clicked, candidate.id) > 0;
      columns.AddCategory(columns.Intern("id"), candidate.id);
    }
    absl::Status status = CheckText("its id", candidate.id);
    status.Update(columns.Add(candidate.features, label));
    if (!status.ok()) {
      return absl::InvalidArgumentError(fmt::format(
          "candidate {}: {}", &candidate - candidates.data(), std::string(status.message())));
    }
  }
  *request.mutable_columns() = columns.Take();
  request.set_query(options.query);
  absl::Status status = CheckText("the query", options.query);
  status.Update(ToStruct(options.context, *request.mutable_context()));
  return status;
}

}  // namespace

absl::StatusOr<v1::PredictResponse> Client::PredictAndTrack(const Features& features,
                                                            const SparseVector& sparse) const {
  v1::PredictRequest request;
  Address(request);
  request.set_track(true);
  if (absl::Status status = SetFeatures(features, sparse, request); !status.ok()) return status;
  return Call(*connection_, &Stub::Predict, request, ToDecide(*connection_, /*track=*/true));
}

absl::StatusOr<v1::QuoteResponse> Client::Quote(const Features& features,
                                                const QuoteOptions& options) const {
  v1::QuoteRequest request;
  if (absl::Status status = SetFeatures(features, {}, request); !status.ok()) return status;
  request.set_min_price(options.min_price);
  request.set_max_price(options.max_price);
  request.set_cost(options.cost);
  request.set_track(options.track);
  request.set_explore(options.explore);
  request.set_price_step(options.price_step);
  request.mutable_prices()->Assign(options.prices.begin(), options.prices.end());
  request.set_curve_points(options.curve_points);
  return Send(std::move(request));
}

absl::StatusOr<v1::RankResponse> Client::Rank(const std::vector<Candidate>& candidates,
                                              const RankOptions& options) const {
  v1::RankRequest request;
  if (absl::Status status = SetPage(candidates, options, nullptr, request); !status.ok()) {
    return status;
  }
  for (const Candidate& candidate : candidates) request.add_ids(candidate.id);
  request.set_top_k(options.top_k);
  request.set_track(options.track);
  if (options.explore.has_value()) request.set_explore(*options.explore);
  return Send(std::move(request));
}

absl::StatusOr<v1::ObserveBatchResponse> Client::ObservePage(
    const std::vector<Candidate>& shown, const std::vector<std::string>& clicked,
    const RankOptions& options) const {
  for (const std::string& id : clicked) {
    if (std::ranges::count(shown, id, &Candidate::id) == 0) {
      return absl::InvalidArgumentError(
          fmt::format("{:?} was clicked but is not among those shown", id));
    }
  }
  v1::ObserveBatchRequest request;
  request.set_ranked(true);
  if (absl::Status status = SetPage(shown, options, &clicked, request); !status.ok()) return status;
  return Send(std::move(request));
}

absl::StatusOr<v1::FeedbackResponse> Client::Accepted(const std::string& decision_id, bool accepted,
                                                      bool final) const {
  v1::FeedbackRequest request;
  request.set_decision_id(decision_id);
  request.set_accepted(accepted);
  request.set_final(final);
  return Send(std::move(request));
}

absl::StatusOr<v1::FeedbackResponse> Client::Clicked(const std::string& decision_id,
                                                     const std::vector<std::string>& ids,
                                                     bool final) const {
  v1::FeedbackRequest request;
  request.set_decision_id(decision_id);
  request.mutable_clicked()->Assign(ids.begin(), ids.end());
  request.set_final(final);
  return Send(std::move(request));
}

absl::StatusOr<v1::FeedbackResponse> Client::Cancel(const std::string& decision_id) const {
  v1::FeedbackRequest request;
  request.set_decision_id(decision_id);
  request.set_cancel(true);
  return Send(std::move(request));
}

absl::StatusOr<v1::ExplainResponse> Client::Explain(const Features& features,
                                                    const SparseVector& sparse) const {
  v1::ExplainRequest request;
  if (absl::Status status = SetFeatures(features, sparse, request); !status.ok()) return status;
  return Send(std::move(request));
}

absl::StatusOr<v1::QuoteResponse> Client::Send(v1::QuoteRequest request) const {
  Address(request);
  return Call(*connection_, &Stub::Quote, request, ToDecide(*connection_, request.track()));
}

absl::StatusOr<v1::RankResponse> Client::Send(v1::RankRequest request) const {
  Address(request);
  return Call(*connection_, &Stub::Rank, request, ToDecide(*connection_, request.track()));
}

absl::StatusOr<v1::ObserveBatchResponse> Client::Send(v1::ObserveBatchRequest request) const {
  Address(request);
  if (request.batch_id().empty()) request.set_batch_id(UniqueId());
  return Call(*connection_, &Stub::ObserveBatch, request, ToWriteOnce(*connection_));
}

absl::StatusOr<v1::FeedbackResponse> Client::Send(v1::FeedbackRequest request) const {
  absl::Status status = CheckText("a decision's id", request.decision_id());
  for (const std::string& id : request.clicked()) status.Update(CheckText("a clicked id", id));
  if (!status.ok()) return status;
  Address(request);
  return Call(*connection_, &Stub::Feedback, request, ToWriteOnce(*connection_));
}

absl::StatusOr<v1::ExplainResponse> Client::Send(v1::ExplainRequest request) const {
  Address(request);
  return Call(*connection_, &Stub::Explain, request, ToRead(*connection_));
}

}  // namespace client
}  // namespace freshet
