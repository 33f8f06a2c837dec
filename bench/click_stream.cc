#include "bench/click_stream.h"

#include <fmt/compile.h>
#include <fmt/ranges.h>

#include <cerrno>
#include <cmath>
#include <memory>

#include "core/base/hash.h"
#include "core/base/loss.h"
#include "core/base/status.h"

namespace freshet::bench {
namespace {

constexpr double kZipfExponent = 1.1;
constexpr double kSmallestVocabulary = 4;
constexpr double kIntercept = -3;
constexpr size_t kWords = 200'000;

// In [0, 1). The standard's distributions differ from one library to the next; its engines do not.
double Uniform(uint64_t bits) { return static_cast<double>(bits >> 11) * 0x1p-53; }

// The hidden model's weight for a value, in [-0.5, 0.5).
double Weight(std::string_view value, size_t field) { return Uniform(Hash(value, field)) - 0.5; }

// Eight hexadecimal digits, which within a field differ for every `value`.
void Spell(uint32_t value, size_t field, std::array<char, 8>& digits) {
  uint32_t bits = (value + static_cast<uint32_t>(field << 27)) * 0x9e3779b1U;
  for (char& digit : digits) {
    digit = "0123456789abcdef"[bits & 15];
    bits >>= 4;
  }
}

std::string_view Digits(const std::array<char, 8>& digits) {
  return {digits.data(), digits.size()};
}

// A long text that `value` decides: a beginning that many share, and then parts of its own.
void Lengthen(std::string_view value, size_t field, std::string& text) {
  uint64_t bits = Hash(value, field);
  const size_t length = 100 + bits % 201;
  text = field % 2 == 0 ? "www.shop.example/catalogue/products/view?session="
                        : "Mozilla/5.0_(X11;_Linux_x86_64)_AppleWebKit/537.36_Build/";
  text += value;
  while (text.size() < length) {
    bits = Hash(value, bits);
    fmt::format_to(std::back_inserter(text), FMT_COMPILE("/{:x}"), bits);
  }
  text.resize(length);
}

void AppendLibsvm(const ClickStream& stream, const Click& click, fmt::memory_buffer& text) {
  const auto append = [&](std::string_view name, size_t field, double value) {
    fmt::format_to(fmt::appender(text), FMT_COMPILE(" {}:{}"), 1 + (Hash(name, field) >> 34),
                   value);
  };
  text.append(std::string_view(click.label ? "1" : "-1"));
  for (size_t i = 0; i < stream.count_names().size(); ++i) append("", i, click.counts[i]);
  for (size_t i = 0; i < stream.category_names().size(); ++i) append(click.category(i), i, 1);
  for (const auto& [word, value] : click.words) append(word, 0, value);
}

void AppendLine(const ClickStream& stream, const Click& click, TextFormat format,
                fmt::memory_buffer& text) {
  const auto out = fmt::appender(text);
  const auto append_values = [&](auto count_format, auto category_format) {
    for (size_t i = 0; i < stream.count_names().size(); ++i) {
      fmt::format_to(out, count_format, stream.count_names()[i], click.counts[i]);
    }
    for (size_t i = 0; i < stream.category_names().size(); ++i) {
      fmt::format_to(out, category_format, stream.category_names()[i], click.category(i));
    }
  };
  switch (format) {
    case TextFormat::kVw:
      fmt::format_to(out, "{} |", click.label ? 1 : -1);
      append_values(FMT_COMPILE(" {}:{}"), FMT_COMPILE(" {}={}"));
      for (const auto& [word, value] : click.words) {
        fmt::format_to(out, FMT_COMPILE(" {}:{}"), word, value);
      }
      break;
    case TextFormat::kCsv:
      text.push_back(click.label ? '1' : '0');
      append_values(FMT_COMPILE(",{1}"), FMT_COMPILE(",{1}"));
      break;
    case TextFormat::kJsonLines:
      fmt::format_to(out, R"({{"label":{})", click.label);
      append_values(FMT_COMPILE(R"(,"{}":{})"), FMT_COMPILE(R"(,"{}":"{}")"));
      for (size_t i = 0; i < click.words.size(); ++i) {
        fmt::format_to(out, FMT_COMPILE(R"({}"{}":{})"), i == 0 ? R"(,"sparse":{)" : ",",
                       click.words[i].first, click.words[i].second);
      }
      text.append(std::string_view(click.words.empty() ? "}" : "}}"));
      break;
    case TextFormat::kLibsvm:
      AppendLibsvm(stream, click, text);
      break;
  }
  text.push_back('\n');
}

}  // namespace

ClickStream::ClickStream(const ClickShape& shape, uint64_t seed)
    : shape_(shape), word_last_in_(shape.words > 0 ? kWords + 1 : 0), random_(seed) {
  click_.words.resize(shape.words);
  if (shape.long_strings) click_.long_strings.resize(shape.categories + shape.ids);
  for (size_t i = 1; i <= shape.counts; ++i) count_names_.push_back(fmt::format("I{}", i));
  for (size_t i = 1; i <= shape.categories + shape.ids; ++i) {
    category_names_.push_back(fmt::format("C{}", i));
  }
  for (size_t i = 0; i < shape.categories; ++i) {
    const double position = i / std::fmax(1, shape.categories - 1.0);
    const double vocabulary =
        kSmallestVocabulary * std::pow(shape.largest_vocabulary / kSmallestVocabulary, position);
    zipf_spans_.push_back(1 - std::pow(vocabulary + 1, 1 - kZipfExponent));
  }
}

double ClickStream::DrawWords() {
  constexpr double kStrength = 8;
  double squares = 0;
  for (auto& [word, value] : click_.words) {
    size_t rank = 0;
    do {
      rank = static_cast<size_t>(std::exp(std::log(kWords) * Uniform(random_())));
    } while (std::exchange(word_last_in_[rank], events_ + 1) == events_ + 1);
    word = fmt::format(FMT_COMPILE("w{}"), rank);
    value = std::log(1.0 + rank);  // Rare words count for more, as in TF-IDF.
    squares += value * value;
  }
  double margin = 0;
  for (auto& [word, value] : click_.words) {
    value = std::round(value / std::sqrt(squares) * 1e5) / 1e5;
    margin += kStrength * Weight(word, 0) * value;
  }
  return margin;
}

const Click& ClickStream::Next() {
  double margin = kIntercept + DrawWords();
  for (size_t i = 0; i < count_names_.size(); ++i) {
    // Log-logistic, with medians from 1 to 100. The effect is linear in the quantile.
    const double quantile = Uniform(random_());
    const double median = 1 + 11.0 * (i % 4) * (i % 4);
    const double unit = shape_.fractions ? 1e4 : 1;
    click_.counts[i] = std::floor(median * std::pow(quantile / (1 - quantile), 0.5) * unit) / unit;
    margin += 3 * Weight(count_names_[i], i) * (quantile - 0.5);
  }
  for (size_t i = 0; i < zipf_spans_.size(); ++i) {
    // Inverts the distribution function of a power law on [1, vocabulary + 1).
    const double rank = std::pow(1 - zipf_spans_[i] * Uniform(random_()), 1 / (1 - kZipfExponent));
    Spell(static_cast<uint32_t>(rank), i, click_.categories[i]);
    margin += Weight(Digits(click_.categories[i]), i);
  }
  for (size_t i = zipf_spans_.size(); i < category_names_.size(); ++i) {
    Spell(events_, i, click_.categories[i]);
  }
  for (size_t i = 0; i < click_.long_strings.size(); ++i) {
    Lengthen(Digits(click_.categories[i]), i, click_.long_strings[i]);
  }
  ++events_;
  click_.label = Uniform(random_()) < Sigmoid(margin);
  return click_;
}

absl::Status WriteClicks(ClickStream& stream, size_t events, TextFormat format, std::FILE* file) {
  if (format == TextFormat::kCsv) {
    if (stream.shape().words > 0)
      return InvalidArgument("CSV cannot hold words; use another format");
    std::vector<std::string> names = stream.count_names();
    names.insert(names.end(), stream.category_names().begin(), stream.category_names().end());
    fmt::print(file, "label,{}\n", fmt::join(names, ","));
  }
  fmt::memory_buffer line;
  for (size_t i = 0; i < events && std::ferror(file) == 0; ++i) {
    line.clear();
    AppendLine(stream, stream.Next(), format, line);
    std::fwrite(line.data(), 1, line.size(), file);
  }
  const bool written = std::fflush(file) == 0 && std::ferror(file) == 0;
  return written ? absl::OkStatus() : absl::ErrnoToStatus(errno, "cannot write the events");
}

absl::Status WriteClickFile(size_t events, TextFormat format, const std::string& path,
                            const ClickShape& shape) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "w"),
                                                             std::fclose);
  if (file == nullptr) return absl::ErrnoToStatus(errno, "cannot create " + path);
  ClickStream stream(shape);
  return WriteClicks(stream, events, format, file.get());
}

}  // namespace freshet::bench
