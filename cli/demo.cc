// freshet demo: a throwaway server, and simulated customers whose tastes change halfway.
#include <CLI/CLI.hpp>
#include <absl/cleanup/cleanup.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>

#include "cli/demo_report.h"
#include "cli/flags.h"
#include "cli/output.h"
#include "core/base/status.h"
#include "sim/trials.h"

namespace freshet::cli {
namespace {

// The lines of the report on each side of the change.
constexpr uint64_t kSpansPerHalf = 10;

// A drift may come and go within a span, which then reports it. It lasts for at least 1,000 events.
constexpr uint64_t kCustomersPerLook = 50;

struct DemoFlags {
  std::string name;
  uint64_t seed = 1;
  uint64_t customers = 24'000;
  uint64_t per_second = 200;
  bool stay = false;
  bool json = false;
};

struct Scenario {
  DemoStory story;
  v1::ModelConfig config;
  std::function<absl::StatusOr<sim::Takings>(const Client&)> serve_one;
  std::function<void()> change;
};

Scenario ShippingScenario(uint64_t seed) {
  const auto site = std::make_shared<sim::Shipping>(seed);
  v1::ModelConfig config = sim::PricingConfig();
  config.set_segment_feature("tier");
  return {{.setting = "A shipping site quotes a price for each parcel, and learns who accepts.",
           .measure = "profit",
           .fixed_policy = "always asks twice the cost",
           .change = "A rival closes: customers will now pay 60% more."},
          config,
          [site](const Client& client) { return sim::Sell(client, *site, 1); },
          [site] { site->Shift(1.6); }};
}

Scenario SearchScenario(uint64_t seed) {
  const auto shop = std::make_shared<sim::PhoneShop>(seed);
  v1::ModelConfig config;
  config.set_segment_feature("shopper");
  // Rank crosses these anyway. Declared, they are crossed in the dashboard's form too.
  for (const char* name : {"shopper", "device"}) config.add_context(name);
  return {{.setting = "A shop shows 10 of its 100 phones for each search, and learns from clicks.",
           .measure = "clicks",
           .fixed_policy = "always shows the best rated",
           .change = "Fashion turns: shoppers now like other phones."},
          config,
          [shop](const Client& client) { return sim::Search(client, *shop, 1); },
          [shop] { shop->Shift(); }};
}

// Holds back the signals that would end the program before it has cleaned up. Make it before any
// other thread starts.
class Interruption {
 public:
  Interruption() {
    std::signal(SIGPIPE, SIG_IGN);
    sigemptyset(&signals_);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&signals_, signal);
    pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
  }

  // Waits for at most `time`, and says whether a signal has ever come.
  bool Within(absl::Duration time) {
    const timespec wait = absl::ToTimespec(std::max(time, absl::ZeroDuration()));
    came_ = came_ || sigtimedwait(&signals_, nullptr, &wait) > 0;
    return came_;
  }

