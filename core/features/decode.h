// Passes the events of a call, as rows or columns, to a BatchBuilder. Nothing in the messages is
// trusted. Errors are INVALID_ARGUMENT and name the event (from 0) and the feature.
#pragma once

#include <google/protobuf/struct.pb.h>

#include "core/features/batch_builder.h"
#include "freshet/v1/decisions.pb.h"
#include "freshet/v1/events.pb.h"
#include "freshet/v1/explain.pb.h"

namespace freshet {

using SparseMap = google::protobuf::Map<std::string, double>;

// One event. An error does not say which.
absl::Status DecodeEvent(const google::protobuf::Struct& features, const SparseMap& sparse,
                         const Outcome& outcome, BatchBuilder& builder);

// A whole batch: shared context, then `rows` or `columns` (null for none). With a `query`, even an
// empty one, it is a page.
absl::Status DecodeBatch(const google::protobuf::Struct& context,
                         const google::protobuf::RepeatedPtrField<v1::Event>& rows,
                         const v1::Columns* columns, BatchBuilder& builder,
                         const std::string* query = nullptr);

// The context of a page, or else of a batch whose events each hold it.
absl::Status DecodeContext(const google::protobuf::Struct& context, const std::string* query,
                           BatchBuilder& builder);

// One event with its names: a candidate, if there is a context or a query.
absl::Status DecodeToExplain(const v1::ExplainRequest& request, BatchBuilder& builder);

// A page of a request's candidates. IdOf gives their ids.
absl::Status DecodeCandidates(const v1::RankRequest& request, BatchBuilder& builder);

inline const std::string& IdOf(const v1::RankRequest& request, int candidate) {
  return request.ids().empty() ? request.candidates(candidate).id() : request.ids(candidate);
}

// With `ids`, the columns describe candidates with those ids.
using Ids = google::protobuf::RepeatedPtrField<std::string>;
absl::Status DecodeColumns(const v1::Columns& columns, BatchBuilder& builder,
                           const Ids* ids = nullptr);

// How many events the columns claim to hold.
size_t EventCount(const v1::Columns& columns);

// The outcome in an Event or an ObserveRequest.
template <typename EventMessage>
Outcome OutcomeOf(const EventMessage& event) {
  return {.label = event.has_label() ? std::optional(event.label()) : std::nullopt,
          .weight = event.has_weight() ? event.weight() : 1,
          .id = event.event_id()};
}

}  // namespace freshet
