#include "cli/flags.h"

#include <absl/strings/numbers.h>

namespace freshet::cli {
namespace {

using Config = v1::ModelConfig;

constexpr const char* kCategoricalHelp =
    "Features that are categories though they look like numbers";

CLI::Option* AsNames(CLI::Option* flag) {
  return flag->type_name("NAME,NAME")->delimiter(',')->allow_extra_args(false);
}

// Adds flags that each set one field of a ModelConfig.
struct ConfigFlags {
  CLI::Option* Note(CLI::Option* flag, const char* field) {
    fields[flag->get_single_name()] = field;
    return flag->group("Model settings");
  }

  template <typename T>
  CLI::Option* Add(const char* name, const char* field, void (Config::*set)(T), const char* help) {
    const auto store = [&target = config, set](const T& value) { (target.*set)(value); };
    CLI::Option* flag = Note(command.add_option_function<T>(name, store, help), field);
    if (std::is_same_v<T, bool>) return flag->type_name("true|false");
    return std::is_integral_v<T> ? flag->type_name("N")->transform(Count()) : flag->type_name("X");
  }

  void AddSize(const char* name, const char* field, void (Config::*set)(uint64_t),
               const char* help) {
    Add(name, field, set, help)->type_name("SIZE")->transform(Size());
  }

  void AddName(const char* name, const char* field, std::string* (Config::*place)(),
               const char* help) {
    const auto store = [&target = config, place](const std::string& value) {
      *(target.*place)() = value;
    };
    Note(command.add_option_function<std::string>(name, store, help), field)->type_name("NAME");
  }

  CLI::Option* AddList(const char* name, const char* field,
                       google::protobuf::RepeatedPtrField<std::string>* (Config::*place)(),
                       const char* help) {
    const auto store = [&target = config, place](const std::vector<std::string>& names) {
      (target.*place)()->Assign(names.begin(), names.end());
    };
    return AsNames(
        Note(command.add_option_function<std::vector<std::string>>(name, store, help), field));
  }

