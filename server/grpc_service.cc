// Routes each gRPC call to its handler, with the role it needs and the thread it runs on.

#include "core/features/decode.h"
#include "freshet/v1/freshet.grpc.pb.h"
#include "server/grpc_calls.h"
#include "server/handlers.h"
#include "server/unary_calls.h"

namespace freshet {
namespace {

using Bytes = grpc::ByteBuffer;
using Context = grpc::CallbackServerContext;

// Calls with no more work than this, in bytes to decode, run on the thread that received them.
constexpr size_t kQuickBytes = 32 << 10;

// A batch can be far more work than its size suggests, since its context counts for each event.
template <typename Request>
bool IsQuick(const Request& request) {
  if constexpr (requires { request.context(); }) {
    const size_t events = request.events_size() + EventCount(request.columns());
    return events * (request.context().ByteSizeLong() + 16) <= 4 * kQuickBytes;
  }
  return true;
}

// One unary call. It is valid until Finish.
struct Call {
  void Finish(const absl::Status& status) const { reactor->Finish(ToGrpc(status)); }
  void Finish(const absl::Status& status, const google::protobuf::Message& response) const {
    if (status.ok()) *out = Serialise(response);
    Finish(status);
  }

  Backend* backend;
  Context* context;
  grpc::ServerUnaryReactor* reactor;
  const Bytes* in;
  Bytes* out;
};

// Parses the request and handles it; but returns false, having done nothing, if it must be quick
// and is not.
template <typename Request, typename Response>
bool Run(const Call& call, Charge held, bool must_be_quick) {
  Parsed<Request> parsed;
  const Request& request = parsed.message();
  Registry& models = call.backend->models;
  if (const absl::Status status = parsed.Parse(*call.in); !status.ok()) {
    call.Finish(status);
  } else if (must_be_quick && !IsQuick(request)) {
    return false;
  } else if constexpr (requires(Response response) { Handle(models, request, response); }) {
    Response response;
    call.Finish(Handle(models, request, response), response);
  } else {
    const absl::Status refusal =
        Handle(models, request, std::move(held),
               [call](const absl::Status& result, const Response& response) {
                 call.Finish(result, response);
               });
    if (!refusal.ok()) call.Finish(refusal);
  }
  return true;
}

template <typename Request, typename Response>
absl::Status Start(const Call& call, Role role, Runs runs) {
  Backend& backend = *call.backend;
  RETURN_IF_ERROR(Authorise(backend, *call.context, role));
  if (backend.stopping) return ServerStopping();
  const size_t size = call.in->Length();
  if (runs == Runs::kAtOnceIfQuick && size <= kQuickBytes &&
      Run<Request, Response>(call, Charge(&backend.pending), /*must_be_quick=*/true)) {
    return absl::OkStatus();
  }
  const auto held = std::make_shared<Charge>(&backend.pending);
  RETURN_IF_ERROR(Hold(*held, kParsedPerWireByte * size));
  (runs == Runs::kOnDisk ? backend.disk : backend.workers).Post([call, held] {
    if (call.context->IsCancelled()) return call.Finish(absl::CancelledError());
    Run<Request, Response>(call, std::move(*held), /*must_be_quick=*/false);
  });
  return absl::OkStatus();
}

// Stacks the generated mixins that choose each method's API.
template <typename Base, template <typename> typename... Mixins>
struct Mix {
  using Type = Base;
};
template <typename Base, template <typename> typename First, template <typename> typename... Rest>
struct Mix<Base, First, Rest...> : Mix<First<Base>, Rest...> {};

using Api = v1::Freshet;
#define MIXIN(Name, ...) Api::WithRawCallbackMethod_##Name,
using ServiceBase =
    Mix<Api::Service, FRESHET_UNARY_CALLS(MIXIN) Api::WithRawCallbackMethod_ObserveStream,
        Api::WithCallbackMethod_WatchConvergence, Api::WithCallbackMethod_ExportModel,
        Api::WithCallbackMethod_ImportModel>::Type;
#undef MIXIN

class Service final : public ServiceBase {
 public:
  explicit Service(Backend& backend) : backend_(backend) {}

#define UNARY(Name, Response, role, runs)                                                  \
  grpc::ServerUnaryReactor* Name(Context* context, const Bytes* in, Bytes* out) override { \
    const Call call{&backend_, context, context->DefaultReactor(), in, out};               \
    const absl::Status refusal =                                                           \
        Start<v1::Name##Request, v1::Response>(call, Role::role, Runs::runs);              \
    if (!refusal.ok()) call.Finish(refusal);                                               \
    return call.reactor;                                                                   \
  }

  FRESHET_UNARY_CALLS(UNARY)
#undef UNARY

  grpc::ServerBidiReactor<Bytes, Bytes>* ObserveStream(Context* context) override {
    return OpenObserveStream(backend_, *context);
  }
  grpc::ServerWriteReactor<v1::Convergence>* WatchConvergence(
      Context* context, const v1::WatchConvergenceRequest* request) override {
    return OpenWatch(backend_, *context, *request);
  }
  grpc::ServerWriteReactor<v1::ExportModelResponse>* ExportModel(
      Context* context, const v1::ExportModelRequest* request) override {
    return OpenExport(backend_, *context, *request);
  }
  grpc::ServerReadReactor<v1::ImportModelRequest>* ImportModel(Context* context,
                                                               v1::Model* response) override {
    return OpenImport(backend_, *context, *response);
  }

 private:
  Backend& backend_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeGrpcService(Backend& backend) {
  return std::make_unique<Service>(backend);
}

}  // namespace freshet
