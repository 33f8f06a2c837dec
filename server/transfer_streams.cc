// ExportModel and ImportModel. Each alternates between one disk task and one network operation,
// so it needs no lock and holds one chunk.

#include "server/grpc_calls.h"
#include "server/handlers.h"
#include "server/placement.h"

namespace freshet {
namespace {

constexpr size_t kChunkBytes = 1 << 20;

template <typename Self, typename Reactor>
class Transfer : public GrpcStream<Self, Reactor> {
 protected:
  Transfer(Backend& backend, grpc::CallbackServerContext* context)
      : GrpcStream<Self, Reactor>(backend), context_(*context) {}

  void End(const absl::Status& status) { this->Finish(Ending(this->backend_, context_, status)); }

  // Runs a step on a thread that may wait. An error ends the call.
  void Then(absl::Status (Self::*step)(), ThreadPool Backend::*pool = &Backend::disk) {
    (this->backend_.*pool).Post([self = this->shared_from_this(), step] {
      if (const absl::Status status = (*self.*step)(); !status.ok()) self->End(status);
    });
  }

  grpc::CallbackServerContext& context_;
};

class Export final : public Transfer<Export, grpc::ServerWriteReactor<v1::ExportModelResponse>> {
 public:
  Export(Backend& backend, grpc::CallbackServerContext* context, std::string name)
      : Transfer(backend, context), name_(std::move(name)) {}

  void Start() { Then(&Export::SendNext); }

  void OnWriteDone(bool ok) override {
    if (!ok) return Finish(grpc::Status::CANCELLED);
    Then(&Export::SendNext);
  }

 private:
  absl::Status SendNext() {
    if (file_ == nullptr) {
      ASSIGN_OR_RETURN(const std::shared_ptr<LiveModel> model, backend_.models.Find(name_));
      ASSIGN_OR_RETURN(file_, model->Export());
    }
    std::string& chunk = *message_.mutable_chunk();
    chunk.resize(kChunkBytes);
    ASSIGN_OR_RETURN(const std::string_view bytes, file_->Read(offset_, chunk));
    chunk.resize(bytes.size());
    offset_ += chunk.size();
    if (chunk.empty()) {
      Finish(grpc::Status::OK);
    } else {
      StartWrite(&message_);
    }
    return absl::OkStatus();
  }

  const std::string name_;
  std::unique_ptr<File> file_;
  uint64_t offset_ = 0;
  v1::ExportModelResponse message_;
};

class Import final : public Transfer<Import, grpc::ServerReadReactor<v1::ImportModelRequest>> {
 public:
  Import(Backend& backend, grpc::CallbackServerContext* context, v1::Model* response)
      : Transfer(backend, context), response_(response) {}

  void Start() { StartRead(&message_); }

  void OnReadDone(bool ok) override { Then(ok ? &Import::Store : &Import::FindLearner); }

 private:
  absl::Status Store() {
    if (upload_ == nullptr) {
      name_ = message_.name();
      replace_ = message_.replace();
      ASSIGN_OR_RETURN(upload_, backend_.models.StartUpload(name_, replace_));
    }
    RETURN_IF_ERROR(upload_->Append(message_.chunk()));
    StartRead(&message_);
    return absl::OkStatus();
  }

  absl::Status FindLearner() {
    if (context_.IsCancelled()) return absl::CancelledError();
    if (upload_ == nullptr) return InvalidArgument("the stream was empty; send a model file");
    if (backend_.peers == nullptr) return Install();
    Need need{.model = name_, .needs = Needs::kLearner, .caller = CallerOf(context_)};
    if (need.caller.hops > 0)
      need.caller.hops = kMostHops;  // Or two nodes' threads might wait for each other.
    Place(backend_, std::make_shared<const Need>(need),
          [self = shared_from_this()](const absl::StatusOr<Peer>& peer) {
            if (!peer.ok()) return self->End(peer.status());
            self->learner_ = *peer;
            peer->address.empty() ? self->Then(&Import::Install)
                                  : self->Then(&Import::PassOn, &Backend::relays);
          });
    return absl::OkStatus();
  }

  absl::Status PassOn() {
    if (context_.IsCancelled()) return absl::CancelledError();
    message_.set_name(name_);
    message_.set_replace(replace_);
    const Peers::Outcome outcome =
        backend_.peers->Import(learner_, CallerOf(context_), message_, upload_->file(), *response_);
    RETURN_IF_ERROR(outcome.status);
    backend_.models.cluster()->WhenCopied(
        name_, outcome.written, [self = shared_from_this()] { self->End(absl::OkStatus()); });
    return absl::OkStatus();
  }

  absl::Status Install() {
    ASSIGN_OR_RETURN(const auto model, backend_.models.Import(name_, replace_, *upload_));
    upload_.reset();
    RETURN_IF_ERROR(Describe(*model, *response_));
    End(absl::OkStatus());
    return absl::OkStatus();
  }

  v1::Model* const response_;
  v1::ImportModelRequest message_;
  std::string name_;
  Peer learner_;
  bool replace_ = false;
  std::unique_ptr<Registry::Upload> upload_;
};

}  // namespace

grpc::ServerWriteReactor<v1::ExportModelResponse>* OpenExport(
    Backend& backend, grpc::CallbackServerContext& context, const v1::ExportModelRequest& request) {
  return Export::Open(backend, context, Role::kAdmin, &context, request.name());
}

grpc::ServerReadReactor<v1::ImportModelRequest>* OpenImport(Backend& backend,
                                                            grpc::CallbackServerContext& context,
                                                            v1::Model& response) {
  return Import::Open(backend, context, Role::kAdmin, &context, &response);
}

}  // namespace freshet