  CLI::App& command;
  Config& config;
  std::map<std::string, std::string> fields;
};

}  // namespace

CLI::Validator NotEmpty() {
  return {[](const std::string& value) { return value.empty() ? "cannot be empty" : ""; }, ""};
}

CLI::Validator Count() {
  return {[](std::string& value) {
            uint64_t count = 0;
            if (!absl::SimpleAtoi(value, &count)) return "must be a whole number, zero or more";
            value = std::to_string(count);
            return "";
          },
          ""};
}

CLI::Validator Size() {
  return {[](std::string& value) -> std::string {
            try {
              return CLI::AsSizeValue(/*kb_is_1000=*/true)(value);
            } catch (const CLI::ValidationError&) {
              return "must be a whole number and a unit, like 256MiB or 2GB";
            }
          },
          ""};
}

CLI::Option* AddSeconds(CLI::App& command, const std::string& name, absl::Duration& duration,
                        const std::string& help) {
  return command
      .add_option_function<double>(
          name, [&duration](double seconds) { duration = absl::Seconds(seconds); }, help)
      ->type_name("SECONDS")
      ->default_str(std::to_string(absl::ToInt64Seconds(duration)));
}

void AddServerFlags(CLI::App& command, ServerFlags& flags) {
  const std::string group = "Server";
  const auto add = [&](const char* name, std::string& value, const char* type, const char* help) {
    command.add_option(name, value, help)
        ->type_name(type)
        ->check(NotEmpty())
        ->capture_default_str()
        ->group(group);
  };
  ClientOptions& options = flags.options;
  add("--server", options.address, "ADDR", "The server's HOST:PORT; or a cluster's, with commas");
  add("--model", options.model, "NAME", "The model");
  add("--token-file", flags.token_file, "FILE", "A file that holds a bearer token");
  command.add_flag("--tls", options.tls, "Use TLS, trusting the system's roots")->group(group);
  add("--tls-ca", options.tls_ca, "FILE", "Use TLS, trusting these PEM certificates");
  add("--tls-cert", options.tls_cert, "FILE", "Your PEM certificate, for mutual TLS");
  add("--tls-key", options.tls_key, "FILE", "Its private key");
  command
      .add_flag("--allow-cleartext-token", options.allow_cleartext_token,
                "Send the token beyond loopback without TLS")
      ->group(group);
  AddSeconds(command, "--timeout", options.timeout, "How long to wait for an answer")->group(group);
}

void AddFileFlags(CLI::App& command, FileFlags& flags) {
  command.add_option("FILE", flags.path, "CSV, TSV, JSON Lines, LIBSVM or VW; gzip; - for stdin")
      ->type_name("")
      ->required();
  const auto add = [&](const char* name, std::string& value, const char* type, const char* help) {
    return command.add_option(name, value, help)->type_name(type)->group("File");
  };
  ReaderOptions& options = flags.options;
  add("--format", options.format, "NAME", "The format, if its content does not tell")
      ->check(CLI::IsMember({"csv", "jsonl", "libsvm", "vw"}));
  add("--label", options.label, "COLUMN", "The column that holds the label")->capture_default_str();
  add("--positive", options.positive, "VALUE", "The label that means yes, if not evident");
  add("--weight", options.weight, "COLUMN", "The column that holds each event's weight");
  add("--id", options.id, "COLUMN", "The column that holds each event's id");
  AsNames(command.add_option("--columns", options.columns, "Names for a table with no header"))
      ->group("File");
  AsNames(command.add_option("--numeric", options.numeric,
                             "Columns that are numbers though they look like ids or dates"))
      ->group("File");
  add("--decimal", options.decimal, "MARK", "The decimal mark, if the numbers do not tell")
      ->check(CLI::IsMember({"point", "comma"}));
  add("--date-order", options.date_order, "ORDER", "How to read 01/02/03, if the dates do not tell")
      ->check(CLI::IsMember({"dmy", "mdy", "ymd"}));
  add("--encoding", options.encoding, "NAME", "Like utf-16 or windows-1252 (utf-8)")
      ->check(NotEmpty());
}

void AddOrderFlags(CLI::App& command, FileFlags& flags) {
  CLI::Option* shuffle = command
                             .add_flag("--shuffle", flags.options.shuffle,
                                       "Learn the events in a random order; holds up to 2 GiB")
                             ->group("File");
  command.add_option("--seed", flags.options.shuffle_seed, "Decides that order (1)")
      ->type_name("N")
      ->transform(Count())
      ->needs(shuffle)
      ->group("File");
  command.add_flag("--in-order", flags.in_order, "Accept a file that is sorted by label as it is")
      ->excludes(shuffle)
      ->group("File");
}

void AddRemoteFileFlags(CLI::App& command, FileFlags& file, ServerFlags& server) {
  AddFileFlags(command, file);
  AsNames(command.add_option("--categorical", file.options.categorical, kCategoricalHelp))
      ->group("File");
  AddServerFlags(command, server);
}

std::map<std::string, std::string> AddFeatureFlags(CLI::App& command, v1::ModelConfig& config) {
  ConfigFlags flags{command, config, {}};
  flags.AddList("--categorical", "categorical", &Config::mutable_categorical, kCategoricalHelp);
  flags.AddList("--text", "text", &Config::mutable_text, "Features whose words count one by one");
  flags.AddList("--ignore", "ignore", &Config::mutable_ignore, "Features to drop");
  flags.AddList("--crosses", "crosses", &Config::mutable_crosses, "Features to combine")
      ->type_name("A*B,C*D");
  flags.AddList("--context", "context", &Config::mutable_context,
                "Features to cross with all the others");
  return flags.fields;
}

std::map<std::string, std::string> AddConfigFlags(CLI::App& command, v1::ModelConfig& config) {
  ConfigFlags flags{command, config, AddFeatureFlags(command, config)};
  flags.AddName("--price-feature", "price_feature", &Config::mutable_price_feature,
                "The feature that holds the price, for `freshet quote`");
  flags.AddName("--segment-feature", "segment_feature", &Config::mutable_segment_feature,
                "A category whose values each get their own figures");
  flags.AddName("--shadow-of", "shadow_of", &Config::mutable_shadow_of,
                "Learn all that this model learns, to compare settings");
  flags.Add("--auto-crosses", "auto_crosses", &Config::set_auto_crosses,
            "The most crosses that it finds for itself (6)");
  flags.Add("--window", "window", &Config::set_window, "Events in the rolling metrics (1000)");
  flags.AddSize("--max-memory", "max_memory_bytes", &Config::set_max_memory_bytes,
                "The memory cap, like 256MiB (1GiB)");
  flags.Add("--id-window", "id_window", &Config::set_id_window,
            "Ids remembered to recognise retries (200000)");
  flags.Add("--negative-sample-rate", "negative_sample_rate", &Config::set_negative_sample_rate,
            "The share of \"no\" events that you send (1)");
  flags
      .Add("--feedback-window", "feedback_window_seconds", &Config::set_feedback_window_seconds,
           "How long a tracked decision waits for feedback (600)")
      ->type_name("SECONDS");
  flags.AddSize("--max-decision-memory", "max_decision_bytes", &Config::set_max_decision_bytes,
                "The memory cap for tracked decisions (256MiB)");
  flags.Add("--keep-names", "keep_names", &Config::set_keep_names,
            "Whether to keep the names of frequent features (true)");

  flags.AddName("--rule", "rule", &Config::mutable_rule,
                "adaptive (default), sgd, minibatch, asgd, 2sgd, sgd-qn or ftrl");
  flags.Add("--learning-rate", "learning_rate", &Config::set_learning_rate,
            "The step size, for rules other than adaptive");
  flags.Add("--c1", "c1", &Config::set_c1, "The step size after t events is c1 / (t + c2)");
  flags.Add("--c2", "c2", &Config::set_c2, "See --c1");
  flags.Add("--l2", "l2", &Config::set_l2, "The L2 penalty, for rules other than adaptive");
  flags.Add("--l1", "l1", &Config::set_l1, "ftrl: the L1 penalty");
  flags.Add("--batch-size", "batch_size", &Config::set_batch_size, "minibatch: events per step");
  return flags.fields;
}

}  // namespace freshet::cli
