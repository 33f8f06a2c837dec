// Any batch must be refused as INVALID_ARGUMENT, or be learned and leave the model finite.
// The first byte chooses the rule and the message; the rest is that message.

#include <cmath>

#include "core/features/decode.h"
#include "tests/store/samples.h"

namespace freshet {

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  if (size == 0) return 0;
  const auto choice = static_cast<uint8_t>(data[0]);
  const bool as_columns = choice % 2 == 0;
  const int length = static_cast<int>(size - 1);

  v1::Columns columns;
  google::protobuf::RepeatedPtrField<v1::Event> rows;
  if (as_columns ? !columns.ParseFromArray(data + 1, length)
                 : !rows.Add()->ParseFromArray(data + 1, length)) {
    return 0;
  }
  google::protobuf::Struct context;
  if ((choice & 2) != 0) (*context.mutable_fields())["shop"].set_string_value("north");

  const auto model = Must(
      Model::Create(RuleConfig(kRuleNames[choice / 4 % kRuleNames.size()], "categorical: 'c'")));
  Batch batch;
  BatchBuilder builder;
  // Learning twice meets known features as well as new ones.
  for (const Purpose purpose : {Purpose::kLearn, Purpose::kLearn, Purpose::kPredict}) {
    // A batch to predict can claim a million empty events, which would only be slow.
    if (purpose == Purpose::kPredict && EventCount(columns) > size) break;
    builder.Start(model->spec(), purpose, batch);
    const absl::Status status =
        DecodeBatch(context, rows, as_columns ? &columns : nullptr, builder);
    if (absl::IsInvalidArgument(status)) continue;
    Must(status);
    std::vector<double> probabilities(batch.size());
    Must(purpose == Purpose::kLearn ? model->Learn(batch, probabilities).status()
                                    : model->Predict(batch, probabilities).status());
    for (const double probability : probabilities) {
      if (!(probability > 0 && probability < 1)) std::abort();
    }
  }
  if (!std::isfinite(model->Report().rolling_log_loss)) std::abort();
  return 0;
}

}  // namespace freshet