 private:
  sigset_t signals_{};
  bool came_ = false;
};

absl::StatusOr<std::string> MakeTemporaryFolder() {
  std::error_code error;
  std::string path = std::filesystem::temp_directory_path(error) / "freshet-demo-XXXXXX";
  if (!error && mkdtemp(path.data()) == nullptr) error.assign(errno, std::generic_category());
  if (error) {
    return Error(absl::StatusCode::kFailedPrecondition,
                 "cannot make a temporary folder: {}; set TMPDIR to a folder you can write to",
                 error.message());
  }
  return path;
}

// Serves customers until all have come or a signal does.
absl::Status Trade(const DemoFlags& flags, const Scenario& scenario, const Client& client,
                   Interruption& interruption, DemoReport& report) {
  const absl::Duration gap =
      flags.per_second == 0 ? absl::ZeroDuration() : absl::Seconds(1) / flags.per_second;
  absl::Time due = absl::Now();
  uint64_t served = 0;
  for (uint64_t span = 1; span <= 2 * kSpansPerHalf; ++span) {
    const uint64_t end = flags.customers * span / (2 * kSpansPerHalf);
    auto state = v1::Convergence::STATE_UNSPECIFIED;
    for (; served < end; ++served) {
      if (interruption.Within(due - absl::Now())) return absl::OkStatus();
      // After a pause, such as Ctrl-Z, at most a second's customers come in a rush.
      due = std::max(due + gap, absl::Now() - absl::Seconds(1));
      ASSIGN_OR_RETURN(const sim::Takings takings, scenario.serve_one(client));
      report.Add(takings);
      if (state != v1::Convergence::DRIFT && (end - served - 1) % kCustomersPerLook == 0) {
        ASSIGN_OR_RETURN(const v1::Convergence convergence, client.GetConvergence());
        state = convergence.state();
      }
    }
    RETURN_IF_ERROR(report.EndSpan(v1::Convergence::State_Name(state)));
    if (span == kSpansPerHalf) {
      scenario.change();
      RETURN_IF_ERROR(report.Change());
    }
  }
  return absl::OkStatus();
}

absl::Status Perform(const DemoFlags& flags, const Server& server, Interruption& interruption) {
  const Scenario scenario =
      flags.name == "shipping" ? ShippingScenario(flags.seed) : SearchScenario(flags.seed);
  ASSIGN_OR_RETURN(const Client client,
                   Client::Create({.address = server.address(), .model = flags.name}));
  RETURN_IF_ERROR(client.CreateModel(scenario.config).status());

  DemoReport report(scenario.story, flags.customers, flags.json);
  RETURN_IF_ERROR(
      report.Begin(server.http_url() + "/#" + flags.name, server.address(), flags.name));
  RETURN_IF_ERROR(Trade(flags, scenario, client, interruption, report));
  const bool stays = flags.stay && !interruption.Within(absl::ZeroDuration());
  RETURN_IF_ERROR(report.End(stays));
  while (stays && !interruption.Within(absl::Hours(1))) {
  }
  return absl::OkStatus();
}

absl::Status Demo(const DemoFlags& flags) {
  Interruption interruption;
  StartLogging({.level = "warning"});
  ServerOptions options;
  options.listen = options.http = "127.0.0.1:0";
  options.models.durability = Durability::kPeriodic;
  ASSIGN_OR_RETURN(options.models.data_dir, MakeTemporaryFolder());
  const absl::Cleanup remove_folder = [&options] {
    std::error_code ignored;
    std::filesystem::remove_all(options.models.data_dir, ignored);
  };
  ASSIGN_OR_RETURN(const std::unique_ptr<Server> server, Server::Start(options));
  absl::Status status = Perform(flags, *server, interruption);
  status.Update(server->Stop());
  return status;
}

}  // namespace

void AddDemoCommand(CLI::App& app, Action& action) {
  auto [command, flags] =
      AddCommand(app, action, "demo", "Watch a throwaway server learn from simulated customers",
                 "freshet demo shipping --stay\n  freshet demo search --pace 0 --json", Demo);
  command.add_option("NAME", flags.name, "shipping learns prices; search learns a ranking")
      ->required()
      ->check(CLI::IsMember({"shipping", "search"}));
  const auto add = [&command = command](const char* name, uint64_t& value, const char* help) {
    return command.add_option(name, value, help)
        ->type_name("N")
        ->transform(Count())
        ->capture_default_str();
  };
  add("--customers", flags.customers, "How many come; their tastes change halfway")
      ->check(CLI::Range(2 * kSpansPerHalf, uint64_t{1'000'000'000}).description(""));
  add("--pace", flags.per_second, "Customers a second; 0 is as fast as possible");
  add("--seed", flags.seed, "Chooses the shop and its customers");
  command.add_flag("--stay", flags.stay, "Keep the dashboard up afterwards, until Ctrl-C");
}

}  // namespace freshet::cli
