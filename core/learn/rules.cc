#include "core/learn/rules.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/learn/config.h"
#include "core/learn/steps/steps.h"

namespace freshet {
namespace {

struct RuleEntry {
  std::string_view name;
  std::unique_ptr<Rule> (*make)(const StepOptions&);
  double rate = 0;  // The default learning_rate, or 0 for a rule that has no settings.
  bool takes_schedule = false;
  double l2 = 0;            // The default. A rule that has one cannot do without.
  bool l2_shrinks = false;  // Each step multiplies the weights by 1 - step size * l2.
  uint32_t batch_size = 0;  // The default, or 0 for a rule that takes none.
  bool takes_l1 = false;
};

// The first is the default.
constexpr RuleEntry kRules[] = {
    {.name = "adaptive", .make = [](const StepOptions&) { return MakeAdaptiveRule(); }},
    {.name = "sgd", .make = MakeSgdRule, .rate = 0.05, .takes_schedule = true, .l2_shrinks = true},
    {.name = "minibatch",
     .make = MakeMinibatchRule,
     .rate = 0.25,
     .takes_schedule = true,
     .l2_shrinks = true,
     .batch_size = 10},
    {.name = "asgd", .make = MakeAveragedRule, .rate = 0.05, .l2_shrinks = true},
    {.name = "2sgd", .make = MakeSecondOrderRule, .rate = 1},
    {.name = "sgd-qn", .make = MakeQuasiNewtonRule, .rate = 0.05, .l2 = 1e-5},
    {.name = "ftrl", .make = MakeFtrlRule, .rate = 0.2, .takes_l1 = true},
};

absl::Status RefuseOthersSettings(const RuleEntry& rule, const v1::ModelConfig& config) {
  const bool scheduled = config.has_c1() || config.has_c2();
  if (rule.rate == 0 && (config.has_learning_rate() || scheduled || config.has_l2())) {
    return InvalidArgument(
        "rule \"{}\" sets its own step sizes; drop learning_rate, c1, c2 and l2, or choose "
        "rule \"sgd\"",
        rule.name);
  }
  const auto refuse = [&](std::string_view setting, std::string_view owner) {
    return InvalidArgument("rule \"{}\" does not take {}; drop that, or choose rule \"{}\"",
                           rule.name, setting, owner);
  };
  if (scheduled && !rule.takes_schedule) return refuse("c1 and c2", "sgd");
  if (config.has_batch_size() && rule.batch_size == 0) return refuse("batch_size", "minibatch");
  if (config.has_l1() && !rule.takes_l1) return refuse("l1", "ftrl");
  return absl::OkStatus();
}

absl::Status ResolveSettings(const RuleEntry& rule, v1::ModelConfig& config) {
  RETURN_IF_ERROR(RefuseOthersSettings(rule, config));
  if (rule.rate == 0) return absl::OkStatus();

  const bool scheduled = config.has_c1() || config.has_c2();
  if (scheduled && (config.has_learning_rate() || config.has_c1() != config.has_c2())) {
    return InvalidArgument("rule \"{}\" takes either learning_rate, or both c1 and c2", rule.name);
  }
  if (scheduled) {
    RETURN_IF_ERROR(CheckRange("c1", config.c1(), 1e-12, 1e12));
    RETURN_IF_ERROR(CheckRange("c2", config.c2(), 1e-12, 1e15));
  } else {
    if (!config.has_learning_rate()) config.set_learning_rate(rule.rate);
    RETURN_IF_ERROR(CheckRange("learning_rate", config.learning_rate(), 1e-12, 1e6));
  }

  if (!config.has_l2()) config.set_l2(rule.l2);
  const double first_rate = scheduled ? config.c1() / config.c2() : config.learning_rate();
  if (!rule.l2_shrinks) {
    RETURN_IF_ERROR(CheckRange("l2", config.l2(), rule.l2 > 0 ? 1e-12 : 0, 1e6));
  } else if (!(config.l2() >= 0 && config.l2() * first_rate < 1)) {
    return InvalidArgument("config.l2 is {}; it must be at least 0 and below 1 / the step size, {}",
                           config.l2(), 1 / first_rate);
  }
  if (rule.batch_size > 0) {
    if (!config.has_batch_size()) config.set_batch_size(rule.batch_size);
    RETURN_IF_ERROR(CheckRange("batch_size", config.batch_size(), 1, 1e6));
  }
  if (rule.takes_l1) {
    config.set_l1(config.l1());
    RETURN_IF_ERROR(CheckRange("l1", config.l1(), 0, 1e6));
  }
  return absl::OkStatus();
}

const RuleEntry* FindRule(std::string_view name) {
  if (name.empty()) return kRules;
  const RuleEntry* entry = std::ranges::find(kRules, name, &RuleEntry::name);
  return entry == std::end(kRules) ? nullptr : entry;
}

}  // namespace

absl::Status ResolveRule(v1::ModelConfig& config) {
  const RuleEntry* rule = FindRule(config.rule());
  if (rule == nullptr) {
    std::vector<std::string_view> names;
    for (const RuleEntry& entry : kRules) names.push_back(entry.name);
    return InvalidArgument("config.rule is {}; choose one of {}", Quoted(config.rule()),
                           fmt::join(names, ", "));
  }
  config.set_rule(std::string(rule->name));
  return ResolveSettings(*rule, config);
}

void DropSupersededSettings(const v1::ModelConfig& changes, const std::vector<std::string>& paths,
                            v1::ModelConfig& config) {
  const auto replaces = [&](const std::string& field, bool set) {
    return set && (paths.empty() || std::ranges::count(paths, field) > 0);
  };
  const bool new_rule = replaces("rule", changes.has_rule() || !paths.empty()) &&
                        FindRule(changes.rule()) != FindRule(config.rule());
  if (new_rule) {
    config.clear_l2();
    config.clear_l1();
    config.clear_batch_size();
  }
  if (new_rule || replaces("c1", changes.has_c1())) config.clear_learning_rate();
  if (new_rule || replaces("learning_rate", changes.has_learning_rate())) {
    config.clear_c1();
    config.clear_c2();
  }
}

std::unique_ptr<Rule> MakeRule(const v1::ModelConfig& config) {
  return FindRule(config.rule())
      ->make({.rate = config.learning_rate(),
              .c1 = config.c1(),
              .c2 = config.c2(),
              .l2 = config.l2(),
              .l1 = config.l1(),
              .batch_size = config.batch_size()});
}

}  // namespace freshet
