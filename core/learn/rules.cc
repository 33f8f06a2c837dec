#include "core/learn/rules.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/learn/config.h"
#include "core/learn/sgd_rule.h"

namespace freshet {
namespace {

absl::Status ResolveAdaptive(v1::ModelConfig& config) {
  if (config.has_learning_rate() || config.has_c1() || config.has_c2() || config.has_l2()) {
    return InvalidArgument(
        "rule \"adaptive\" sets its own step sizes; drop learning_rate, c1, c2 and l2, or choose "
        "rule \"sgd\"");
  }
  return absl::OkStatus();
}

absl::Status ResolveSgd(v1::ModelConfig& config) {
  const bool scheduled = config.has_c1() || config.has_c2();
  if (scheduled && (config.has_learning_rate() || config.has_c1() != config.has_c2())) {
    return InvalidArgument("rule \"sgd\" takes either learning_rate, or both c1 and c2");
  }
  if (scheduled) {
    RETURN_IF_ERROR(CheckRange("c1", config.c1(), 1e-12, 1e12));
    RETURN_IF_ERROR(CheckRange("c2", config.c2(), 1e-12, 1e15));
  } else {
    if (!config.has_learning_rate()) config.set_learning_rate(0.05);
    RETURN_IF_ERROR(CheckRange("learning_rate", config.learning_rate(), 1e-12, 1e6));
  }
  config.set_l2(config.l2());
  const double first_rate = scheduled ? config.c1() / config.c2() : config.learning_rate();
  if (!(config.l2() >= 0 && config.l2() * first_rate < 1)) {
    return InvalidArgument("config.l2 is {}; it must be at least 0 and below 1 / the step size, {}",
                           config.l2(), 1 / first_rate);
  }
  return absl::OkStatus();
}

struct RuleEntry {
  std::string_view name;
  absl::Status (*resolve)(v1::ModelConfig&);
  std::unique_ptr<Rule> (*make)(const v1::ModelConfig&);
};

// The first is the default.
constexpr RuleEntry kRules[] = {
    {"adaptive", ResolveAdaptive, [](const v1::ModelConfig&) { return MakeAdaptiveRule(); }},
    {"sgd", ResolveSgd,
     [](const v1::ModelConfig& config) {
       return MakeSgdRule({config.learning_rate(), config.c1(), config.c2(), config.l2()});
     }},
};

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
  return rule->resolve(config);
}

void DropSupersededSettings(const v1::ModelConfig& changes, const std::vector<std::string>& paths,
                            v1::ModelConfig& config) {
  const auto replaces = [&](const std::string& field, bool set) {
    return set && (paths.empty() || std::ranges::count(paths, field) > 0);
  };
  const bool new_rule = replaces("rule", changes.has_rule() || !paths.empty()) &&
                        FindRule(changes.rule()) != FindRule(config.rule());
  if (new_rule) config.clear_l2();
  if (new_rule || replaces("c1", changes.has_c1())) config.clear_learning_rate();
  if (new_rule || replaces("learning_rate", changes.has_learning_rate())) {
    config.clear_c1();
    config.clear_c2();
  }
}

std::unique_ptr<Rule> MakeRule(const v1::ModelConfig& config) {
  return FindRule(config.rule())->make(config);
}

}  // namespace freshet
