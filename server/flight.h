// A unary call between Dispatch and its answer.
#pragma once

#include "freshet/v1/decisions.pb.h"
#include "server/dispatch.h"
#include "server/placement.h"

namespace freshet {

// Copies refer to the same call, which Finish destroys.
struct Flight {
  using Clock = std::chrono::steady_clock;

  void Finish(const absl::Status& status, const google::protobuf::Message* response = {}) const {
    const std::unique_ptr<UnaryCall> owned(call);
    stats->Record(Clock::now() - start, status.code());
    status.ok() ? owned->Answer(*response) : owned->Fail(status);
  }

  UnaryCall* call;
  CallStats* stats;
  Clock::time_point start;
  Method method;
  bool placed = false;  // It has been settled that this node serves it.
};

// Has a worker parse the call and handle it. In dispatch.cc.
void RunOnPool(Backend& backend, const Flight& flight, std::shared_ptr<Charge> held);

// A tracked decision whose answer reaches nobody would count as a "no". For an answer that seems to
// be such, this makes it untracked and returns the feedback that cancels it. In dispatch.cc.
v1::FeedbackRequest Withdraw(std::string_view model, google::protobuf::Message& answer);

// For a call that this node of a cluster may not be the one to serve. It goes to the node that is,
// which may yet be this one; and is answered once this node's copy shows what it did.
void Forward(Backend& backend, const Flight& flight, Need need, std::string request,
             std::unique_ptr<google::protobuf::Message> empty_response, Charge held);

}  // namespace freshet
