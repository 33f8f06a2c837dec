// Raw features, written the way they read:
//
//   {{"origin", "Oslo"}, {"kg", 2.5}, {"tags", {"fragile", "cold"}}, {"user", {{"age", 31}}}}
#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

// The inner namespace keeps these names apart from the server's in a program that links both.
namespace freshet {
inline namespace client {

struct Feature;
using Features = std::vector<Feature>;

// A number is numeric, in any unit. A string or bool is a category, a list of strings is a set of
// categories, and features nest. An empty optional is missing. Numbers are held as doubles, so
// pass ids as strings.
class FeatureValue {
 public:
  using Set = std::vector<std::string>;
  using Variant = std::variant<std::monostate, double, bool, std::string, Set, Features>;

  // NOLINTBEGIN(google-explicit-constructor): the conversions are what the class is for.

  // A string in a braced set. std::string itself would also accept the pair {"age", 31}.
  struct Member {
    template <typename T, std::enable_if_t<std::is_convertible_v<T, std::string_view>, int> = 0>
    Member(const T& value) : text(value) {}
    std::string_view text;
  };

  FeatureValue();
  FeatureValue(std::nullopt_t);
  template <typename T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0>
  FeatureValue(T value) : value_(std::conditional_t<std::is_same_v<T, bool>, bool, double>(value)) {
    static_assert(!std::is_same_v<T, char>, "write a category as a string, not a char");
  }
  FeatureValue(const char* category);
  FeatureValue(std::string_view category);
  FeatureValue(std::string category);
  FeatureValue(Set set);
  FeatureValue(std::initializer_list<Member> set);
  FeatureValue(Features nested);
  FeatureValue(std::initializer_list<Feature> nested);
  template <typename T>
  FeatureValue(const std::optional<T>& value) {
    if (value) *this = FeatureValue(*value);
  }

  // NOLINTEND(google-explicit-constructor)

  const Variant& get() const { return value_; }

 private:
  Variant value_;
};

struct Feature {
  std::string name;
  FeatureValue value;
};

// These need Feature to be complete.
inline FeatureValue::FeatureValue() = default;
inline FeatureValue::FeatureValue(std::nullopt_t) {}
inline FeatureValue::FeatureValue(const char* category) : value_(std::string(category)) {}
inline FeatureValue::FeatureValue(std::string_view category) : value_(std::string(category)) {}
inline FeatureValue::FeatureValue(std::string category) : value_(std::move(category)) {}
inline FeatureValue::FeatureValue(Set set) : value_(std::move(set)) {}
inline FeatureValue::FeatureValue(std::initializer_list<Member> set) {
  Set& members = value_.emplace<Set>();
  for (const Member& member : set) members.emplace_back(member.text);
}
inline FeatureValue::FeatureValue(Features nested) : value_(std::move(nested)) {}
inline FeatureValue::FeatureValue(std::initializer_list<Feature> nested)
    : value_(Features(nested)) {}

// A vector used as given, with no scaling (TF-IDF, LIBSVM). Entries of the same name add up.
using SparseVector = std::vector<std::pair<std::string, double>>;

// What an event may have besides its features and label: `{.weight = 3, .id = "order-17"}`.
struct EventOptions {
  // How many events this one stands for: zero or more.
  double weight = 1;

  // An id that the model has seen lately is not learned again.
  std::string id = {};

  SparseVector sparse = {};
};

}  // namespace client
}  // namespace freshet
