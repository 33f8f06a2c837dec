// The table's section on quotes, rankings and feedback.
#include "bench/call_table.h"
#include "core/base/status.h"
#include "server/json.h"
#include "sim/trials.h"

namespace freshet::bench {
namespace {

using sim::PhoneShop;
using sim::Shipping;

v1::RankRequest AsRows(const PhoneShop& shop, v1::RankRequest request) {
  google::protobuf::RepeatedPtrField<v1::Event> rows;
  for (int i = 0; i < PhoneShop::kPhones; ++i) shop.AddRows({&i, 1}, rows);
  for (int i = 0; i < PhoneShop::kPhones; ++i) {
    v1::Candidate& candidate = *request.add_candidates();
    candidate.set_id(request.ids(i));
    candidate.mutable_features()->Swap(rows[i].mutable_features());
    candidate.mutable_features()->mutable_fields()->erase("id");
  }
  request.clear_ids();
  request.clear_columns();
  return request;
}

// The same phones over again, under new ids.
v1::RankRequest Repeated(v1::RankRequest request, int times) {
  const v1::RankRequest once = request;
  for (int time = 1; time < times; ++time) {
    for (const std::string& id : once.ids()) request.add_ids(fmt::format("{}/{}", id, time));
    for (int i = 0; i < once.columns().features_size(); ++i) {
      const v1::Column& from = once.columns().features(i);
      v1::Column& column = *request.mutable_columns()->mutable_features(i);
      column.mutable_numbers()->MergeFrom(from.numbers());
      if (!from.has_packed()) continue;
      column.mutable_packed()->mutable_data()->append(from.packed().data());
      column.mutable_packed()->mutable_lengths()->MergeFrom(from.packed().lengths());
    }
  }
  return request;
}

// Calls that send `count` results of `next` to the client's model.
template <typename Next>
Operation Sending(const Client& client, const std::string& method, const std::string& input,
                  size_t count, const Next& next) {
  const auto requests = std::make_shared<std::vector<decltype(next())>>();
  Calls calls = {method, {}};
  while (requests->size() < count) {
    requests->push_back(next());
    requests->back().set_model(client.model());
    calls.requests.push_back(requests->back().SerializeAsString());
  }
  return {method, input, calls,
          [=](size_t number) { return client.Send((*requests)[number % count]).status(); }};
}

absl::Status AddQuotes(const Settings& settings, const Client& client, CallTable& table) {
  RETURN_IF_ERROR(client.CreateModel(sim::PricingConfig()).status());
  Shipping site(1);
  RETURN_IF_ERROR(Sell(client, site, settings.Scaled(5000)).status());
  for (const bool track : {false, true}) {
    v1::QuoteRequest last;
    Operation quote =
        Sending(client, "Quote", track ? "tracked" : "untracked", settings.Scaled(200), [&] {
          last = Shipping::Request(site.Next());
          last.set_track(track);
          return last;
        });
    if (!track) {
      quote.command = FixedCommand({"quote", ToJson(last.features()), "--model", client.model(),
                                    "--cost", fmt::to_string(last.cost()), "--max-price",
                                    fmt::to_string(last.max_price())});
    }
    RETURN_IF_ERROR(table.Add(std::move(quote)));
  }
  return absl::OkStatus();
}

// Each call makes a decision of its own final, and so teaches the model.
absl::Status AddFeedback(const Client& client, CallTable& table) {
  RETURN_IF_ERROR(client.CreateModel().status());
  const auto ids = std::make_shared<std::vector<std::string>>();
  Operation feedback = {"Feedback", "final, 10 features", {"Feedback", {}}};
  feedback.learns = true;
  feedback.client = [=](size_t number) { return client.Accepted((*ids)[number], true).status(); };
  feedback.command = [=](size_t number) -> std::vector<std::string> {
    return {"feedback", (*ids)[number], "--accepted", "--final", "--model", client.model()};
  };
  feedback.renew = [=](size_t count) -> absl::StatusOr<Calls> {
    ids->clear();
    Calls calls = {"Feedback", {}};
    ClickStream stream(kTenFeatures);
    v1::FeedbackRequest request;
    request.set_model(client.model());
    request.set_accepted(true);
    request.set_final(true);
    while (ids->size() < count) {
      ASSIGN_OR_RETURN(const auto decision,
                       client.PredictAndTrack(ToFeatures(stream, stream.Next())));
      request.set_decision_id(ids->emplace_back(decision.decision_id()));
      calls.requests.push_back(request.SerializeAsString());
    }
    return calls;
  };
  return table.Add(std::move(feedback));
}

// The candidates, as JSON Lines.
std::string CandidateLines(v1::RankRequest rows) {
  std::string lines;
  for (v1::Candidate& candidate : *rows.mutable_candidates()) {
    (*candidate.mutable_features()->mutable_fields())["id"].set_string_value(candidate.id());
    lines += ToJson(candidate.features()) + "\n";
  }
  return lines;
}

absl::Status AddRanks(const Settings& settings, const Client& client, const TempDir& folder,
                      CallTable& table) {
  PhoneShop shop(1);
  RETURN_IF_ERROR(Search(client, shop, settings.Scaled(3000)).status());
  const auto add = [&](const std::string& form, int times,
                       const std::function<v1::RankRequest(v1::RankRequest)>& alter,
                       const Command& command = {}) {
    const size_t candidates = times * PhoneShop::kPhones;
    Operation rank = Sending(client, "Rank", fmt::format("{} as {}", Cell(candidates), form),
                             settings.Scaled(100.0 / times),
                             [&] { return alter(Repeated(shop.Request(shop.Next()), times)); });
    rank.events = candidates;
    rank.alone = true;
    rank.command = command;
    return table.Add(std::move(rank));
  };
  const auto same = [](v1::RankRequest request) { return request; };
  const auto as_rows = [&](v1::RankRequest request) { return AsRows(shop, std::move(request)); };
  const v1::RankRequest sample = as_rows(shop.Request(shop.Next()));
  const std::string file = folder.Write("candidates", CandidateLines(sample));

  RETURN_IF_ERROR(add("columns", 1, same));
  RETURN_IF_ERROR(add("columns, no context or query", 1, [](v1::RankRequest request) {
    request.clear_context();
    request.clear_query();
    return request;
  }));
  RETURN_IF_ERROR(add("columns, tracked", 1, [](v1::RankRequest request) {
    request.set_track(true);
    return request;
  }));
  RETURN_IF_ERROR(add("rows", 1, as_rows,
                      FixedCommand({"rank", file, "--query", sample.query(), "--context",
                                    ToJson(sample.context())})));
  return add("columns", settings.brief() ? 5 : 100, same);
}

}  // namespace

absl::Status DecisionsCase(const Settings& settings) {
  ASSIGN_OR_RETURN(const Target target, Target::Start());
  const TempDir folder;
  CallTable table(settings, target, 0.125);
  RETURN_IF_ERROR(AddQuotes(settings, target.client().WithModel("prices"), table));
  RETURN_IF_ERROR(AddFeedback(target.client().WithModel("answers"), table));
  RETURN_IF_ERROR(AddRanks(settings, target.client(), folder, table));
  return table.Print(
      "decisions: on the shipping site and in the phone shop. A candidate is an event.");
}

}  // namespace freshet::bench
