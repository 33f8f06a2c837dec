// freshet quote, rank, feedback and explain. decide_flags.cc fills these in.
#pragma once

#include <string>
#include <vector>

#include "cli/subcommands.h"
#include "freshet/v1/decisions.pb.h"

namespace freshet::cli {

// Each is NAME=VALUE, or a JSON object.
using FeatureArguments = std::vector<std::string>;

struct QuoteFlags {
  ServerFlags server;
  FeatureArguments features;
  v1::QuoteRequest request;
  bool json = false;
};
absl::Status Quote(const QuoteFlags& flags);

struct RankFlags {
  ServerFlags server;
  FileFlags file;
  FeatureArguments context;
  v1::RankRequest request;
  bool json = false;
};
absl::Status Rank(const RankFlags& flags);

struct FeedbackFlags {
  ServerFlags server;
  v1::FeedbackRequest request;
  bool json = false;
};
absl::Status Feedback(const FeedbackFlags& flags);

struct ExplainFlags {
  ServerFlags server;
  FeatureArguments features, context;
  std::string query;
  bool json = false;
};
absl::Status Explain(const ExplainFlags& flags);

}  // namespace freshet::cli
