// The flags and help of the subcommands, together because CLI11 is slow to compile.
#include "cli/commands.h"

#include <CLI/CLI.hpp>
#include <absl/strings/numbers.h>

#include <map>
#include <memory>

#include "cli/subcommands.h"

namespace freshet::cli {
namespace {

// Adds a subcommand that runs `run`, and returns it with the flags that `run` will be given.
template <typename Flags>
std::pair<CLI::App&, Flags&> AddCommand(CLI::App& parent, Action& action, const std::string& name,
                                        const std::string& summary, const std::string& examples,
                                        absl::Status (*run)(const Flags&)) {
  const auto flags = std::make_shared<Flags>();
  CLI::App& command = *parent.add_subcommand(name, summary);
  command.footer("Examples:\n  " + examples);
  command.callback([&action, flags, run] { action = [flags, run] { return run(*flags); }; });
  command.add_flag("--json", flags->json, "Print the result as JSON");
  return {command, *flags};
}

// Refuses an empty value, which is more likely an unset shell variable than a wish for the default.
CLI::Validator NotEmpty() {
  return {[](const std::string& value) { return value.empty() ? "cannot be empty" : ""; }, ""};
}

// Refuses a minus sign, which CLI11 would wrap around, and drops zeros that it would read as octal.
CLI::Validator Count() {
  return {[](std::string& value) {
            uint64_t count = 0;
            if (!absl::SimpleAtoi(value, &count)) return "must be a whole number, zero or more";
            value = std::to_string(count);
            return "";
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
  add("--server", options.address, "ADDR", "The server's HOST:PORT");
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
}

CLI::Option* AddCategorical(CLI::App& command,
                            const std::function<void(const std::vector<std::string>&)>& store) {
  return command
      .add_option_function("--categorical", store,
                           "Features that are categories though they look like numbers")
      ->type_name("NAME,NAME")
      ->delimiter(',')
      ->allow_extra_args(false);
}

// For the commands that read a file for a server, whose model has its own list.
void AddRemoteFileFlags(CLI::App& command, FileFlags& file, ServerFlags& server) {
  AddFileFlags(command, file);
  AddCategorical(command, [&file](const auto& names) {
    file.options.categorical = names;
  })->group("File");
  AddServerFlags(command, server);
}

// Returns the field of ModelConfig that each flag sets, by the flag's name without dashes.
std::map<std::string, std::string> AddConfigFlags(CLI::App& command, v1::ModelConfig& config) {
  using Config = v1::ModelConfig;
  std::map<std::string, std::string> fields;
  const auto note = [&](CLI::Option* flag, const char* field) {
    fields[flag->get_single_name()] = field;
    return flag->group("Model settings");
  };
  const auto add = [&]<typename T>(const char* name, const char* field, void (Config::*set)(T),
                                   const char* help) {
    const auto store = [&config, set](const T& value) { (config.*set)(value); };
    CLI::Option* flag = note(command.add_option_function<T>(name, store, help), field);
    return std::is_integral_v<T> ? flag->type_name("N")->transform(Count()) : flag->type_name("X");
  };

  const auto set_rule = [&config](const std::string& rule) { config.set_rule(rule); };
  note(command.add_option_function<std::string>("--rule", set_rule, "adaptive (default) or sgd"),
       "rule")
      ->type_name("NAME");
  add("--window", "window", &Config::set_window, "Events in the rolling metrics (1000)");
  const auto set_categorical = [&config](const std::vector<std::string>& names) {
    config.mutable_categorical()->Assign(names.begin(), names.end());
  };
  note(AddCategorical(command, set_categorical), "categorical");
  add("--max-memory", "max_memory_bytes", &Config::set_max_memory_bytes,
      "The memory cap, like 256MiB (1GiB)")
      ->type_name("SIZE")
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/true).description(""));
  add("--id-window", "id_window", &Config::set_id_window,
      "Ids remembered to recognise retries (200000)");
  add("--negative-sample-rate", "negative_sample_rate", &Config::set_negative_sample_rate,
      "The share of \"no\" events that you send (1)");
  add("--learning-rate", "learning_rate", &Config::set_learning_rate,
      "sgd: a constant step size (0.05)");
  add("--c1", "c1", &Config::set_c1, "sgd: the step size after t events is c1 / (t + c2)");
  add("--c2", "c2", &Config::set_c2, "sgd: see --c1");
  add("--l2", "l2", &Config::set_l2, "sgd: the L2 penalty (0)");
  return fields;
}

// Makes the model's name, which --model can also give, an optional first argument.
void AddName(CLI::App& command, ModelFlags& flags) {
  command.add_option("NAME", flags.server.options.model, "The model; the same as --model")
      ->type_name("")
      ->check(NotEmpty())
      ->excludes("--model");
}

// For a command that should not fall back on the default model.
void RequireName(CLI::App& command, ModelFlags& flags) {
  AddName(command, flags);
  command.get_option("--model")->default_str("");
  command.parse_complete_callback([&command] {
    if (command.count("NAME") + command.count("--model") + command.count("--help") == 0) {
      throw CLI::RequiredError("The model's NAME");
    }
  });
}

// Adds the arguments "[NAME] VALUE". A lone one is the value, if `take_value` accepts it.
void AddNameAndValue(CLI::App& command, ModelFlags& flags, const std::string& value,
                     const std::string& help,
                     const std::function<bool(const std::string&)>& take_value) {
  const auto store = [&command, &flags, value, take_value](const std::vector<std::string>& words) {
    const bool taken = take_value(words.back());
    if (taken && words.size() == 1) return;
    if (!taken && words.size() == 2) throw CLI::ConversionError(words.back(), value);
    if (command.count("--model") > 0) throw CLI::ExcludesError("NAME", "--model");
    flags.server.options.model = words.front();
  };
  command.add_option_function<std::vector<std::string>>(value, store, help)
      ->type_name("")
      ->check(NotEmpty())
      ->expected(1, 2);
}

void AddNameAndFile(CLI::App& command, ModelFlags& flags) {
  AddNameAndValue(command, flags, "FILE", "The model file, after the model's NAME if any",
                  [&flags](const std::string& path) {
                    flags.path = path;
                    return true;
                  });
  command.get_option("FILE")->required();
}

}  // namespace

void AddObserveCommand(CLI::App& app, Action& action) {
  const auto [command, flags] =
      AddCommand(app, action, "observe", "Teach a server's model the events in a file",
                 "freshet observe orders.csv --label accepted --categorical postcode\n"
                 "  tail -f clicks.jsonl | freshet observe - --model clicks",
                 Observe);
  command.add_option("--skip", flags.skip, "Leave out the first N events, to resume")
      ->type_name("N")
      ->transform(Count());
  AddRemoteFileFlags(command, flags.file, flags.server);
  AddSeconds(command, "--retry-for", flags.server.options.retry_budget,
             "How long to wait for a server that went away")
      ->group("Server");
}

void AddPredictCommand(CLI::App& app, Action& action) {
  const auto [command, flags] =
      AddCommand(app, action, "predict", "Print the probability of yes for each event in a file",
                 "freshet predict quotes.csv > probabilities.txt\n"
                 R"(  echo '{"origin": "Oslo", "kg": 2.5}' | freshet predict -)",
                 Predict);
  AddRemoteFileFlags(command, flags.file, flags.server);
}

void AddStatusCommand(CLI::App& app, Action& action) {
  const auto [command, flags] =
      AddCommand(app, action, "status", "Show how well a model is predicting",
                 "freshet status\n  freshet status --model clicks --json", ShowStatus);
  AddServerFlags(command, flags.server);
}

void AddModelCommand(CLI::App& app, Action& action) {
  CLI::App& model = *app.add_subcommand("model", "Manage a server's models");
  const auto add = [&](const std::string& name, const char* summary, const char* example,
                       absl::Status (*run)(const ModelFlags&)) {
    const auto added =
        AddCommand(model, action, name, summary, "freshet model " + name + example, run);
    AddServerFlags(added.first, added.second.server);
    return added;
  };
  {
    const auto [command, flags] =
        add("create", "Create an empty model", " clicks --max-memory 256MiB", CreateModel);
    RequireName(command, flags);
    AddConfigFlags(command, flags.config);
  }
  add("list", "List the models", " --json", ListModels);
  {
    const auto [command, flags] =
        add("show", "Show a model's size, settings and snapshots", " clicks", ShowModel);
    AddName(command, flags);
  }
  {
    const auto [command, flags] = add("update", "Change settings, keeping what was learned",
                                      " clicks --window 5000 --reset max-memory", UpdateModel);
    AddName(command, flags);
    const auto fields = AddConfigFlags(command, flags.config);
    command.add_option("--reset", flags.reset, "Settings to return to their defaults")
        ->type_name("SETTING,SETTING")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->transform(CLI::Transformer(fields).description(""))
        ->group("Model settings");
  }
  {
    const auto [command, flags] =
        add("delete", "Erase a model and its snapshots", " clicks", DeleteModel);
    RequireName(command, flags);
  }
  {
    const auto [command, flags] =
        add("export", "Save a model to a file", " clicks clicks.model", ExportModel);
    AddNameAndFile(command, flags);
  }
  {
    const auto [command, flags] =
        add("import", "Install a model from a file", " clicks clicks.model", ImportModel);
    AddNameAndFile(command, flags);
    command.add_flag("--replace", flags.replace, "Replace a model that has learned something");
  }
  {
    const auto [command, flags] = add("rollback", "Return to a kept snapshot, or list them",
                                      " clicks\n  freshet model rollback clicks 12", RollbackModel);
    AddNameAndValue(command, flags, "SNAPSHOT", "The snapshot's id, after the model's NAME if any",
                    [&snapshot = flags.snapshot](const std::string& word) {
                      if (uint64_t id = 0; absl::SimpleAtoi(word, &id)) snapshot = id;
                      return snapshot.has_value();
                    });
  }
}

}  // namespace freshet::cli
