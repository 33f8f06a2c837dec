// freshet model: manages a server's models.
#include <absl/time/time.h>

#include <algorithm>
#include <vector>

#include "cli/output.h"
#include "cli/remote.h"
#include "cli/subcommands.h"
#include "core/base/status.h"
#include "server/json.h"

namespace freshet::cli {
namespace {

// Under the names of their flags.
std::string Settings(const v1::ModelConfig& config) {
  std::vector<Row> rows = {{"rule", config.rule()},
                           {"window", Events(config.window())},
                           {"max-memory", Bytes(config.max_memory_bytes())},
                           {"id-window", Grouped(config.id_window())}};
  const auto add = [&](const char* name, bool in_force, double value) {
    if (in_force) rows.push_back({name, fmt::format("{}", value)});
  };
  add("auto-crosses", true, config.auto_crosses());
  add("negative-sample-rate", true, config.negative_sample_rate());
  add("learning-rate", config.has_learning_rate(), config.learning_rate());
  add("c1", config.has_c1(), config.c1());
  add("c2", config.has_c2(), config.c2());
  add("l2", config.has_l2(), config.l2());
  add("l1", config.has_l1(), config.l1());
  add("batch-size", config.has_batch_size(), config.batch_size());
  rows.push_back({"feedback-window", fmt::format("{} s", config.feedback_window_seconds())});
  rows.push_back({"max-decision-memory", Bytes(config.max_decision_bytes())});
  const auto add_names = [&](const char* name, const auto& given) {
    Row names;
    for (const std::string& text : given) {
      if (!text.empty()) names.push_back(Quoted(text));
    }
    if (!names.empty()) rows.push_back({name, fmt::to_string(fmt::join(names, ", "))});
  };
  add_names("price-feature", Row{config.price_feature()});
  add_names("segment-feature", Row{config.segment_feature()});
  add_names("shadow-of", Row{config.shadow_of()});
  add_names("categorical", config.categorical());
  add_names("text", config.text());
  add_names("ignore", config.ignore());
  add_names("crosses", config.crosses());
  add_names("context", config.context());
  return "Settings\n" + Table(rows, "  ");
}

std::string Snapshots(const v1::Model& model) {
  if (model.snapshots().empty()) return "No snapshots are kept yet.\n";
  std::vector<Row> rows = {{"ID", "EVENTS", "SIZE", "TAKEN"}};
  for (const v1::Snapshot& snapshot : model.snapshots()) {
    rows.push_back(
        {std::to_string(snapshot.id()), Grouped(snapshot.version()), Bytes(snapshot.size_bytes()),
         absl::FormatTime("%F %T UTC", absl::FromUnixSeconds(snapshot.create_time().seconds()),
                          absl::UTCTimeZone())});
  }
  return "Snapshots\n" + Table(rows, "  ");
}

// Prints the model that a call returned: whole as JSON, or else a line that says what was `done`.
absl::Status Report(const absl::StatusOr<v1::Model>& model, const ModelFlags& flags,
                    std::string_view done) {
  RETURN_IF_ERROR(model.status());
  if (flags.json) return Print(ToJson(*model) + "\n");
  return Print(fmt::format("{} model {}, which has learned {}.\n", done, Quoted(model->name()),
                           Events(model->version())));
}

}  // namespace

absl::Status CreateModel(const ModelFlags& flags) {
  ASSIGN_OR_RETURN(const Client client, Connect(flags.server));
  ASSIGN_OR_RETURN(const v1::Model model, client.CreateModel(flags.config));
  return Print((flags.json ? ToJson(model) : "Created model " + Quoted(model.name()) + ".") + "\n");
}

absl::Status ListModels(const ModelFlags& flags) {
  ASSIGN_OR_RETURN(const Client client, Connect(flags.server));
  ASSIGN_OR_RETURN(const std::vector<v1::Model> models, client.ListModels());
  if (flags.json) {
    Row items;
    for (const v1::Model& model : models) items.push_back(ToJson(model));
    return Print(fmt::format("{{\"models\": [{}]}}\n", fmt::join(items, ", ")));
  }
  std::vector<Row> rows = {{"NAME", "RULE", "EVENTS", "FEATURES", "MEMORY", ""}};
  for (const v1::Model& model : models) {
    rows.push_back({model.name(), model.config().rule(), Grouped(model.version()),
                    Grouped(model.features()), Bytes(model.memory_bytes()), model.problem()});
  }
  return Print(Table(rows));
}

absl::Status ShowModel(const ModelFlags& flags) {
  ASSIGN_OR_RETURN(const Client client, Connect(flags.server));
  ASSIGN_OR_RETURN(const v1::Model model, client.GetModel());
  if (flags.json) return Print(ToJson(model) + "\n");
  std::vector<Row> rows = {{"events", Grouped(model.version())},
                           {"features", Grouped(model.features())},
                           {"memory", Bytes(model.memory_bytes())},
                           {"evictions", Grouped(model.evictions())}};
  if (!model.problem().empty()) rows.push_back({"problem", model.problem()});
  return Print(fmt::format("Model {}\n{}{}{}", Quoted(model.name()), Table(rows, "  "),
                           Settings(model.config()), Snapshots(model)));
}

absl::Status UpdateModel(const ModelFlags& flags) {
  if (flags.config.ByteSizeLong() == 0 && flags.reset.empty()) {
    return InvalidArgument("name a setting to change; `freshet model update --help` lists them");
  }
  ASSIGN_OR_RETURN(const Client client, Connect(flags.server));
  return Report(client.UpdateModel(flags.config, flags.reset), flags, "Updated");
}

absl::Status DeleteModel(const ModelFlags& flags) {
  ASSIGN_OR_RETURN(const Client client, Connect(flags.server));
  RETURN_IF_ERROR(client.DeleteModel());
  return Print(flags.json ? fmt::format("{{\"name\": {}}}\n", ToJson(client.model()))
                          : fmt::format("Deleted model {}.\n", Quoted(client.model())));
}

absl::Status ExportModel(const ModelFlags& flags) {
  ASSIGN_OR_RETURN(const Client client, Connect(flags.server));
  ASSIGN_OR_RETURN(const uint64_t size, client.ExportModel(flags.path));
  return Print(flags.json ? fmt::format("{{\"name\": {}, \"size_bytes\": {}}}\n",
                                        ToJson(client.model()), size)
                          : fmt::format("Exported model {} to {} ({}).\n", Quoted(client.model()),
                                        Quoted(flags.path), Bytes(size)));
}

absl::Status ImportModel(const ModelFlags& flags) {
  ASSIGN_OR_RETURN(const Client client, Connect(flags.server));
  return Report(client.ImportModel(flags.path, flags.replace), flags, "Imported");
}

absl::Status RollbackModel(const ModelFlags& flags) {
  ASSIGN_OR_RETURN(const Client client, Connect(flags.server));
  if (flags.snapshot) return Report(client.RollbackModel(*flags.snapshot), flags, "Rolled back");
  ASSIGN_OR_RETURN(const v1::Model model, client.GetModel());
  if (flags.json) return Print(ToJson(model) + "\n");
  const std::string hint = "To return to one: freshet model rollback " + model.name() + " ID\n";
  return Print(Snapshots(model) + (model.snapshots().empty() ? "" : hint));
}

absl::Status ListFeatures(const ModelFlags& flags) {
  ASSIGN_OR_RETURN(const Client client, Connect(flags.server));
  ASSIGN_OR_RETURN(const v1::ListFeaturesResponse list, client.ListFeatures());
  if (flags.json) return Print(ToJson(list) + "\n");
  if (list.features().empty()) {
    return Print("No names are known. They are gathered from calls, and are not saved.\n");
  }
  std::vector<Row> rows = {{"LOG-ODDS", "EVENTS", "FEATURE", "VALUE"}};
  for (const v1::Influence& feature : list.features()) {
    rows.push_back({fmt::format("{:+.3f}", feature.log_odds()),
                    fmt::format("{:.0f}%", 100 * feature.frequency()), Plain(feature.feature()),
                    Plain(feature.value())});
  }
  return Print(Table(rows));
}

absl::Status CompareShadow(const ModelFlags& flags) {
  ASSIGN_OR_RETURN(const Client client, Connect(flags.server));
  ASSIGN_OR_RETURN(const v1::Comparison result, client.CompareShadow());
  if (flags.json) return Print(ToJson(result) + "\n");
  const std::vector<Row> rows = {
      {"shadow " + result.shadow(), fmt::format("{:.5f}", result.shadow_log_loss())},
      {"source " + result.source(), fmt::format("{:.5f}", result.source_log_loss())},
      {"difference", fmt::format("{:+.5f} (95% interval {:+.5f} to {:+.5f})", result.difference(),
                                 result.difference_low(), result.difference_high())}};
  return Print(fmt::format("Log loss over the latest {}\n{}{}\n", Events(result.events()),
                           Table(rows, "  "), result.advice()));
}

absl::Status PromoteShadow(const ModelFlags& flags) {
  ASSIGN_OR_RETURN(const Client client, Connect(flags.server));
  return Report(client.PromoteShadow(), flags, "Promoted it to be");
}

}  // namespace freshet::cli
