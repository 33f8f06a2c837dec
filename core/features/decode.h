// Passes the events of a call, as rows or columns, to a BatchBuilder. Nothing in the messages is
// trusted. Errors are INVALID_ARGUMENT and name the event (from 0) and the feature.
#pragma once

#include <google/protobuf/struct.pb.h>

#include "core/features/batch_builder.h"
#include "freshet/v1/events.pb.h"

namespace freshet {

using SparseMap = google::protobuf::Map<std::string, double>;

// One event. An error does not say which.
absl::Status DecodeEvent(const google::protobuf::Struct& features, const SparseMap& sparse,
                         const Outcome& outcome, BatchBuilder& builder);

// A whole batch: shared context, then `rows` or `columns` (null for none).
absl::Status DecodeBatch(const google::protobuf::Struct& context,
                         const google::protobuf::RepeatedPtrField<v1::Event>& rows,
                         const v1::Columns* columns, BatchBuilder& builder);

absl::Status DecodeColumns(const v1::Columns& columns, BatchBuilder& builder);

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
