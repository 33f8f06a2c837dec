#include "cli/decide.h"

#include <absl/strings/numbers.h>

#include <cmath>

#include "cli/output.h"
#include "cli/remote.h"
#include "core/base/status.h"
#include "core/features/feature_spec.h"
#include "core/features/limits.h"
#include "server/json.h"

namespace freshet::cli {
namespace {

using google::protobuf::Struct;

// A value that looks like a number is one, unless the model takes that name as text.
absl::Status ParseFeatures(const FeatureArguments& arguments, const v1::Model& model,
                           Struct& features) {
  const std::vector<std::string> texts = NamesReadAsText(model.config());
  for (const std::string& argument : arguments) {
    Struct parsed;
    if (argument.starts_with('{')) {
      RETURN_IF_ERROR(ReadJson(argument, parsed));
    } else if (const size_t equals = argument.find('='); equals != std::string::npos) {
      const std::string name = argument.substr(0, equals);
      const std::string text = argument.substr(equals + 1);
      google::protobuf::Value& value = (*parsed.mutable_fields())[name];
      if (double number = 0; std::ranges::count(texts, name) == 0 && name != "id" &&
                             absl::SimpleAtod(text, &number) && std::isfinite(number)) {
        value.set_number_value(number);
      } else if (!text.empty()) {
        value.set_string_value(text);
      }
    } else {
      return InvalidArgument("{} is not a feature; write NAME=VALUE, or a JSON object",
                             Quoted(argument));
    }
    for (const auto& [name, value] : parsed.fields()) {
      if (!features.mutable_fields()->insert({name, value}).second) {
        return InvalidArgument(
            R"(feature {} is given twice; for a set, write '{{"tags": ["a", "b"]}}')",
            Quoted(name));
      }
    }
  }
  return absl::OkStatus();
}

std::string Percent(double probability) { return fmt::format("{:#.3g}%", 100 * probability); }

std::string Interval(double low, double high) { return Percent(low) + " to " + Percent(high); }

// Takes each event's id for the request, and the rest for its columns.
class CandidateSink final : public ColumnSink {
 public:
  CandidateSink(ColumnBuilder& builder, v1::RankRequest& request)
      : ColumnSink(builder), request_(request) {}

  absl::Status EndEvent(const Outcome& outcome) override {
    if (outcome.id.empty())
      return InvalidArgument(R"(it has no id; add a column "id", or name one with --id)");
    if (request_.ids_size() == kMaxCandidates) {
      return InvalidArgument("it is past the limit of {} candidates; send fewer", kMaxCandidates);
    }
    request_.add_ids(std::string(outcome.id));
    return ColumnSink::EndEvent({});
  }

