#include "tests/monitor/streams.h"

#include <numeric>

#include "core/base/loss.h"

namespace freshet {

SeededStream::SeededStream(const Shape& shape, uint64_t seed, double rate, double strength,
                           int items)
    : shape_(shape), rate_(rate), strength_(strength), items_(items), random_(seed) {
  effects_.resize(shape.numbers + std::max(1, shape.categories) * shape.values + items);
  for (double& effect : effects_) effect = normal_(random_);
  for (size_t i = 0; i < effects_.size() + 32; ++i) texts_.push_back(std::to_string(i));
  numbers_.resize(shape.numbers);
  Aim();
}

void SeededStream::Flip() {
  sign_ = -sign_;
  Aim();
}

double SeededStream::Draw() {
  double sum = 0;
  for (int i = 0; i < shape_.numbers; ++i) {
    const double z = normal_(random_);
    numbers_[i] = shape_.curved ? std::exp(z) : 50 + 10 * z;
    sum += effects_[i] * (shape_.curved ? z + std::sin(2 * z) : z);
  }
  if (shape_.curved) sum += 0.5 * std::log(numbers_[0]) * std::log(numbers_[1]);
  values_.clear();
  for (int i = 0; i < shape_.categories + shape_.words; ++i) {
    const int value = static_cast<int>(std::pow(shape_.values + 1, Uniform())) - 1;
    values_.push_back(shape_.numbers + (i < shape_.categories ? i * shape_.values : 0) + value);
    if (std::ranges::count(values_, values_.back()) > 1) {
      values_.pop_back();
    } else {
      sum += effects_[values_.back()];
    }
  }
  if (items_ > 0) {
    values_.push_back(static_cast<int>(effects_.size() - 1 - random_() % items_));
    sum += effects_[values_.back()] * std::sqrt(2 * (shape_.numbers + values_.size()));
  }
  return sum;
}

// Finds the slope and intercept that give the strength and the rate.
void SeededStream::Aim() {
  std::vector<double> sums(2000);
  for (double& sum : sums) sum = Draw();
  const auto mean_of = [&](auto term) {
    return std::transform_reduce(sums.begin(), sums.end(), 0.0, std::plus(), term) / 2000;
  };
  const double mean = mean_of([](double sum) { return sum; });
  slope_ = sign_ * strength_ /
           std::sqrt(mean_of([&](double sum) { return (sum - mean) * (sum - mean); }));
  intercept_ = -slope_ * mean;
  for (int i = 0; i < 20; ++i) {
    intercept_ +=
        std::log(rate_ / mean_of([&](double sum) { return Sigmoid(intercept_ + slope_ * sum); }));
  }
}

Outcome SeededStream::Next(EventSink& sink) {
  bool label = false;
  do {
    const double chance = Sigmoid(intercept_ + slope_ * Draw());
    label = Uniform() < chance && !positives_stopped_;
  } while (!label && Uniform() >= shape_.negatives_sent);

  for (int i = 0; i < shape_.numbers; ++i) sink.AddNumber(sink.Intern(texts_[i]), numbers_[i]);
  for (size_t i = 0; i < values_.size(); ++i) {
    if (shape_.words > 0) {
      sink.AddSparse(texts_[values_[i]], 1);
    } else {
      sink.AddCategory(sink.Intern(texts_[shape_.numbers + i]), texts_[values_[i]]);
    }
  }
  Outcome outcome;
  outcome.label = label;
  outcome.weight = label ? 1 : 1 / shape_.negatives_sent;
  return outcome;
}

}  // namespace freshet
