#include "cli/settings.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/ranges.h>
#include <toml++/toml.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>

#include "cli/flags.h"
#include "core/base/status.h"
#include "core/store/model_name.h"

namespace freshet::cli {
namespace {

constexpr std::string_view kVariablePrefix = "FRESHET_";
constexpr const char* kConfigVariable = "FRESHET_CONFIG";
constexpr size_t kMaxSettingsBytes = 16 << 20;

// The flags that a setting can stand for, by their names without dashes in front.
using FlagsByKey = std::map<std::string, CLI::Option*>;

FlagsByKey FlagsOf(CLI::App& command) {
  FlagsByKey flags;
  for (CLI::Option* flag : command.get_options()) {
    if (flag->get_configurable()) flags[flag->get_single_name()] = flag;
  }
  return flags;
}

std::string VariableFor(const std::string& key) {
  return fmt::format("{}{}", kVariablePrefix,
                     absl::AsciiStrToUpper(absl::StrReplaceAll(key, {{"-", "_"}})));
}

std::string Dashed(std::string_view key) {
  return absl::StrReplaceAll(std::string(key), {{"_", "-"}});
}

// Checks and stores `values` as if they had followed the flag.
absl::Status Give(CLI::Option& flag, const std::vector<std::string>& values) {
  try {
    flag.add_result(values)->run_callback();
  } catch (const CLI::Error& error) {
    if (flag.get_expected_min() == 0) return InvalidArgument("must be true or false");
    std::string_view reason = error.what();
    if (const std::string name = flag.get_name() + ": "; reason.starts_with(name)) {
      reason.remove_prefix(name.size());
    }
    return InvalidArgument("{}", reason);
  }
  return absl::OkStatus();
}

// For a service whose name starts with "freshet", Kubernetes sets
// FRESHET_PORT=tcp://10.0.0.1:50051, FRESHET_PORT_50051_TCP_ADDR, FRESHET_SERVICE_HOST and more in
// every pod.
bool IsServiceLink(std::string_view name, std::string_view value) {
  const auto has = [name](std::string_view part) { return name.find(part) != name.npos; };
  return has("_SERVICE_HOST") || has("_SERVICE_PORT") || has("_PORT_") ||
         (name.ends_with("_PORT") && value.find("://") != value.npos);
}

absl::Status ReadEnvironment(const FlagsByKey& known, ServeFlags& flags) {
  std::map<std::string, CLI::Option*> by_variable;
  for (const auto& [key, flag] : known) by_variable[VariableFor(key)] = flag;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::string name(text.substr(0, text.find('=')));
    if (!name.starts_with(kVariablePrefix) || name == text || name == kConfigVariable) continue;
    const std::string value(text.substr(name.size() + 1));
    const auto found = by_variable.find(name);
    if (found == by_variable.end()) {
      if (!IsServiceLink(name, value)) flags.stray_variables.push_back(name);
    } else if (found->second->empty()) {
      if (value.empty()) return InvalidArgument("{} is empty; give it a value, or unset it", name);
      RETURN_IF_ERROR(Annotate(Give(*found->second, {value}), name));
      flags.origins.push_back(fmt::format("{} is from {}", found->second->get_name(), name));
    }
  }
  return absl::OkStatus();
}

// A TOML file's settings. Every error names the file and the line.
class SettingsFile {
 public:
  explicit SettingsFile(std::string path) : path_(std::move(path)) {}