 private:
  v1::RankRequest& request_;
};

const char* Sentence(v1::FeedbackResponse::Status status) {
  switch (status) {
    case v1::FeedbackResponse::RECORDED:
      return "Recorded. It will be learned when its window closes, or with --final.";
    case v1::FeedbackResponse::LEARNED:
      return "Learned.";
    case v1::FeedbackResponse::QUEUED:
      return "Final. It waits its turn, at most until its window closes.";
    case v1::FeedbackResponse::DISCARDED:
      return "Not learned: no yes has come for so long that silences are not believed.";
    case v1::FeedbackResponse::CANCELLED:
      return "Cancelled.";
    case v1::FeedbackResponse::REPEATED:
      return "Nothing changed: this was known, or the decision was already final or cancelled.";
    case v1::FeedbackResponse::LATE:
      return "Nothing changed: the decision's window has closed. --feedback-window lengthens it.";
    default:
      return "Nothing changed: the server answered this decision but had no room to hold it.";
  }
}

}  // namespace

absl::Status Quote(const QuoteFlags& flags) {
  ASSIGN_OR_RETURN(const Client client, Connect(flags.server));
  ASSIGN_OR_RETURN(const v1::Model model, client.GetModel());
  v1::QuoteRequest request = flags.request;
  RETURN_IF_ERROR(ParseFeatures(flags.features, model, *request.mutable_features()));
  ASSIGN_OR_RETURN(const v1::QuoteResponse quote, client.Send(std::move(request)));
  if (flags.json) return Print(ToJson(quote) + "\n");

  std::vector<Row> rows = {{"price", fmt::to_string(quote.price())},
                           {"acceptance", Percent(quote.probability())},
                           {"expected profit", fmt::format("{:.6g}", quote.expected_profit())}};
  if (flags.request.track()) rows.push_back({"decision", quote.decision_id()});
  std::vector<Row> curve = {{"PRICE", "ACCEPTANCE", "95% INTERVAL", "PROFIT"}};
  for (const v1::CurvePoint& point : quote.curve()) {
    curve.push_back({fmt::format("{:.6g}", point.price()), Percent(point.probability()),
                     Interval(point.probability_low(), point.probability_high()),
                     fmt::format("{:.6g}", point.expected_profit())});
  }
  return Print(Table(rows) + (quote.curve().empty() ? "" : "\n" + Table(curve)));
}

absl::Status Rank(const RankFlags& flags) {
  ASSIGN_OR_RETURN(const Client client, Connect(flags.server));
  ASSIGN_OR_RETURN(const v1::Model model, client.GetModel());
  v1::RankRequest request = flags.request;
  RETURN_IF_ERROR(ParseFeatures(flags.context, model, *request.mutable_context()));

  FileFlags file = flags.file;
  file.options.need_labels = false;
  file.options.keep_all_columns = true;
  ASSIGN_OR_RETURN(const auto reader,
                   EventReader::Open(file.path, ForModel(file.options, client, model)));
  ColumnBuilder columns;
  CandidateSink sink(columns, request);
  for (size_t read = 1; read > 0;) {
    ASSIGN_OR_RETURN(read, reader->Read(kEventsPerCall, sink));
  }
  *request.mutable_columns() = columns.Take();

  ASSIGN_OR_RETURN(const v1::RankResponse ranking, client.Send(std::move(request)));
  if (flags.json) return Print(ToJson(ranking) + "\n");
  std::vector<Row> rows = {{"ID", "CLICK"}};
  for (const v1::RankResult& result : ranking.results()) {
    rows.push_back({Plain(result.id()), Percent(result.probability())});
  }
  return Print(Table(rows) +
               (flags.request.track() ? "\ndecision  " + ranking.decision_id() + "\n" : ""));
}

absl::Status Feedback(const FeedbackFlags& flags) {
  ASSIGN_OR_RETURN(const Client client, Connect(flags.server));
  ASSIGN_OR_RETURN(const v1::FeedbackResponse response, client.Send(flags.request));
  return Print((flags.json ? ToJson(response) : Sentence(response.status())) + "\n");
}

absl::Status Explain(const ExplainFlags& flags) {
  ASSIGN_OR_RETURN(const Client client, Connect(flags.server));
  ASSIGN_OR_RETURN(const v1::Model model, client.GetModel());
  v1::ExplainRequest request;
  request.set_query(flags.query);
  RETURN_IF_ERROR(ParseFeatures(flags.features, model, *request.mutable_features()));
  if (!flags.context.empty()) {
    RETURN_IF_ERROR(ParseFeatures(flags.context, model, *request.mutable_context()));
  }
  ASSIGN_OR_RETURN(const v1::ExplainResponse answer, client.Send(std::move(request)));
  if (flags.json) return Print(ToJson(answer) + "\n");

  std::string heading = "Probability of yes: " + Percent(answer.probability());
  if (answer.has_probability_low()) {
    heading += fmt::format(" (95% interval {})",
                           Interval(answer.probability_low(), answer.probability_high()));
  }
  const auto signed_number = [](double value) { return fmt::format("{:+.3f}", value); };
  std::vector<Row> rows = {{"LOG-ODDS", "FEATURE", "VALUE", ""}};
  for (const v1::Share& share : answer.shares()) {
    rows.push_back({signed_number(share.log_odds()), Plain(share.feature()), Plain(share.value()),
                    share.unknown() ? "never seen" : ""});
  }
  rows.push_back({signed_number(answer.base_log_odds()), "(the base)", "", ""});
  return Print(heading + "\n\n" + Table(rows));
}

}  // namespace freshet::cli
