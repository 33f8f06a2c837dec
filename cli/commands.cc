// The flags and help of the subcommands that serve, teach and manage models, together because CLI11
// is slow to compile.
#include "cli/commands.h"

#include <CLI/CLI.hpp>
#include <absl/strings/numbers.h>

#include <map>
#include <memory>

#include "cli/flags.h"
#include "cli/settings.h"

namespace freshet::cli {
namespace {

CLI::Option* AddArgument(CLI::App& command, const std::string& name, const std::string& help) {
  return command.add_option(name, CLI::callback_t(), help)->check(NotEmpty());
}

CLI::Option* AddNameArgument(CLI::App& command) {
  return AddArgument(command, "NAME", "The model; the same as --model");
}

void TakeName(const CLI::App& command, ModelFlags& flags) {
  if (command.count("NAME") == 0) return;
  if (command.count("--model") > 0) throw CLI::ExcludesError("NAME", "--model");
  flags.server.options.model = command["NAME"]->results().front();
}

// Adds the argument "[NAME]". A `required` one does not fall back on the default model.
void AddName(CLI::App& command, ModelFlags& flags, bool required) {
  AddNameArgument(command);
  if (required) command.get_option("--model")->default_str("");
  command.parse_complete_callback([&command, &flags, required] {
    if (required && command.count("NAME") + command.count("--model") == 0) {
      throw CLI::RequiredError("The model's NAME");
    }
    TakeName(command, flags);
  });
}

// Adds the arguments "[NAME] [FILE]". A lone one is the file.
void AddNameAndFile(CLI::App& command, ModelFlags& flags) {
  const CLI::Option* name = AddNameArgument(command);
  const CLI::Option* file = AddArgument(command, "FILE", "The model file; required");
  command.parse_complete_callback([&command, &flags, name, file] {
    if (name->empty()) throw CLI::RequiredError("FILE");
    flags.path = (file->empty() ? name : file)->results().front();
    if (!file->empty()) TakeName(command, flags);
  });
}

// Adds the arguments "[NAME] [SNAPSHOT]". A lone one is the snapshot if it is a number.
void AddNameAndSnapshot(CLI::App& command, ModelFlags& flags) {
  const CLI::Option* name = AddNameArgument(command);
  const CLI::Option* snapshot =
      AddArgument(command, "SNAPSHOT", "A snapshot's id; without one, they are listed")
          ->check(Count());
  command.parse_complete_callback([&command, &flags, name, snapshot] {
    if (name->empty()) return;
    const CLI::Option* last = snapshot->empty() ? name : snapshot;
    if (uint64_t id = 0; absl::SimpleAtoi(last->results().front(), &id)) flags.snapshot = id;
    if (last == snapshot || !flags.snapshot) TakeName(command, flags);
  });
}

}  // namespace

void AddServeCommand(CLI::App& app, Action& action) {
  auto [command, flags] =
      AddCommand(app, action, "serve", "Run the server",
                 "freshet serve\n"
                 "  freshet serve --config /etc/freshet/freshet.toml --log-format json\n"
                 "  freshet serve --data-dir /var/lib/freshet --listen 0.0.0.0:50051 \\\n"
                 "      --tls-cert cert.pem --tls-key key.pem --token-file tokens",
                 &Serve);
  ServerOptions& options = flags.options;
  options.models.data_dir = "freshet-data";
  AddSettings(command, flags);
  const auto add = [&command = command](const char* name, auto& value, const char* type,
                                        const char* help) {
    return command.add_option(name, value, help)->type_name(type)->check(NotEmpty());
  };
  add("--listen", options.listen, "ADDR", "For gRPC: HOST:PORT; port 0 takes any")
      ->capture_default_str();
  add("--http", options.http, "ADDR",
      "For the dashboard, JSON calls and /metrics: HOST:PORT, or off")
      ->capture_default_str()
      ->each([&options](const std::string&) { options.http_exact = true; });
  add("--data-dir", options.models.data_dir, "DIR", "Where models are kept")->capture_default_str();
  static const std::map<std::string, Durability> kModes = {{"journal", Durability::kJournal},
                                                           {"sync", Durability::kSync},
                                                           {"periodic", Durability::kPeriodic}};
  command
      .add_option_function<std::string>(
          "--durability",
          [&options](const std::string& mode) { options.models.durability = kModes.at(mode); },
          "journal (default): a crash loses nothing, a power cut a second\n"
          "sync: neither loses anything\nperiodic: either loses up to a minute")
      ->type_name("MODE")
      ->check(CLI::IsMember(kModes));
  add("--log-format", flags.log.format, "FORMAT", "Of the log on stderr (text)")
      ->check(CLI::IsMember({"text", "json"}));
  add("--log-level", flags.log.level, "LEVEL", "The least that is logged (info)")
      ->check(CLI::IsMember({"debug", "info", "warning", "error"}));

  add("--tls-cert", options.tls_cert, "FILE", "Speak only TLS, with this PEM chain")
      ->group("Access");
  add("--tls-key", options.tls_key, "FILE", "Its private key")->group("Access");
  add("--tls-client-ca", options.tls_client_ca, "FILE", "Admit only clients that this CA signed")
      ->group("Access");
  add("--token-file", options.token_file, "FILE", "Lines of \"predict|observe|admin TOKEN\"")
      ->group("Access");
  add("--http-host", options.http_hosts, "NAME", "A public name that the HTTP port is called by")
      ->delimiter(',')
      ->group("Access");
  command
      .add_flag("--allow-unauthenticated", options.allow_unauthenticated,
                "Listen beyond loopback with neither of those two")
      ->group("Access");

  ClusterOptions& cluster = options.cluster;
  CLI::Option* nats =
      add("--nats", cluster.urls, "URL", "Share the models through these NATS servers")
          ->delimiter(',')
          ->group("Cluster");
  for (CLI::Option* option :
       {add("--advertise", cluster.advertise, "ADDR", "Where other nodes call this one (--listen)"),
        add("--cluster", cluster.name, "NAME", "Names its streams and subjects (freshet)"),
        add("--nats-replicas", cluster.replicas, "N", "Brokers that hold each new stream (3)")
            ->check(CLI::Range(1, 5).description("")),
        add("--nats-creds", cluster.creds, "FILE", "A NATS credentials file"),
        add("--nats-tls-ca", cluster.tls_ca, "FILE", "Use TLS with NATS, trusting this CA"),
        add("--nats-tls-cert", cluster.tls_cert, "FILE", "A PEM certificate to show NATS"),
        add("--nats-tls-key", cluster.tls_key, "FILE", "Its private key"),
        add("--peer-tls-ca", cluster.peer_tls_ca, "FILE", "The CA of other nodes' --tls-cert")}) {
    option->needs(nats)->group("Cluster");
  }

  for (CLI::Option* size :
       {add("--max-memory", flags.max_memory_bytes, "SIZE",
            "For all models (half of the machine's)"),
        add("--max-pending", options.max_pending_bytes, "SIZE", "For calls that wait (1GiB)")}) {
    size->transform(Size())
        ->check(CLI::Range(int64_t{1'000'000}, INT64_MAX).description(""))
        ->group("Limits");
  }
  for (CLI::Option* count :
       {add("--max-models", options.models.max_models, "N", "Models"),
        add("--max-streams", options.max_streams, "N", "Open streams"),
        add("--max-http-connections", options.max_http_connections, "N", "HTTP connections"),
        add("--max-metric-models", options.max_metric_models, "N",
            "Models with series of their own in /metrics")}) {
    count->transform(Count())->capture_default_str()->group("Limits");
  }
}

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
  AddOrderFlags(command, flags.file);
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
  command.add_option("--model-file", flags.model_file, "Use this model file, and no server")
      ->type_name("FILE")
      ->check(NotEmpty())
      ->excludes("--server", "--model");
}

