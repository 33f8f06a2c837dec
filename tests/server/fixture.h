// A real server on loopback, called through the generated stub as any language would.
#pragma once

#include <grpcpp/grpcpp.h>
#include <gtest/gtest.h>

#include "freshet/v1/freshet.grpc.pb.h"
#include "tests/support/json_message.h"
#include "tests/support/server_process.h"
#include "tests/support/status_matchers.h"
#include "tests/support/temp_dir.h"

namespace freshet {

using Stub = v1::Freshet::Stub;
using Code = absl::StatusCode;

inline absl::Status FromGrpc(const grpc::Status& status) {
  return {static_cast<Code>(status.error_code()), status.error_message()};
}

class ServerTest : public testing::Test {
 protected:
  void Start(const std::vector<std::string>& flags = {}) {
    ASSERT_OK_AND_ASSIGN(server_, ServerProcess::Start(dir_.Path("data"), flags));
    Connect();
  }

  void Connect(const std::shared_ptr<grpc::ChannelCredentials>& credentials =
                   grpc::InsecureChannelCredentials()) {
    grpc::ChannelArguments arguments;
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
    arguments.SetMaxReceiveMessageSize(-1);
    channel_ = grpc::CreateCustomChannel(server_->address(), credentials, arguments);
    stub_ = v1::Freshet::NewStub(channel_);
  }

  std::unique_ptr<grpc::ClientContext> NewContext() const {
    auto context = std::make_unique<grpc::ClientContext>();
    context->set_deadline(std::chrono::system_clock::now() + std::chrono::seconds(60));
    if (!token_.empty()) context->AddMetadata("authorization", "Bearer " + token_);
    return context;
  }

  template <typename Request, typename Response>
  using Method = grpc::Status (Stub::*)(grpc::ClientContext*, const Request&, Response*);

  template <typename Request, typename Response>
  absl::StatusOr<Response> Call(Method<Request, Response> method, const Request& request) const {
    Response response;
    RETURN_IF_ERROR(FromGrpc((*stub_.*method)(NewContext().get(), request, &response)));
    return response;
  }

  template <typename Request, typename Response>
  absl::StatusOr<Response> Call(Method<Request, Response> method, const char* json = "{}") const {
    return Call(method, FromJson<Request>(json));
  }

  uint64_t Version() const { return Call(&Stub::GetModel).value().version(); }

  // Events of one number and one category, as columns.
  static v1::ObserveBatchRequest BatchOf(int events) {
    v1::ObserveBatchRequest request;
    v1::Columns& columns = *request.mutable_columns();
    v1::Column& kg = *columns.add_features();
    v1::Column& city = *columns.add_features();
    kg.set_name("kg");
    city.set_name("city");
    for (int i = 0; i < events; ++i) {
      kg.add_floats(static_cast<float>(i % 10));
      city.add_strings(std::to_string(i % 1000));
      columns.add_labels(i % 10 < 3);
    }
    return request;
  }

  TempDir dir_;
  std::unique_ptr<ServerProcess> server_;
  std::shared_ptr<grpc::Channel> channel_;
  std::unique_ptr<Stub> stub_;
  std::string token_;
};

}  // namespace freshet
