// The flags and help of quote, rank, feedback and explain.

#include "cli/decide.h"
#include "cli/flags.h"

namespace freshet::cli {
namespace {

// Adds a flag that sets one field of a request.
template <typename Request, typename T>
CLI::Option* AddField(CLI::App& command, const char* name, Request& request,
                      void (Request::*set)(T), const char* help) {
  if constexpr (std::is_same_v<T, bool>) {
    return command.add_flag_function(
        name, [&request, set](int64_t given) { (request.*set)(given > 0); }, help);
  } else {
    CLI::Option* flag = command.add_option_function<T>(
        name, [&request, set](const T& value) { (request.*set)(value); }, help);
    return std::is_integral_v<T> ? flag->type_name("N")->transform(Count()) : flag->type_name("X");
  }
}

void AddFeatures(CLI::App& command, FeatureArguments& features) {
  command.add_option("FEATURES", features, "Each NAME=VALUE, or a JSON object")->type_name("");
}

void AddSearch(CLI::App& command, FeatureArguments& context, std::string& query) {
  command.add_option("--context", context, "A feature of the user or page, or a JSON object")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
  command.add_option("--query", query, "What the user typed")->type_name("TEXT");
}

constexpr const char* kTrackHelp = "Hold the decision for `freshet feedback`, and print its id";

void AddQuoteCommand(CLI::App& app, Action& action) {
  using Request = v1::QuoteRequest;
  const auto [command, flags] = AddCommand(
      app, action, "quote", "Choose the most profitable price for a customer",
      "freshet quote --model prices city=Oslo kg=10 --cost 12 --max-price 80 --step 0.5\n"
      "  freshet quote --model prices city=Oslo kg=10 --prices 19,29,39 --curve 3 --no-explore",
      Quote);
  Request& request = flags.request;
  AddFeatures(command, flags.features);
  AddField(command, "--min-price", request, &Request::set_min_price, "The lowest price allowed");
  AddField(command, "--max-price", request, &Request::set_max_price, "The highest");
  AddField(command, "--cost", request, &Request::set_cost, "What a sale costs you (0)");
  AddField(command, "--step", request, &Request::set_price_step, "Quote a multiple of this");
  command
      .add_option_function<std::vector<double>>(
          "--prices",
          [&request](const auto& list) {
            request.mutable_prices()->Assign(list.begin(), list.end());
          },
          "Choose among these")
      ->type_name("X,X")
      ->delimiter(',')
      ->allow_extra_args(false);
  AddField(command, "--curve", request, &Request::set_curve_points, "Show the curve at N prices");
  AddField(command, "--explore,!--no-explore", request, &Request::set_explore,
           "Vary the price, to learn (the default)");
  AddField(command, "--track", request, &Request::set_track, kTrackHelp);
  AddServerFlags(command, flags.server);
}

void AddRankCommand(CLI::App& app, Action& action) {
  using Request = v1::RankRequest;
  const auto [command, flags] = AddCommand(
      app, action, "rank", "Order the candidates in a file by their chance of a click",
      "freshet rank phones.csv --query 'aster pro' --context shopper=student --top-k 10", Rank);
  Request& request = flags.request;
  AddSearch(command, flags.context, *request.mutable_query());
  AddField(command, "--top-k", request, &Request::set_top_k, "How many to print (all)");
  AddField(command, "--track", request, &Request::set_track, kTrackHelp);
  AddField(command, "--explore,!--no-explore", request, &Request::set_explore,
           "Give the less known a chance (the default with --track)");
  flags.file.options.id = "id";
  AddRemoteFileFlags(command, flags.file, flags.server);
  command.get_option("--id")
      ->description("The column that holds each one's id")
      ->capture_default_str();
}

void AddFeedbackCommand(CLI::App& app, Action& action) {
  using Request = v1::FeedbackRequest;
  const auto [command, flags] =
      AddCommand(app, action, "feedback", "Say what came of a tracked decision",
                 "freshet feedback --model prices 1-0-5be1d0c6a4e8f3b7 --accepted --final\n"
                 "  freshet feedback 2-9c4-0e6f7b1d2a9c8e35 --clicked phone-3,phone-8",
                 Feedback);
  Request& request = flags.request;
  command.add_option("ID", *request.mutable_decision_id(), "The decision's id")
      ->type_name("")
      ->required();
  AddField(command, "--accepted,!--declined", request, &Request::set_accepted,
           "The answer to a quote");
  command
      .add_option_function<std::vector<std::string>>(
          "--clicked",
          [&request](const auto& ids) {
            request.mutable_clicked()->Assign(ids.begin(), ids.end());
          },
          "The results that were clicked")
      ->type_name("ID,ID")
      ->delimiter(',')
      ->allow_extra_args(false);
  AddField(command, "--shown", request, &Request::set_shown, "Only this many results were shown");
  AddField(command, "--final", request, &Request::set_final, "Nothing more will happen");
  AddField(command, "--cancel", request, &Request::set_cancel, "It was never shown");
  AddServerFlags(command, flags.server);
}

void AddExplainCommand(CLI::App& app, Action& action) {
  const auto [command, flags] = AddCommand(
      app, action, "explain", "Show what each feature adds to one prediction",
      "freshet explain city=Oslo kg=10 price=25 member=true\n"
      "  freshet explain id=phone-3 'title=Aster Pro' --query aster --context shopper=student",
      Explain);
  AddFeatures(command, flags.features);
  AddSearch(command, flags.context, flags.query);
  AddServerFlags(command, flags.server);
}

}  // namespace

void AddDecisionCommands(CLI::App& app, Action& action) {
  AddQuoteCommand(app, action);
  AddRankCommand(app, action);
  AddFeedbackCommand(app, action);
  AddExplainCommand(app, action);
}

}  // namespace freshet::cli
