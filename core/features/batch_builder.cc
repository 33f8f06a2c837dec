#include "core/features/batch_builder.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "core/base/courtesy.h"
#include "core/base/flatten.h"
#include "core/base/pages.h"
#include "core/base/status.h"

namespace freshet {
namespace {

uint64_t IdKey(std::string_view id) { return id.empty() ? 0 : Hash(id) | 1; }

absl::Status TooLong(std::string_view what, std::string_view text, size_t limit) {
  return InvalidArgument("{} {} has {} bytes and the limit is {}; shorten it", what, Quoted(text),
                         text.size(), limit);
}

absl::Status NotFinite(std::string_view name, double value) {
  return InvalidArgument("feature {} is {}; send a finite number, or leave it out if it is missing",
                         Quoted(name), value);
}

// Where `count` more values go, after the `stored` that `values` holds.
template <typename T>
T* RoomFor(size_t count, size_t stored, std::vector<T>& values) {
  if (stored + count > values.size()) values.resize((stored + count) * 3 / 2);
  // Another core may have read this memory last, so it is claimed well before it is written.
  constexpr size_t kAhead = 128;
  for (size_t i = stored + kAhead; i < std::min(stored + kAhead + count, values.size()); i += 4) {
    PrefetchLineToWrite(&values[i]);
  }
  return values.data() + stored;
}

// Sorts tokens and returns how many are left once a set's repeats are dropped and sparse entries
// of one name are added up.
size_t SortAndMerge(KeySorter& sorter, std::span<const Batch::Token> tokens, Batch::Token* sorted) {
  if (sorter.Sort(tokens, sorted)) return tokens.size();
  std::copy(tokens.begin(), tokens.end(), sorted);
  std::sort(sorted, sorted + tokens.size(), [](const Batch::Token& a, const Batch::Token& b) {
    return std::tie(a.key, a.x) < std::tie(b.key, b.x);
  });
  size_t kept = 1;
  for (size_t i = 1; i < tokens.size(); ++i) {
    if (sorted[i].key != sorted[kept - 1].key) {
      sorted[kept++] = sorted[i];
    } else if (sorted[i].field == Batch::Token::kSparse) {
      sorted[kept - 1].x += sorted[i].x;
    }
  }
  return kept;
}

// Sorts numbers and returns one whose field came twice, if any did.
const Batch::Number* SortAndFindRepeat(KeySorter& sorter, std::span<const Batch::Number> numbers,
                                       Batch::Number* sorted) {
  if (sorter.Sort(numbers, sorted)) return nullptr;
  Batch::Number* end = std::copy(numbers.begin(), numbers.end(), sorted);
  std::ranges::sort(sorted, end, {}, &Batch::Number::key);
  const Batch::Number* repeat = std::ranges::adjacent_find(sorted, end, {}, &Batch::Number::key);
  return repeat == end ? nullptr : repeat;
}

absl::Status Check(const Outcome& outcome) {
  if (!outcome.label.has_value()) {
    return InvalidArgument("the label is missing; set `label` to true or false");
  }
  if (!(outcome.weight >= 0 && std::isfinite(outcome.weight))) {
    return InvalidArgument("the weight is {}; it must be a finite number, zero or more",
                           outcome.weight);
  }
  if (outcome.id.size() > kMaxNameBytes) return TooLong("event id", outcome.id, kMaxNameBytes);
  return absl::OkStatus();
}

}  // namespace

absl::Status KindChanged(std::string_view name, FieldKind now) {
  const bool number = now == FieldKind::kNumber;
  return InvalidArgument(
      "feature {} is a {} here but was a {} before; send one type, or if it is a code or an id, "
      "declare it in the model's config.categorical (freshet model update --categorical NAME){}",
      Quoted(name), number ? "number" : "category", number ? "category" : "number",
      number ? "" : ", and its effect will be learned afresh");
}

std::string NumberAsText(double value) { return fmt::to_string(value + 0.0); }  // -0 + 0 is 0.

absl::Status TwoValues(std::string_view name, std::string_view what) {
  return InvalidArgument("feature {} has two {}; give each its own name", Quoted(name), what);
}

void BatchBuilder::Start(std::shared_ptr<const FeatureSpec> spec, Purpose purpose, Batch& batch) {
  spec_ = std::move(spec);
  purpose_ = purpose;
  batch_ = &batch;
  batch.fields.clear();
  batch.fields.reserve(16);
  batch.events.clear();
  batch.id = batch.widest_event = batch.name_bytes = batch.events_with_id = batch.first_index = 0;
  batch.form = Batch::Form::kEvents;
  batch.context = {};
  batch.segments.clear();
  batch.names.clear();
  batch.first_named = batch.end_named = 0;
  batch.price_key = spec_->price_key();
  field_of_key_.clear();
  segment_of_key_.clear();
  matching_ = false;
  matches_.clear();
  extras_ = shared_extras_ = {};
  naming_ = false;
  numbers_.count = numbers_.shared = numbers_.stored = 0;
  tokens_.count = tokens_.shared = tokens_.stored = 0;
  error_ = absl::OkStatus();
}

void BatchBuilder::Fail(absl::Status error) { error_.Update(std::move(error)); }

BatchBuilder::Field BatchBuilder::Intern(std::string_view name) {
  if (!IsPlainAscii(name) && name.size() <= kMaxNameBytes) name = CanonicalText(name, scratch_);
  const uint64_t key = Hash(name);
  if (const auto known = field_of_key_.find(key); known != field_of_key_.end()) {
    return known->second;
  }
  name = name.substr(0, kMaxNameBytes + 1);
  if (batch_->name_bytes + name.size() + kBytesPerName > kMaxBatchNameBytes) {
    if (error_.ok()) {
      Fail(InvalidArgument("the feature names so far are past the limit of {} bytes; send fewer",
                           kMaxBatchNameBytes));
    }
    return 0;
  }
  batch_->name_bytes += name.size() + kBytesPerName;
  // Filled in place: copying a record just after writing its bytes one by one would stall.
  Batch::Field& added = batch_->fields.emplace_back();
  added.key = key;
  added.name = name;
  if (spec_->names_any()) added.traits = spec_->TraitsOf(name, key);
  return field_of_key_[key] = batch_->fields.size() - 1;
}

bool BatchBuilder::Admit(Field field, FieldKind kind) {
  Batch::Field& info = batch_->fields[field];
  if (info.kind == kind && !info.shared) return true;
  if (!error_.ok()) return false;
  if (info.shared) {
    Fail(InvalidArgument("feature {} is also in the context; send it in one place, or rename one",
                         Quoted(info.name)));
  } else if (info.kind != FieldKind::kUnknown) {
    Fail(KindChanged(info.name, kind));
  } else if (info.name.empty()) {
    Fail(InvalidArgument("a feature has an empty name; give it one"));
  } else if (info.name.size() > kMaxNameBytes) {
    Fail(InvalidArgument("feature name {} is over the limit of {} bytes; shorten it",
                         Quoted(info.name), kMaxNameBytes));
  } else {
    info.kind = kind;
    info.first_event = batch_->size();
  }
  return error_.ok();
}

void BatchBuilder::AddNumberSlowly(Field field, double value) {
  Batch::Field& info = batch_->fields[field];
  if (info.traits.price) {
    AddPrice(field, value);
  } else if (info.traits.categorical || info.traits.ignored || !std::isfinite(value)) {
    AddNumberAsCategory(field, value);
  } else if (Admit(field, FieldKind::kNumber)) {
    numbers_.Push({info.key, Within(value, NumericStats::kLargest)});
    if (naming_) AddName(info.key, info.name, fmt::to_string(value));
    if (batch_->price_key != 0) {
      AddLogarithm(field, value);
    } else if (!naming_) {
      info.plain = FieldKind::kNumber;
    }
  }
}

[[gnu::noinline]] void BatchBuilder::AddNumberAsCategory(Field field, double value) {
  const FeatureSpec::Traits& traits = batch_->fields[field].traits;
  if (!error_.ok() || (traits.ignored && !traits.segment)) return;
  if (!std::isfinite(value)) return Fail(NotFinite(batch_->fields[field].name, value));
  if (std::abs(value) >= 0x1p53) {
    return Fail(InvalidArgument(
        "feature {} is a category, but a number this large has lost digits; send it as a string",
        Quoted(batch_->fields[field].name)));
  }
  AddCategory(field, NumberAsText(value));
}

FRESHET_FLATTEN [[gnu::noinline]] void BatchBuilder::AddAnyCategory(Field field,
                                                                    std::string_view value) {
  AddCategory(field, value, CategoryKey(field, value));
}

[[gnu::noinline]] uint64_t BatchBuilder::AnyCategoryKey(Field field, std::string_view value) {
  const Batch::Field& info = batch_->fields[field];
  if (value.size() <= kMaxCategoryBytes) {
    return Hash(IsPlainAscii(value) ? value : CanonicalText(value, scratch_), info.key);
  }
  if (info.traits.ignored) return Hash(value, info.key);
  Fail(InvalidArgument("feature {} has a value of {} bytes and the limit is {}; shorten it",
                       Quoted(info.name), value.size(), kMaxCategoryBytes));
  return 0;
}

FRESHET_FLATTEN void BatchBuilder::AddAllSparse(std::span<const SparseEntry> entries) {
  AddSparseEntries(entries.size(), [entry = entries.data()]() mutable { return *entry++; });
}

FRESHET_FLATTEN [[gnu::noinline]] void BatchBuilder::AddSparse(std::string_view name,
                                                               double value) {
  if (!(std::abs(value) <= kLargestSparse) || naming_ || name.size() > kMaxNameBytes ||
      !IsPlainAscii(name)) [[unlikely]] {
    return AddSparseSlowly(name, value);
  }
  if (const Batch::Token token = SparseToken(SparseKey(name), value); token.x != 0)
    tokens_.Push(token);
}

[[gnu::noinline]] void BatchBuilder::AddSparseSlowly(std::string_view name, double value) {
  if (!error_.ok()) return;
  if (!std::isfinite(value)) return Fail(NotFinite(name, value));
  if (name.size() > kMaxNameBytes) return Fail(TooLong("sparse name", name, kMaxNameBytes));
  name = CanonicalText(name, scratch_);
  const Batch::Token token = SparseToken(SparseKey(name), Within(value, kLargestSparse));
  if (token.x != 0) AddToken(token, name, "");
}

absl::Status BatchBuilder::EndContext() {
  for (Batch::Field& field : batch_->fields) {
    field.shared = field.kind != FieldKind::kUnknown;
    field.plain = FieldKind::kUnknown;
  }
  numbers_.shared = numbers_.count;
  tokens_.shared = tokens_.count;
  shared_extras_ = extras_;
  NameNextEvent();
  return error_;
}

absl::Status BatchBuilder::EndPageContext(std::string_view query) {
  if (query.size() > kMaxQueryBytes) return TooLong("the query", query, kMaxQueryBytes);
  if (batch_->price_key != 0) {
    return absl::FailedPreconditionError(
        "a pricing model cannot rank; use a model without config.price_feature");
  }
  const Field id = Intern(kIdFeature);
  batch_->fields[id].traits.categorical = true;
  if (batch_->fields[id].kind != FieldKind::kUnknown) {
    return InvalidArgument(
        R"(feature "id" is each candidate's id; rename this one, say "user_id")");
  }
  AddQuery(query);
  RETURN_IF_ERROR(EndContext());
  RETURN_IF_ERROR(StoreValues(batch_->context));
  numbers_.count = numbers_.shared = tokens_.count = tokens_.shared = 0;
  batch_->form = Batch::Form::kPage;
  return absl::OkStatus();
}

absl::Status BatchBuilder::SetBatchId(std::string_view id) {
  if (id.size() > kMaxNameBytes) return TooLong("batch id", id, kMaxNameBytes);
  batch_->id = IdKey(id);
  return absl::OkStatus();
}

absl::Status BatchBuilder::EndEvent(const Outcome& outcome) {
  if (!matches_.empty()) AddMatches();
  absl::Status status = error_.ok() ? Store(outcome) : std::exchange(error_, absl::OkStatus());
  numbers_.count = numbers_.shared;
  tokens_.count = tokens_.shared;
  extras_ = shared_extras_;
  if (batch_->end_named != 0) NameNextEvent();
  return status;
}

absl::Status BatchBuilder::Store(const Outcome& outcome) {
  const bool learning = purpose_ == Purpose::kLearn;
  if (learning) RETURN_IF_ERROR(Check(outcome));
  Batch::Event event{.first_number = 0,
                     .number_count = 0,
                     .first_token = 0,
                     .token_count = 0,
                     .id = learning ? IdKey(outcome.id) : 0,
                     .weight = learning ? outcome.weight : 0,
                     .label = outcome.label.value_or(false),
                     .segment = extras_.segment};
  if (batch_->price_key != 0 && naming_)
    AddName(batch_->price_key, spec_->price_name(), fmt::to_string(extras_.price));
  if (batch_->price_key != 0 && purpose_ != Purpose::kQuote) {
    if (extras_.price == 0) {
      return InvalidArgument("feature {} is missing; a pricing model needs the price, as a number",
                             Quoted(spec_->price_name()));
    }
    event.log_price = LogPrice(extras_.price);
  }
  RETURN_IF_ERROR(StoreValues(event));
  batch_->events.push_back(event);
  batch_->events_with_id += event.id != 0 ? 1 : 0;
  return absl::OkStatus();
}

[[gnu::always_inline]] inline absl::Status BatchBuilder::StoreValues(Batch::Event& event) {
  const size_t values = numbers_.count + tokens_.count;
  const size_t apart = batch_->context.number_count + batch_->context.token_count;
  if (values + apart > kMaxEventValues) {
    return InvalidArgument("it has more than the limit of {} features; send fewer",
                           kMaxEventValues);
  }
  if (batch_->size() == kMaxBatchEvents ||
      numbers_.stored + tokens_.stored + values + apart * batch_->size() > kMaxBatchValues) {
    return InvalidArgument("the batch is past the limit of {} events or {} values; split it",
                           kMaxBatchEvents, kMaxBatchValues);
  }

  if (const Batch::Number* repeat =
          SortAndFindRepeat(numbers_.sorter, {numbers_.values.data(), numbers_.count},
                            RoomFor(numbers_.count, numbers_.stored, batch_->numbers))) {
    const auto field = field_of_key_.find(repeat->key);  // Else it is a field's logarithm.
    const Field index =
        field != field_of_key_.end() ? field->second : field_of_key_[LogarithmKey(repeat->key)];
    return TwoValues(batch_->fields[index].name, "numbers");
  }
  event.token_count = SortAndMerge(tokens_.sorter, {tokens_.values.data(), tokens_.count},
                                   RoomFor(tokens_.count, tokens_.stored, batch_->tokens));
  event.number_count = numbers_.count;
  event.first_number = std::exchange(numbers_.stored, numbers_.stored + event.number_count);
  event.first_token = std::exchange(tokens_.stored, tokens_.stored + event.token_count);
  batch_->widest_event = std::max(batch_->widest_event, values);
  // A long batch pauses each time that its values pass a multiple of this.
  constexpr size_t kValuesPerPause = 4096;
  const size_t stored = numbers_.stored + tokens_.stored;
  if (stored % kValuesPerPause < event.number_count + event.token_count) GiveWay();
  return absl::OkStatus();
}

}  // namespace freshet
