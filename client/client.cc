#include "freshet/client.h"

#include "client/call.h"
#include "client/input_limits.h"
#include "client/to_struct.h"
#include "client/unique_id.h"
#include "freshet/column_builder.h"

namespace freshet {
inline namespace client {

absl::StatusOr<Client> Client::Create(const ClientOptions& options) {
  auto connection = Connection::Create(options);
  if (!connection.ok()) return connection.status();
  return Client(*std::move(connection), options.model);
}

absl::StatusOr<v1::ObserveResponse> Client::Observe(const Features& features, bool label,
                                                    const EventOptions& options) const {
  if (!input::IsUtf8(options.id)) return absl::InvalidArgumentError("an event's id must be UTF-8");
  v1::ObserveRequest request;
  Address(request);
  request.set_label(label);
  if (options.weight != 1) request.set_weight(options.weight);
  request.set_event_id(options.id.empty() ? UniqueId() : options.id);
  absl::Status status = ToStruct(features, *request.mutable_features());
  status.Update(ToMap(options.sparse, *request.mutable_sparse()));
  if (!status.ok()) return status;
  return Call(*connection_, &Stub::Observe, request, ToWriteOnce(*connection_));
}

absl::StatusOr<v1::PredictResponse> Client::Predict(const Features& features,
                                                    const SparseVector& sparse) const {
  v1::PredictRequest request;
  Address(request);
  absl::Status status = ToStruct(features, *request.mutable_features());
  status.Update(ToMap(sparse, *request.mutable_sparse()));
  if (!status.ok()) return status;
  return Call(*connection_, &Stub::Predict, request, ToRead(*connection_));
}

absl::StatusOr<v1::PredictBatchResponse> Client::PredictBatch(const std::vector<Features>& events,
                                                              const Features& context) const {
  ColumnBuilder builder;
  for (const Features& event : events) {
    if (const absl::Status status = builder.Add(event); !status.ok()) {
      return absl::InvalidArgumentError(
          fmt::format("event {}: {}", builder.size(), std::string(status.message())));
    }
  }
  return PredictColumns(builder.Take(), context);
}

absl::StatusOr<v1::PredictBatchResponse> Client::PredictColumns(v1::Columns events,
                                                                const Features& context) const {
  v1::PredictBatchRequest request;
  Address(request);
  *request.mutable_columns() = std::move(events);
  if (absl::Status status = ToStruct(context, *request.mutable_context()); !status.ok()) {
    return status;
  }
  return Call(*connection_, &Stub::PredictBatch, request, ToRead(*connection_));
}

absl::StatusOr<v1::Convergence> Client::GetConvergence(uint32_t curve_window) const {
  v1::GetConvergenceRequest request;
  request.set_curve_window(curve_window);
  Address(request);
  return Call(*connection_, &Stub::GetConvergence, request, ToRead(*connection_));
}

absl::Status Client::WatchConvergence(const std::function<bool(const v1::Convergence&)>& on_update,
                                      absl::Duration interval, const std::stop_token& stop,
                                      uint32_t curve_window) const {
  v1::WatchConvergenceRequest request;
  request.set_curve_window(curve_window);
  Address(request);
  request.set_interval_seconds(absl::ToDoubleSeconds(interval));
  grpc::ClientContext context;
  const auto node = connection_->Prepare(context, absl::InfiniteFuture());
  if (!node.ok()) return node.status();
  const auto updates = (*node)->stub.WatchConvergence(&context, request);
  const std::stop_callback cancel(stop, [&] { context.TryCancel(); });
  v1::Convergence update;
  bool wanted = true;
  while (wanted && updates->Read(&update)) wanted = on_update(update);
  if (!wanted) context.TryCancel();
  const grpc::Status status = updates->Finish();
  return !wanted || stop.stop_requested() ? absl::OkStatus() : connection_->Explain(**node, status);
}

absl::StatusOr<v1::Model> Client::CreateModel(const v1::ModelConfig& config) const {
  v1::CreateModelRequest request;
  request.set_name(model_);
  *request.mutable_config() = config;
  return Call(*connection_, &Stub::CreateModel, request, {connection_->options().timeout});
}

absl::StatusOr<v1::Model> Client::GetModel(std::span<const std::string> features) const {
  v1::GetModelRequest request;
  request.mutable_features()->Add(features.begin(), features.end());
  request.set_name(model_);
  return Call(*connection_, &Stub::GetModel, request, ToRead(*connection_));
}

absl::StatusOr<std::vector<v1::Model>> Client::ListModels() const {
  std::vector<v1::Model> models;
  v1::ListModelsRequest request;
  do {
    auto page = Call(*connection_, &Stub::ListModels, request, ToRead(*connection_));
    if (!page.ok()) return page.status();
    models.insert(models.end(), page->models().begin(), page->models().end());
    request.set_page_token(page->next_page_token());
  } while (!request.page_token().empty());
  return models;
}

absl::StatusOr<v1::Model> Client::UpdateModel(const v1::ModelConfig& changes,
                                              const std::vector<std::string>& reset) const {
  v1::UpdateModelRequest request;
  request.set_name(model_);
  *request.mutable_config() = changes;
  std::vector<const google::protobuf::FieldDescriptor*> changed;
  v1::ModelConfig::GetReflection()->ListFields(changes, &changed);
  for (const auto* field : changed) request.mutable_update_mask()->add_paths(field->name());
  for (const std::string& name : reset) request.mutable_update_mask()->add_paths(name);
  return Call(*connection_, &Stub::UpdateModel, request, {connection_->options().timeout});
}

absl::Status Client::DeleteModel() const {
  v1::DeleteModelRequest request;
  request.set_name(model_);
  return Call(*connection_, &Stub::DeleteModel, request, {connection_->options().transfer_timeout})
      .status();
}

absl::StatusOr<v1::Model> Client::RollbackModel(uint64_t snapshot_id) const {
  v1::RollbackModelRequest request;
  request.set_name(model_);
  request.set_snapshot_id(snapshot_id);
  return Call(*connection_, &Stub::RollbackModel, request,
              {connection_->options().transfer_timeout});
}

absl::StatusOr<v1::Cluster> Client::GetCluster() const {
  return Call(*connection_, &Stub::GetCluster, v1::GetClusterRequest(), ToRead(*connection_));
}

absl::StatusOr<v1::Comparison> Client::CompareShadow() const {
  v1::CompareShadowRequest request;
  request.set_name(model_);
  return Call(*connection_, &Stub::CompareShadow, request, ToRead(*connection_));
}

absl::StatusOr<v1::Model> Client::PromoteShadow() const {
  v1::PromoteShadowRequest request;
  request.set_name(model_);
  return Call(*connection_, &Stub::PromoteShadow, request,
              {connection_->options().transfer_timeout});
}

absl::StatusOr<v1::ListFeaturesResponse> Client::ListFeatures(uint32_t top_k) const {
  v1::ListFeaturesRequest request;
  Address(request);
  request.set_top_k(top_k);
  return Call(*connection_, &Stub::ListFeatures, request, ToRead(*connection_));
}

}  // namespace client
}  // namespace freshet
