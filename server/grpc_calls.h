// What all the gRPC calls share.
#pragma once

#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/support/proto_buffer_reader.h>

#include "freshet/v1/freshet.pb.h"
#include "server/dispatch.h"
#include "server/models/untouched.h"

namespace freshet {

inline grpc::Status ToGrpc(const absl::Status& status) {
  if (status.ok()) return grpc::Status::OK;
  return {static_cast<grpc::StatusCode>(status.code()), std::string(Message(status))};
}

inline std::string_view HeaderOf(const grpc::CallbackServerContext& context, const char* name) {
  const auto header = context.client_metadata().find(name);
  if (header == context.client_metadata().end()) return {};
  return {header->second.data(), header->second.size()};
}

inline std::string_view Authorization(const grpc::CallbackServerContext& context) {
  return HeaderOf(context, "authorization");
}

inline int Hops(const grpc::CallbackServerContext& context) {
  const std::string_view count = HeaderOf(context, kHopsHeader);
  return count.empty() ? 0 : count == "1" ? 1 : 2;
}

inline Caller CallerOf(const grpc::CallbackServerContext& context) {
  return {std::string(Authorization(context)), Hops(context)};
}

// The status to end a call with. To a node that passed the call on, it says more: see Peers.
inline grpc::Status Ending(const Backend& backend, grpc::CallbackServerContext& context,
                           const absl::Status& status) {
  if ((backend.peers != nullptr || !status.ok()) && Hops(context) > 0) {
    if (IsUntouched(status)) context.AddTrailingMetadata(kUntouchedTrailer, "1");
    if (backend.peers != nullptr &&
        CheckAddressee(backend, HeaderOf(context, kAddresseeHeader)).ok()) {
      context.AddTrailingMetadata(kWrittenTrailer,
                                  std::to_string(backend.models.cluster()->written()));
    }
  }
  return ToGrpc(status);
}

// Calls take their messages as bytes, so that a large one is parsed off the network threads, and
// only once its sender is known.
inline absl::Status ParseBytes(const grpc::ByteBuffer& bytes, google::protobuf::Message& message) {
  grpc::ProtoBufferReader reader(const_cast<grpc::ByteBuffer*>(&bytes));  // It only reads.
  if (reader.status().ok() && message.ParseFromZeroCopyStream(&reader)) return absl::OkStatus();
  return InvalidArgument(
      "the message is not a valid {}; check that its text is UTF-8 and that its features are "
      "within the limit on nesting",
      message.GetTypeName());
}

template <typename Proto>
struct Parsed : OnArena<Proto> {
  absl::Status Parse(const grpc::ByteBuffer& bytes) { return ParseBytes(bytes, this->message()); }
};

inline grpc::ByteBuffer Serialise(const google::protobuf::Message& message) {
  const grpc::Slice slice(message.ByteSizeLong());
  message.SerializeWithCachedSizesToArray(const_cast<uint8_t*>(slice.begin()));
  return {&slice, 1};
}

// A stream of a gRPC reactor type, owned by the backend until gRPC is done with it and by the
// tasks that still refer to it.
template <typename Self, typename Reactor>
class GrpcStream : public Stream, public Reactor, public std::enable_shared_from_this<Self> {
 public:
  // Makes a Self(backend, args...) and calls its Start, or refuses the call.
  template <typename... Args>
  static Reactor* Open(Backend& backend, grpc::CallbackServerContext& context, Role role,
                       Args&&... args) {
    absl::Status status = CheckAddressee(backend, HeaderOf(context, kAddresseeHeader));
    status.Update(backend.access.Check(Authorization(context), role));
    if (status.ok()) {
      const auto stream = std::make_shared<Self>(backend, std::forward<Args>(args)...);
      status = backend.streams.Add(stream);
      if (status.ok()) {
        stream->Start();
        return stream.get();
      }
    }
    return new Refusal(Ending(backend, context, status));
  }

  void OnDone() final { backend_.streams.Remove(this); }

 protected:
  explicit GrpcStream(Backend& backend) : backend_(backend) {}

  Backend& backend_;

 private:
  class Refusal final : public Reactor {
   public:
    explicit Refusal(const grpc::Status& status) { this->Finish(status); }
    void OnDone() override { delete this; }
  };
};

grpc::ServerBidiReactor<grpc::ByteBuffer, grpc::ByteBuffer>* OpenObserveStream(
    Backend& backend, grpc::CallbackServerContext& context);

grpc::ServerWriteReactor<v1::Convergence>* OpenWatch(Backend& backend,
                                                     grpc::CallbackServerContext& context,
                                                     const v1::WatchConvergenceRequest& request);

grpc::ServerWriteReactor<v1::ExportModelResponse>* OpenExport(
    Backend& backend, grpc::CallbackServerContext& context, const v1::ExportModelRequest& request);

grpc::ServerReadReactor<v1::ImportModelRequest>* OpenImport(Backend& backend,
                                                            grpc::CallbackServerContext& context,
                                                            v1::Model& response);

std::unique_ptr<grpc::Service> MakeGrpcService(Backend& backend);

}  // namespace freshet