  absl::Status Read(const FlagsByKey& known, ServeFlags& flags) const {
    ASSIGN_OR_RETURN(const toml::table root, Parse());
    std::set<CLI::Option*> seen;
    for (const auto& [key, value] : root) {
      if (key == "models") {
        RETURN_IF_ERROR(ReadModels(key, value, known, flags.options.declared_models));
        continue;
      }
      const auto found = known.find(Dashed(key));
      if (found == known.end()) return Unknown(key, known, "; models go under [models.NAME]");
      CLI::Option& flag = *found->second;
      if (!seen.insert(&flag).second) return Twice(key);
      if (!flag.empty()) continue;
      RETURN_IF_ERROR(Set(flag, key, value));
      flags.origins.push_back(fmt::format("{} is from {}", flag.get_name(), Line(key)));
    }
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<toml::table> Parse() const {
    std::ifstream file(path_, std::ios::binary);
    std::string text;
    for (std::array<char, 4096> part; file && text.size() <= kMaxSettingsBytes;) {
      text.append(part.data(), file.read(part.data(), part.size()).gcount());
    }
    if (text.size() > kMaxSettingsBytes) {
      return InvalidArgument("{} is over 16 MiB; check that it is the settings file", path_);
    }
    if (!file.eof()) return absl::ErrnoToStatus(errno, "cannot read the settings file " + path_);
    try {
      return toml::parse(text);
    } catch (const toml::parse_error& error) {
      return InvalidArgument(R"({}, line {}: {}; write TOML, such as listen = "127.0.0.1:50051")",
                             path_, error.source().begin.line, error.description());
    }
  }

  std::string Line(const toml::key& key) const {
    return fmt::format("{}, line {}", path_, key.source().begin.line);
  }

  absl::Status Unknown(const toml::key& key, const FlagsByKey& known, std::string_view more) const {
    std::vector<std::string_view> keys;
    for (const auto& entry : known) keys.push_back(entry.first);
    return InvalidArgument("{}: {} is not a setting; remove it, or use one of: {}{}", Line(key),
                           Quoted(key), fmt::join(keys, ", "), more);
  }

  absl::Status Twice(const toml::key& key) const {
    return InvalidArgument("{}: {} is also set under another spelling; keep one", Line(key),
                           Quoted(key));
  }

  absl::StatusOr<std::string> TextOf(const toml::node& value, const CLI::Option& flag) const {
    if (const auto* truth = value.as_boolean()) return fmt::to_string(truth->get());
    if (const auto* whole = value.as_integer()) return fmt::to_string(whole->get());
    if (const auto* real = value.as_floating_point()) return fmt::to_string(real->get());
    if (!value.is_string()) return InvalidArgument("must be a string, a number, true or false");
    const std::string& text = value.as_string()->get();
    if (text.find('\0') != text.npos) return InvalidArgument("cannot hold a zero byte");
    const std::string type = flag.get_type_name();
    if (text.empty() || (type != "FILE" && type != "DIR")) return text;
    return (std::filesystem::path(path_).parent_path() / text).string();
  }

  absl::Status SetValues(CLI::Option& flag, const toml::node& value) const {
    const toml::array* list = value.as_array();
    if (list == nullptr) {
      ASSIGN_OR_RETURN(const std::string text, TextOf(value, flag));
      return Give(flag, {text});
    }
    if (flag.get_delimiter() == '\0' && flag.get_items_expected_max() <= 1) {
      return InvalidArgument("takes one value, not a list");
    }
    std::vector<std::string> texts;
    for (const toml::node& item : *list) {
      ASSIGN_OR_RETURN(texts.emplace_back(), TextOf(item, flag));
    }
    // A name in a list may have a comma.
    return texts.empty() ? absl::OkStatus() : Give(*flag.delimiter('\0'), texts);
  }

  absl::Status Set(CLI::Option& flag, const toml::key& key, const toml::node& value) const {
    return Annotate(SetValues(flag, value), fmt::format("{}: {}", Line(key), key.str()));
  }

  absl::Status ReadModels(const toml::key& key, const toml::node& value, const FlagsByKey& servers,
                          std::vector<DeclaredModel>& models) const {
    const auto misshapen = [this](const toml::key& at) {
      return InvalidArgument("{}: write [models.NAME] on a line, and the model's settings below it",
                             Line(at));
    };
    if (!value.is_table()) return misshapen(key);
    for (const auto& [name, settings] : *value.as_table()) {
      if (!settings.is_table()) return misshapen(name);
      RETURN_IF_ERROR(Annotate(CheckModelName(name), Line(name)));
      DeclaredModel& model = models.emplace_back();
      model.name = name.str();
      model.origin = Line(name);
      RETURN_IF_ERROR(ReadModel(*settings.as_table(), servers, model));
    }
    return absl::OkStatus();
  }

  absl::Status ReadModel(const toml::table& settings, const FlagsByKey& servers,
                         DeclaredModel& model) const {
    CLI::App command;
    const std::map<std::string, std::string> fields = AddConfigFlags(command, model.config);
    FlagsByKey known = FlagsOf(command);
    known.erase("shadow-of");
    for (const auto& [key, value] : settings) {
      std::string name = Dashed(key);
      for (const auto& [flag, field] : fields) {
        if (name == Dashed(field)) name = flag;
      }
      if (name == "shadow-of") {
        return InvalidArgument(
            "{}: a shadow cannot be declared, since promoting it deletes it; create it with "
            "`freshet model create`",
            Line(key));
      }
      if (!known.contains(name)) {
        if (value.is_table())
          return Unknown(key, known, R"(; quote a name with dots: [models."a.b"])");
        return Unknown(key, known,
                       servers.contains(name) ? "; the server's go above the first model" : "");
      }
      if (std::ranges::count(model.fields, fields.at(name)) > 0) return Twice(key);
      model.fields.push_back(fields.at(name));
      RETURN_IF_ERROR(Set(*known.at(name), key, value));
    }
    return absl::OkStatus();
  }

  const std::string path_;
};

absl::Status ReadSettings(CLI::App& command, std::string path, ServeFlags& flags) {
  const FlagsByKey known = FlagsOf(command);
  RETURN_IF_ERROR(ReadEnvironment(known, flags));
  if (path.empty()) {
    const char* given = std::getenv(kConfigVariable);
    if (given == nullptr) return absl::OkStatus();
    path = given;
  }
  if (path.empty())
    return InvalidArgument("{} is empty; name a file, or unset it", kConfigVariable);
  return SettingsFile(path).Read(known, flags);
}

}  // namespace

// CLI11 runs the flags' callbacks in the order of their declaration, and only then checks which
// flags need or exclude others. So the settings are read by a hidden flag whose callback always
// runs, and runs first.
void AddSettings(CLI::App& command, ServeFlags& flags) {
  const CLI::Option* config =
      command
          .add_option("--config", CLI::callback_t(),
                      "A TOML file of models, and of these flags as keys: data-dir\n"
                      "Each is also a variable: FRESHET_DATA_DIR, FRESHET_CONFIG\n"
                      "A flag beats a variable, which beats the file")
          ->type_name("FILE")
          ->check(NotEmpty())
          ->configurable(false);
  const auto read = [&command, &flags, config](const CLI::results_t&) {
    if (!command.parsed() || !command.get_help_ptr()->empty()) return true;
    const absl::Status status =
        ReadSettings(command, config->empty() ? "" : config->results().front(), flags);
    if (!status.ok()) throw CLI::ValidationError(std::string(Message(status)));
    return true;
  };
  command.add_option("--read-settings", read)->force_callback()->configurable(false)->group("");
}

}  // namespace freshet::cli
