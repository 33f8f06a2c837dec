// What all the gRPC calls share.
#pragma once

#include <google/protobuf/arena.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/support/proto_buffer_reader.h>

#include "freshet/v1/freshet.pb.h"
#include "server/backend.h"

namespace freshet {

// Parsed rows take up to about this many times the bytes that they were sent in.
inline constexpr size_t kParsedPerWireByte = 8;

inline grpc::Status ToGrpc(const absl::Status& status) {
  if (status.ok()) return grpc::Status::OK;
  return {static_cast<grpc::StatusCode>(status.code()), std::string(Message(status))};
}

inline absl::Status Authorise(const Backend& backend, const grpc::CallbackServerContext& context,
                              Role needed) {
  if (!backend.access.needs_token()) return absl::OkStatus();
  const auto header = context.client_metadata().find("authorization");
  if (header == context.client_metadata().end()) return backend.access.Check("", needed);
  return backend.access.Check({header->second.data(), header->second.size()}, needed);
}

// Calls take their messages as bytes, so that a large one is parsed off the network threads, and
// only once its sender is known.
template <typename Proto>
class Parsed {
 public:
  Parsed() : arena_(Options()), message_(*google::protobuf::Arena::CreateMessage<Proto>(&arena_)) {}

  absl::Status Parse(const grpc::ByteBuffer& bytes) {
    grpc::ProtoBufferReader reader(const_cast<grpc::ByteBuffer*>(&bytes));  // It only reads.
    if (reader.status().ok() && message_.ParseFromZeroCopyStream(&reader)) return absl::OkStatus();
    return InvalidArgument(
        "the message is not a valid {}; check that its text is UTF-8 and that its features are "
        "within the limit on nesting",
        message_.GetTypeName());
  }

  const Proto& message() const { return message_; }

 private:
  google::protobuf::ArenaOptions Options() {
    google::protobuf::ArenaOptions options;
    options.initial_block = first_block_;
    options.initial_block_size = sizeof first_block_;
    options.max_block_size = 256 << 10;
    return options;
  }

  alignas(8) char first_block_[8 << 10];
  google::protobuf::Arena arena_;
  Proto& message_;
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
  static Reactor* Open(Backend& backend, const grpc::CallbackServerContext& context, Role role,
                       Args&&... args) {
    absl::Status status = Authorise(backend, context, role);
    if (status.ok()) {
      const auto stream = std::make_shared<Self>(backend, std::forward<Args>(args)...);
      status = backend.streams.Add(stream);
      if (status.ok()) {
        stream->Start();
        return stream.get();
      }
    }
    return new Refusal(status);
  }

  void OnDone() final { backend_.streams.Remove(this); }

 protected:
  explicit GrpcStream(Backend& backend) : backend_(backend) {}

  Backend& backend_;

 private:
  class Refusal final : public Reactor {
   public:
    explicit Refusal(const absl::Status& status) { this->Finish(ToGrpc(status)); }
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
