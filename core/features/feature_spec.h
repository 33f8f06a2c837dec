#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "freshet/v1/config.pb.h"

namespace freshet {

// The part of a model's settings that decides how raw values become keys. Immutable.
class FeatureSpec {
 public:
  static constexpr size_t kMaxCrosses = 64;
  static constexpr size_t kMaxCrossNames = 4;

  // What the settings say of one name.
  struct Traits {
    bool categorical = false;  // Its numbers are categories. So are those of text and segments.
    bool text = false;
    bool ignored = false;
    bool price = false;
    bool segment = false;
    bool context = false;
    bool crossed = false;  // One of crosses() has it.
  };

  // The keys of the names in a cross, in the order given.
  using Cross = std::vector<uint64_t>;

  // INVALID_ARGUMENT if the settings are malformed or contradict each other.
  static absl::StatusOr<FeatureSpec> From(const v1::ModelConfig& config);

  // False if every name has the default traits.
  bool names_any() const { return !traits_.empty(); }

  // `key` is the name's hash.
  Traits TraitsOf(uint64_t key) const;

  // The same, but knowing that a name is ignored along with the object that holds it.
  Traits TraitsOf(std::string_view name, uint64_t key) const;

  const std::vector<Cross>& crosses() const { return crosses_; }
  bool has_context() const { return has_context_; }
  bool keeps_names() const { return keeps_names_; }

  // Empty and 0 for none.
  const std::string& price_name() const { return price_name_; }
  uint64_t price_key() const { return price_key_; }

 private:
  absl::Status AddCross(std::string_view text);
  absl::Status CheckAgreement(std::string_view name) const;

  absl::flat_hash_map<uint64_t, Traits> traits_;
  std::vector<Cross> crosses_;
  bool has_context_ = false, has_ignored_ = false, keeps_names_ = true;
  std::string price_name_;
  uint64_t price_key_ = 0;
};

// The keys of the objects that a name is nested in: those of "a" and "a.b", for "a.b.c".
std::vector<uint64_t> ParentKeys(std::string_view name);

// The names whose cells a file's reader need not take for numbers, whatever they look like.
std::vector<std::string> NamesReadAsText(const v1::ModelConfig& config);

}  // namespace freshet
