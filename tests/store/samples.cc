#include "tests/store/samples.h"

#include <google/protobuf/text_format.h>

#include "core/base/hash.h"
#include "core/store/model_file.h"
#include "tests/store/memory_file_system.h"

namespace freshet {

v1::ModelConfig Config(const std::string& text) {
  v1::ModelConfig config;
  if (!google::protobuf::TextFormat::ParseFromString(text, &config)) std::abort();
  return config;
}

v1::ModelConfig RuleConfig(std::string_view rule, std::string_view more) {
  return Config(fmt::format("rule: '{}' {}", rule, more));
}

Batch MakeBatch(const Model& model, const Events& events) {
  Batch batch;
  BatchBuilder builder;
  builder.Start(model.spec(), Purpose::kLearn, batch);
  Must(builder.SetBatchId(events.batch_id));
  for (uint64_t i = events.first; i < events.first + events.count; ++i) {
    const std::string id = fmt::format("order-{}", i);
    const uint64_t random = Hash(id);
    const bool crimson = i % 2 == 0;
    builder.AddCategory(builder.Intern("colour"), crimson ? "crimson" : "emerald");
    builder.AddNumber(builder.Intern("kilograms"), static_cast<double>(random % 1000) / 10);
    for (size_t j = 0; j < events.one_offs; ++j) {
      // Mostly unlike, or a journal would hold the state of only the first.
      builder.AddSparse(fmt::format("{}/{}", id, j), 0.1 + 0.001 * static_cast<double>(j % 16));
    }
    Must(builder.EndEvent({.label = crimson != ((random >> 32) % 8 == 0),
                           .weight = i % 5 == 0 ? 2.0 : 1.0,
                           .id = events.ids ? std::string_view(id) : ""}));
  }
  return batch;
}

std::vector<double> Predictions(const Model& model, const Events& events) {
  std::vector<double> probabilities(events.count);
  Must(model.Predict(MakeBatch(model, events), probabilities));
  return probabilities;
}

std::string Encode(const Model& model) {
  MemoryFileSystem files;
  const auto file = Must(files.Open("/model", FileSystem::Mode::kCreate));
  ModelFileWriter writer(model, *file);
  while (writer.Continue()) {
  }
  Must(writer.Finish());
  return files.Contents().at("/model");
}

absl::StatusOr<std::unique_ptr<Model>> Decode(std::string_view file) {
  MemoryFileSystem files;
  files.Put("/model", file);
  ASSIGN_OR_RETURN(std::unique_ptr<Model> model,
                   ReadModelFile(*Must(files.Open("/model", FileSystem::Mode::kRead)), nullptr));
  model->FinishReading();
  return model;
}

}  // namespace freshet
