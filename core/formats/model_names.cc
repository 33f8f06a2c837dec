#include "core/formats/model_names.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>

#include <algorithm>

#include "core/base/status.h"
#include "core/formats/text.h"

namespace freshet {
namespace {

// A model keeps only the hash of a name, so another spelling is found by asking about it. These
// allow every spelling of 14 letters, and five capitals among 18, for some fifty names.
constexpr size_t kMostNameSpellings = size_t{1} << 14;
constexpr size_t kSpellingBytes = size_t{32} << 20;
constexpr size_t kBytesPerQuestion = size_t{1} << 20;
constexpr size_t kBytesPerName = 16;

// The usual spellings of `name`, and then up to `most` in all, those with fewer capitals first.
std::vector<std::string> Spellings(const std::string& name, size_t most) {
  const std::string lower = absl::AsciiStrToLower(name);
  std::string title = lower;
  for (size_t i = 0; i < title.size(); ++i) {
    if (i == 0 || !absl::ascii_isalpha(title[i - 1])) title[i] = absl::ascii_toupper(title[i]);
  }
  std::vector<std::string> spellings = {absl::AsciiStrToUpper(name), title, lower};
  for (size_t next = 2; next < spellings.size() && spellings.size() < most; ++next) {
    const std::string base = spellings[next];
    for (size_t i = base.size(); i-- > 0 && !absl::ascii_isupper(base[i]);) {
      if (absl::ascii_islower(base[i])) spellings.emplace_back(base)[i] -= 'a' - 'A';
    }
  }
  return spellings;
}

// How the model's settings spell `name`, alone or before a dot. Empty if they do not.
std::string_view DeclaredSpelling(std::string_view name, const ReaderOptions& options) {
  std::string_view found;
  for (const std::string_view declared : options.model_names) {
    const std::string_view start = declared.substr(0, name.size());
    if (!EqualInAnyCase(start, name)) continue;
    if (declared.size() > name.size() && declared[name.size()] != '.') continue;
    if (found != name) found = start;
  }
  return found;
}

}  // namespace

absl::StatusOr<std::vector<LearnedAs>> AskModel(std::span<const std::string> names,
                                                const ReaderOptions& options) {
  if (!options.ask_model) return std::vector<LearnedAs>(names.size());
  std::vector<LearnedAs> all;
  while (!names.empty()) {
    size_t count = 0;
    for (size_t bytes = 0; count < names.size() && bytes < kBytesPerQuestion; ++count) {
      bytes += names[count].size() + kBytesPerName;
    }
    ASSIGN_OR_RETURN(std::vector<LearnedAs> some, options.ask_model(names.first(count)));
    some.resize(count);
    all.insert(all.end(), some.begin(), some.end());
    names = names.subspan(count);
  }
  return all;
}

absl::Status MatchNames(std::span<ModelName> names, const ReaderOptions& options) {
  absl::flat_hash_set<std::string> taken;
  std::vector<std::string> asked;
  for (const ModelName& each : names) {
    taken.insert(each.name);
    asked.insert(asked.end(), {each.name, each.name + ".weekday", each.name + ".hour"});
  }
  ASSIGN_OR_RETURN(const std::vector<LearnedAs> exact, AskModel(asked, options));
  std::vector<ModelName*> unknown;
  for (size_t i = 0; i < names.size(); ++i) {
    ModelName& each = names[i];
    const std::string declared(DeclaredSpelling(each.name, options));
    each.declared = !declared.empty();
    each.learned = exact[3 * i];
    if (each.learned == LearnedAs::kNothing &&
        std::max(exact[3 * i + 1], exact[3 * i + 2]) != LearnedAs::kNothing) {
      each.learned = LearnedAs::kDate;
    }
    if (each.learned != LearnedAs::kNothing) continue;
    if (each.declared && taken.insert(declared).second) each.name = declared;
    if (options.ask_model) unknown.push_back(&each);
  }

  for (ModelName* each : unknown) {
    const size_t share = kSpellingBytes / unknown.size() / (each->name.size() + kBytesPerName);
    std::vector<std::string> spellings = Spellings(each->name, std::min(kMostNameSpellings, share));
    std::erase_if(spellings, [&](const std::string& other) { return taken.contains(other); });
    spellings.insert(spellings.begin(), each->name);
    asked = spellings;
    for (std::string& name : asked) name += each->suffix;
    ASSIGN_OR_RETURN(const std::vector<LearnedAs> answers, AskModel(asked, options));
    const auto found =
        std::ranges::find_if(answers, [](auto a) { return a != LearnedAs::kNothing; });
    if (found == answers.end()) continue;
    each->name = spellings[found - answers.begin()];
    each->learned = each->suffix.empty() ? *found : LearnedAs::kDate;
    taken.insert(each->name);
  }
  return absl::OkStatus();
}

}  // namespace freshet