void AddStatusCommand(CLI::App& app, Action& action) {
  const auto [command, flags] =
      AddCommand(app, action, "status", "Show how well a model is predicting",
                 "freshet status --watch\n  freshet status --model clicks --json", ShowStatus);
  auto* watch = command.add_flag("--watch", flags.watch, "Keep it up to date, until Ctrl-C");
  command.add_option("--interval", flags.interval_seconds, "The least seconds between updates")
      ->check(CLI::Range(0.05, 3600.0))
      ->needs(watch)
      ->capture_default_str();
  command
      .add_option("--curve-window", flags.curve_window,
                  "Draw the latest losses, with this many events to a point")
      ->check(CLI::IsMember({100, 1000, 10'000, 100'000}));
  AddServerFlags(command, flags.server);
}

void AddModelCommand(CLI::App& app, Action& action) {
  CLI::App& model = *app.add_subcommand("model", "Manage a server's models");
  model.require_subcommand(0, 1);
  model.footer(
      "Examples:\n  freshet model create clicks --categorical postcode\n  freshet model list\n"
      "  freshet model export clicks clicks.model");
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
    AddName(command, flags, /*required=*/true);
    AddConfigFlags(command, flags.config);
  }
  add("list", "List the models", " --json", ListModels);
  {
    const auto [command, flags] =
        add("show", "Show a model's size, settings and snapshots", " clicks", ShowModel);
    AddName(command, flags, /*required=*/false);
  }
  {
    const auto [command, flags] = add("update", "Change settings, keeping what was learned",
                                      " clicks --window 5000 --reset max-memory", UpdateModel);
    AddName(command, flags, /*required=*/false);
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
    AddName(command, flags, /*required=*/true);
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
    AddNameAndSnapshot(command, flags);
  }
  {
    const auto [command, flags] =
        add("features", "List the features that move predictions most", " clicks", ListFeatures);
    AddName(command, flags, /*required=*/false);
  }
  {
    const auto [command, flags] =
        add("compare", "Set a shadow's loss against its source's", " clicks-trial", CompareShadow);
    AddName(command, flags, /*required=*/true);
  }
  {
    const auto [command, flags] =
        add("promote", "Put a shadow in its source's place", " clicks-trial", PromoteShadow);
    AddName(command, flags, /*required=*/true);
  }
}

void AddReplayCommand(CLI::App& app, Action& action) {
  const auto [command, flags] =
      AddCommand(app, action, "replay", "Learn from a file with no server, and report the loss",
                 "freshet replay orders.csv --label accepted\n"
                 "  freshet replay clicks.vw.gz --rule sgd --predictions out.txt --json",
                 Replay);
  command
      .add_option("--predictions", flags.predictions,
                  "Write each event's probability, from before it was learned")
      ->type_name("OUT")
      ->check(NotEmpty());
  AddFileFlags(command, flags.file);
  AddOrderFlags(command, flags.file);
  AddConfigFlags(command, flags.config);
}

}  // namespace freshet::cli
