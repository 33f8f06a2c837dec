#include "tests/fit/reference.h"

#include <fmt/compile.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <map>
#include <numbers>
#include <numeric>

#include "core/base/status.h"
#include "core/fit/random.h"
#include "core/formats/event_reader.h"

namespace freshet::reference {
namespace {

double Normal(fit::Random& random) {
  const double radius = std::sqrt(-2 * std::log(1 - random.Uniform()));
  return radius * std::cos(2 * std::numbers::pi * random.Uniform());
}

void SortByIndex(Example& example) {
  auto& values = example.values;
  std::ranges::sort(values);
  const auto same = [](const auto& a, const auto& b) { return a.first == b.first; };
  values.erase(std::unique(values.begin(), values.end(), same), values.end());
}

double Margin(const Example& example, const Weights& weights) {
  double margin = weights[0];
  for (const auto& [index, x] : example.values) {
    if (index < weights.size()) margin += weights[index] * x;
  }
  return margin;
}

class Converter final : public EventSink {
 public:
  Field Intern(std::string_view name) override {
    const auto [entry, added] = indexes_.try_emplace(std::string(name), indexes_.size() + 1);
    return entry->second;
  }
  void AddNumber(Field field, double value) override {
    Moments& moments = numbers_[field];
    moments = {moments.count + 1, moments.sum + value, moments.squares + value * value};
    example_.values.emplace_back(field, value);
  }
  void AddCategory(Field field, std::string_view value) override {
    AddSparse(fmt::format("{}={}", field, value), 1);
  }
  void AddSparse(std::string_view name, double value) override {
    example_.values.emplace_back(Intern(name), value);
  }
  absl::Status EndEvent(const Outcome& outcome) override {
    example_.label = outcome.label.value_or(false);
    SortByIndex(example_);
    examples_.push_back(std::exchange(example_, {}));
    return absl::OkStatus();
  }

  Examples Finish() {
    for (Example& example : examples_) {
      for (auto& [index, x] : example.values) {
        if (!numbers_.contains(index)) continue;
        const Moments& moments = numbers_[index];
        const double mean = moments.sum / moments.count;
        const double variance = moments.squares / moments.count - mean * mean;
        x = variance > 0 ? static_cast<float>((x - mean) / std::sqrt(variance)) : 1;
      }
    }
    return std::move(examples_);
  }

 private:
  struct Moments {
    double count, sum, squares;
  };

  std::map<std::string, Field> indexes_;
  std::map<Field, Moments> numbers_;
  Example example_;
  Examples examples_;
};

}  // namespace

Examples Generate(const Shape& shape, uint64_t seed) {
  fit::Random hidden(0);
  Weights truth(shape.columns + 1);
  for (size_t j = 1; j < truth.size(); ++j) truth[j] = shape.signal * Normal(hidden);

  fit::Random random(fit::Random(seed).Next());
  const auto columns = static_cast<double>(shape.columns);
  Examples examples(shape.rows);
  for (Example& example : examples) {
    for (size_t k = 1; k <= shape.per_row; ++k) {
      const double place = random.Uniform();
      const double drawn = shape.like_text ? std::pow(columns + 1, place) : 1 + columns * place;
      const auto index = static_cast<uint32_t>(shape.per_row == shape.columns ? k : drawn);
      // In text, rare words weigh more.
      example.values.emplace_back(
          index, shape.like_text ? std::log1p(index) : shape.offset + Normal(random));
    }
    SortByIndex(example);
    double squares = 0;
    for (const auto& [index, x] : example.values) squares += x * x;
    const double scale =
        shape.length * std::exp(shape.norm_spread * Normal(random)) / std::sqrt(squares);
    for (auto& [index, x] : example.values) x = std::round(x * scale * 1e6) / 1e6;
    example.label = random.Uniform() * (1 + std::exp(-Margin(example, truth))) < 1;
  }
  return examples;
}

absl::StatusOr<Examples> Convert(const std::string& path) {
  ASSIGN_OR_RETURN(const auto reader, EventReader::Open(path, {}));
  Converter converter;
  while (true) {
    ASSIGN_OR_RETURN(const size_t read, reader->Read(1000, converter));
    if (read == 0) return converter.Finish();
  }
}

std::string LibsvmText(const Examples& examples) {
  fmt::memory_buffer text;
  for (const Example& example : examples) {
    fmt::format_to(fmt::appender(text), "{}", example.label ? 1 : -1);
    for (const auto& [index, x] : example.values) {
      fmt::format_to(fmt::appender(text), FMT_COMPILE(" {}:{}"), index, x);
    }
    text.push_back('\n');
  }
  return fmt::to_string(text);
}

double MeanLoss(const Examples& examples, const Weights& weights) {
  double sum = 0;
  for (const Example& example : examples) {
    const double error = Margin(example, weights) * (example.label ? -1 : 1);
    sum += error > 40 ? error : std::log1p(std::exp(error));
  }
  return sum / static_cast<double>(examples.size());
}

double Objective(const Examples& examples, const Weights& weights, double l2) {
  return MeanLoss(examples, weights) +
         l2 / 2 * std::inner_product(weights.begin(), weights.end(), weights.begin(), 0.0);
}

Weights ReadFreshetWeights(const std::string& path) {
  std::ifstream file(path);
  Weights weights(1);
  for (std::string name, weight; file >> name >> weight;) {
    const size_t index = name == "(intercept)" ? 0 : std::stoul(name);
    if (index >= weights.size()) weights.resize(index + 1);
    weights[index] = std::strtod(weight.c_str(), nullptr);
  }
  return weights;
}

std::vector<std::string> Liblinear::Command(const std::string& input, size_t rows, double l2,
                                            const std::string& model) const {
  return {"liblinear-train",
          "-q",
          "-s",
          fmt::to_string(solver),
          "-e",
          fmt::to_string(epsilon),
          "-c",
          fmt::to_string(1 / (l2 * static_cast<double>(rows))),
          "-B",
          intercept ? "1" : "-1",
          input,
          model};
}

Weights ReadLiblinearWeights(const std::string& model) {
  std::ifstream file(model);
  std::map<std::string, double> header;
  for (std::string line; std::getline(file, line) && line != "w";) {
    const size_t space = line.find(' ');
    header[line.substr(0, space)] = std::atof(line.c_str() + space);
  }
  const double sign = header["label"] == 1 ? 1 : -1;  // The weights are for the first label.
  Weights weights(1);
  for (double weight = 0; file >> weight;) weights.push_back(sign * weight);
  if (header["bias"] > 0) {
    weights.front() = weights.back();
    weights.pop_back();
  }
  return weights;
}

}  // namespace freshet::reference
