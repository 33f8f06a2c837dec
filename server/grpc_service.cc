// The gRPC front end: hands each unary call to Dispatch, and opens the streams.

#include "freshet/v1/freshet.grpc.pb.h"
#include "server/grpc_calls.h"

namespace freshet {
namespace {

using Bytes = grpc::ByteBuffer;
using Context = grpc::CallbackServerContext;

class GrpcCall final : public UnaryCall {
 public:
  GrpcCall(const Backend& backend, Context& context, grpc::ServerUnaryReactor& reactor,
           const Bytes& in, Bytes& out)
      : backend_(backend), context_(context), reactor_(reactor), in_(in), out_(out) {}

  std::string_view authorization() const override { return Authorization(context_); }
  int hops() const override { return Hops(context_); }
  std::string_view addressee() const override { return HeaderOf(context_, kAddresseeHeader); }
  size_t size() const override { return in_.Length(); }
  bool abandoned() const override { return context_.IsCancelled(); }

  absl::Status Parse(google::protobuf::Message& request) const override {
    return ParseBytes(in_, request);
  }

  void Answer(const google::protobuf::Message& response) override {
    out_ = Serialise(response);
    reactor_.Finish(Ending(backend_, context_, absl::OkStatus()));
  }

  void Fail(const absl::Status& error) override {
    reactor_.Finish(Ending(backend_, context_, error));
  }

 private:
  const Backend& backend_;
  Context& context_;
  grpc::ServerUnaryReactor& reactor_;
  const Bytes& in_;
  Bytes& out_;
};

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

#define UNARY(Name, ...)                                                                   \
  grpc::ServerUnaryReactor* Name(Context* context, const Bytes* in, Bytes* out) override { \
    return Start(Method::k##Name, *context, *in, *out);                                    \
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
  grpc::ServerUnaryReactor* Start(Method method, Context& context, const Bytes& in, Bytes& out) {
    grpc::ServerUnaryReactor* reactor = context.DefaultReactor();
    Dispatch(backend_, Protocol::kGrpc, method,
             std::make_unique<GrpcCall>(backend_, context, *reactor, in, out));
    return reactor;
  }

  Backend& backend_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeGrpcService(Backend& backend) {
  return std::make_unique<Service>(backend);
}

}  // namespace freshet
