#include "server/dispatch.h"

#include <future>

#include "core/base/courtesy.h"
#include "core/features/decode.h"
#include "server/flight.h"
#include "server/handlers.h"
#include "server/models/untouched.h"

namespace freshet {
namespace {

// A batch can be far more work than its size suggests, since its context counts for each event.
template <typename Request>
bool IsQuick(const Request& request) {
  if constexpr (requires { request.context(), request.columns(); }) {
    size_t events = EventCount(request.columns());
    size_t shared_bytes = request.context().ByteSizeLong();
    if constexpr (requires { request.candidates(); }) {
      events = request.candidates_size() + std::max<size_t>(events, request.ids_size());
    } else {
      events += request.events_size();
    }
    if constexpr (requires { request.query(); }) shared_bytes += request.query().size();
    return events * (shared_bytes + 16) <= 4 * kQuickBytes;
  }
  return true;
}

template <typename Request>
absl::Status Read(const Backend& backend, const UnaryCall& call, Request& request) {
  RETURN_IF_ERROR(call.Parse(request));
  if constexpr (requires { request.track(); }) {
    if (request.track() && backend.access.needs_token()) {
      return Annotate(backend.access.Check(call.authorization(), Role::kObserve),
                      "`track` teaches the model");
    }
  }
  if constexpr (requires { request.fingerprint(); }) {
    if (request.fingerprint() && backend.access.needs_token()) {
      return Annotate(backend.access.Check(call.authorization(), Role::kAdmin),
                      "`fingerprint` holds up learning");
    }
  }
  return absl::OkStatus();
}

template <Needs kNeeds, typename Request>
Need NeedOf(const Request& request) {
  Need need{.model = {}, .needs = kNeeds, .since = {}};
  if constexpr (requires { request.model(); }) {
    need.model = request.model();
  } else {
    need.model = request.name();
  }
  if constexpr (requires { request.track(); }) {
    if (request.track()) need.needs = Needs::kLearnerIfAny;
  }
  if constexpr (requires { request.min_version(); }) need.min_version = request.min_version();
  if constexpr (std::is_same_v<Request, v1::CreateModelRequest>) {
    need.source = request.config().shadow_of();
  }
  return need;
}

template <typename Request>
absl::Status CheckVersion(const Registry& models, const Request& request) {
  if constexpr (requires { request.min_version(); }) {
    if (request.min_version() == 0) return absl::OkStatus();
    ASSIGN_OR_RETURN(const auto live, models.Find(request.model()));
    ASSIGN_OR_RETURN(const auto model, live->Current());
    if (model->version() < request.min_version()) {
      return Error(absl::StatusCode::kFailedPrecondition,
                   "`min_version` is {} and model {} is at version {}; send one that this model "
                   "returned since its last rollback or import",
                   request.min_version(), Quoted(live->name()), model->version());
    }
  }
  return absl::OkStatus();
}

// Returns whether it has taken the call over.
template <Needs kNeeds, typename Response, typename Request>
bool ForwardIfNeeded(Backend& backend, const Flight& flight, const Request& request, Charge& held) {
  if constexpr (kNeeds == Needs::kNothing) {
    return false;
  } else {
    if (backend.peers == nullptr || flight.placed) return false;
    Need need = NeedOf<kNeeds>(request);
    if (need.IsMetBy(backend.models)) return false;
    Forward(backend, flight, std::move(need), request.SerializeAsString(),
            std::make_unique<Response>(), std::move(held));
    return true;
  }
}

// A call that was refused because its model's lease has just moved goes round again.
bool RetryIfMoved(Backend& backend, Flight flight, const absl::Status& status) {
  if (!IsUntouched(status) || IsOutOfPatience({.model = {}, .since = flight.start})) return false;
  const auto held = std::make_shared<Charge>(&backend.pending);
  if (!Hold(*held, kParsedPerWireByte * flight.call->size()).ok()) return false;
  flight.placed = false;
  RunOnPool(backend, flight, held);
  return true;
}

template <typename Response, typename Request>
Reply<Response> ReplyTo(Backend& backend, const Flight& flight, const Request& request) {
  if constexpr (requires { request.track(); }) {
    if (!request.track()) {  // It is called at once, and so small needs no allocation.
      return [&flight](const absl::Status& result, const Response& response) {
        flight.Finish(result, &response);
      };
    }
    return [&backend, flight, model = request.model()](const absl::Status& result,
                                                       const Response& response) {
      if (!result.ok() || !flight.call->may_be_abandoned()) return flight.Finish(result, &response);
      Response untracked = response;
      const v1::FeedbackRequest cancel = Withdraw(model, untracked);
      const auto unheard = [](const absl::Status&, const v1::FeedbackResponse&) {};
      Handle(backend.models, cancel, Charge(), unheard).IgnoreError();
      flight.Finish(result, &untracked);
    };
  } else {
    return [&backend, flight](const absl::Status& result, const Response& response) {
      if (!RetryIfMoved(backend, flight, result)) flight.Finish(result, &response);
    };
  }
}

// Parses the request and handles it; but returns false, having done nothing, if it must be quick
// and is not.
template <typename Request, typename Response, Needs kNeeds>
bool Run(Backend& backend, const Flight& flight, Charge held, bool must_be_quick) {
  OnArena<Request> parsed;
  const Request& request = parsed.message();
  Registry& models = backend.models;
  if (const absl::Status status = Read(backend, *flight.call, parsed.message()); !status.ok()) {
    flight.Finish(status);
  } else if (ForwardIfNeeded<kNeeds, Response>(backend, flight, request, held)) {
    return true;
  } else if (must_be_quick && !IsQuick(request)) {
    return false;
  } else if (const absl::Status old = CheckVersion(models, request); !old.ok()) {
    flight.Finish(old);
  } else if constexpr (requires(Response response) { Handle(models, request, response); }) {
    Response response;
    const absl::Status result = Handle(models, request, response);
    if (!RetryIfMoved(backend, flight, result)) flight.Finish(result, &response);
  } else {
    const absl::Status refusal =
        Handle(models, request, std::move(held), ReplyTo<Response>(backend, flight, request));
    if (!refusal.ok()) flight.Finish(refusal);
  }
  return true;
}

struct Route {
  Role role;
  Runs runs;
  Needs needs;
  bool (*run)(Backend&, const Flight&, Charge, bool);
};

#define ROUTE(Name, Response, role, runs, needs) \
  {Role::role, Runs::runs, Needs::needs, Run<v1::Name##Request, v1::Response, Needs::needs>},
constexpr Route kRoutes[] = {FRESHET_UNARY_CALLS(ROUTE)};
#undef ROUTE

const Route& RouteOf(Method method) { return kRoutes[static_cast<size_t>(method)]; }

absl::Status Start(Backend& backend, const Flight& flight) {
  const Route& route = RouteOf(flight.method);
  // Looking costs a little, and to a lone server it matters only where the call would change it.
  if (backend.peers != nullptr || route.needs == Needs::kLearner) {
    RETURN_IF_ERROR(CheckAddressee(backend, flight.call->addressee()));
  }
  RETURN_IF_ERROR(Admit(backend, flight.method,
                        backend.access.needs_token() ? flight.call->authorization() : ""));
  const size_t size = flight.call->size();
  if (route.runs == Runs::kAtOnceIfQuick && size <= kQuickBytes &&
      route.run(backend, flight, Charge(&backend.pending), /*must_be_quick=*/true)) {
    return absl::OkStatus();
  }
  const auto held = std::make_shared<Charge>(&backend.pending);
  RETURN_IF_ERROR(Hold(*held, kParsedPerWireByte * size));
  RunOnPool(backend, flight, held);
  return absl::OkStatus();
}

}  // namespace

v1::FeedbackRequest Withdraw(std::string_view model, google::protobuf::Message& answer) {
  const auto* const id = answer.GetDescriptor()->FindFieldByName("decision_id");
  v1::FeedbackRequest feedback;
  feedback.mutable_model()->assign(model);
  feedback.set_decision_id(answer.GetReflection()->GetString(answer, id));
  feedback.set_cancel(true);
  answer.GetReflection()->SetString(&answer, id, std::string(Decisions::kUntracked));
  return feedback;
}

void RunOnPool(Backend& backend, const Flight& flight, std::shared_ptr<Charge> held) {
  const Route& route = RouteOf(flight.method);
  ThreadPool& pool = route.runs == Runs::kOnDisk ? backend.disk : backend.workers;
  pool.Post([&backend, &route, flight, held = std::move(held)] {
    if (flight.call->abandoned()) return flight.Finish(absl::CancelledError());
    route.run(backend, flight, std::move(*held), /*must_be_quick=*/false);
  });
}

absl::Status Admit(const Backend& backend, Method method, std::string_view authorization) {
  RETURN_IF_ERROR(backend.access.Check(authorization, RouteOf(method).role));
  return backend.stopping ? ServerStopping() : absl::OkStatus();
}

absl::Status CheckAddressee(const Backend& backend, std::string_view addressee) {
  const Cluster* const cluster = backend.models.cluster();
  if (addressee.empty() || (cluster != nullptr && addressee == std::to_string(cluster->id()))) {
    return absl::OkStatus();
  }
  return Untouched(absl::UnavailableError("another server has that address now"));
}

absl::Status CallSelf(Backend& backend, Method method, const google::protobuf::Message& request) {
  struct OwnCall final : UnaryCall {
    std::string_view authorization() const override { return admin; }
    size_t size() const override { return asked->ByteSizeLong(); }
    absl::Status Parse(google::protobuf::Message& copy) const override {
      copy.CopyFrom(*asked);
      return absl::OkStatus();
    }
    void Answer(const google::protobuf::Message&) override { result.set_value(absl::OkStatus()); }
    void Fail(const absl::Status& error) override { result.set_value(error); }

    const google::protobuf::Message* asked = nullptr;
    std::string admin;
    std::promise<absl::Status> result;
  };
  auto call = std::make_unique<OwnCall>();
  call->asked = &request;
  call->admin = backend.access.AuthorizationFor(Role::kAdmin);
  std::future<absl::Status> result = call->result.get_future();
  static CallStats uncounted;
  RunOnPool(backend, {call.release(), &uncounted, Flight::Clock::now(), method},
            std::make_shared<Charge>(&backend.pending));
  return result.get();
}

void Dispatch(Backend& backend, Protocol protocol, Method method, std::unique_ptr<UnaryCall> call) {
  NoteCall();
  const Flight flight{call.release(), &backend.stats(protocol, method), Flight::Clock::now(),
                      method};
  const absl::Status refusal = Start(backend, flight);
  if (!refusal.ok()) flight.Finish(refusal);
}

}  // namespace freshet
