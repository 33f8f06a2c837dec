// The bytes are a Header, then its counts of ids, fields, events, numbers, tokens and segments,
// each field followed by its parents' keys and each segment by its name. The first event is the
// context, which is empty unless it is a page.

#include "core/decide/held_events.h"

#include <cmath>
#include <cstring>

#include "core/features/limits.h"
#include "core/features/numeric.h"

namespace freshet {
namespace {

struct Header {
  uint64_t price_key;
  uint32_t ids, fields, events, numbers, tokens, segments;
};

struct Field {
  uint64_t key;
  uint8_t kind, categorical, text, shared;
  uint32_t parents;
};

struct Event {
  uint32_t numbers, tokens;
  float log_price;
  uint32_t segment;
};

struct Segment {
  uint64_t key, name_bytes;
};

template <typename T>
void Append(std::span<const T> items, std::string& bytes) {
  bytes.append(reinterpret_cast<const char*>(items.data()), items.size_bytes());
}

template <typename T>
void Append(const T& item, std::string& bytes) {
  Append(std::span(&item, 1), bytes);
}

template <typename T>
bool Take(std::string_view& bytes, T& item) {
  if (bytes.size() < sizeof item) return false;
  std::memcpy(&item, bytes.data(), sizeof item);
  bytes.remove_prefix(sizeof item);
  return true;
}

template <typename T>
bool Take(std::string_view& bytes, size_t count, std::vector<T>& items) {
  if (bytes.size() / sizeof(T) < count) return false;
  items.resize(count);
  for (T& item : items) Take(bytes, item);
  return true;
}

Header HeaderOf(std::string_view bytes) {
  Header header{};
  Take(bytes, header);
  return header;
}

bool TakeFields(std::string_view& bytes, const Header& header, Batch& batch) {
  batch.fields.clear();
  for (Field field{}; batch.fields.size() < header.fields;) {
    if (!Take(bytes, field)) return false;
    batch.fields.push_back(
        {.key = field.key,
         .kind = static_cast<FieldKind>(field.kind),
         .plain = FieldKind::kUnknown,
         .traits = {.categorical = field.categorical != 0, .text = field.text != 0},
         .shared = field.shared != 0,
         .first_event = 0,
         .name = ""});
    if (!Take(bytes, field.parents, batch.fields.back().parents)) return false;
  }
  return true;
}

bool TakeEvents(std::string_view& bytes, const Header& header, Batch& batch) {
  batch.events.clear();
  batch.widest_event = 0;
  uint32_t numbers = 0;
  uint32_t tokens = 0;
  for (uint32_t i = 0; i <= header.events; ++i) {
    Event event{};
    if (!Take(bytes, event) || std::max(event.numbers, event.tokens) > kMaxEventValues ||
        event.segment > header.segments || !std::isfinite(event.log_price)) {
      return false;
    }
    (i == 0 ? batch.context : batch.events.emplace_back()) = {
        numbers, event.numbers, tokens, event.tokens, 0, 1, false, event.log_price, event.segment};
    numbers += event.numbers;
    tokens += event.tokens;
    batch.widest_event = std::max<size_t>(batch.widest_event, event.numbers + event.tokens);
  }
  return numbers == header.numbers && tokens == header.tokens;
}

// Returns whether the bytes are well formed.
bool UnpackChecked(std::string_view bytes, Batch& batch) {
  Header header{};
  std::vector<uint64_t> ids;

  if (!Take(bytes, header) || header.events > HeldEvents::kMaxEvents ||
      header.events != std::max(header.ids, 1U) || !Take(bytes, header.ids, ids) ||
      !TakeFields(bytes, header, batch) || !TakeEvents(bytes, header, batch) ||
      !Take(bytes, header.numbers, batch.numbers) || !Take(bytes, header.tokens, batch.tokens)) {
    return false;
  }
  batch.form = header.ids > 0 ? Batch::Form::kPage : Batch::Form::kEvents;
  batch.price_key = header.price_key;
  batch.segments.clear();
  for (Segment segment{}; batch.segments.size() < header.segments;) {
    if (!Take(bytes, segment) || segment.name_bytes > bytes.size()) return false;
    batch.segments.push_back({segment.key, "", std::string(bytes.substr(0, segment.name_bytes))});
    bytes.remove_prefix(segment.name_bytes);
  }
  const auto good_token = [&](const Batch::Token& token) {
    return std::isfinite(token.x) &&
           (token.field < header.fields || token.field == Batch::Token::kSparse);
  };
  const auto good_number = [](const Batch::Number& number) {
    return std::abs(number.value) <= NumericStats::kLargest;
  };
  return bytes.empty() && std::ranges::all_of(batch.tokens, good_token) &&
         std::ranges::all_of(batch.numbers, good_number);
}

}  // namespace

HeldEvents::HeldEvents(const Batch& batch, std::span<const uint32_t> indexes,
                       std::span<const uint64_t> ids) {
  std::vector<const Batch::Event*> events = {&batch.context};
  for (const uint32_t index : indexes) events.push_back(&batch.events[index]);
  Header header{batch.price_key,
                static_cast<uint32_t>(ids.size()),
                static_cast<uint32_t>(batch.fields.size()),
                static_cast<uint32_t>(indexes.size()),
                0,
                0,
                0};
  std::vector<uint32_t> segments;  // Those that the events have.
  size_t name_bytes = 0;
  for (const Batch::Event* event : events) {
    header.numbers += event->number_count;
    header.tokens += event->token_count;
    if (event->segment == 0 || std::ranges::count(segments, event->segment) > 0) continue;
    segments.push_back(event->segment);
    name_bytes += sizeof(Segment) + batch.segments[event->segment - 1].value.size();
  }
  header.segments = segments.size();
  bytes_.reserve(sizeof header + ids.size_bytes() + header.fields * sizeof(Field) +
                 events.size() * sizeof(Event) + header.numbers * sizeof(Batch::Number) +
                 header.tokens * sizeof(Batch::Token) + name_bytes);

  Append(header, bytes_);
  Append(ids, bytes_);
  for (const Batch::Field& field : batch.fields) {
    const std::vector<uint64_t> parents = ParentKeys(field.name);
    Append(Field{field.key, static_cast<uint8_t>(field.kind), field.traits.categorical,
                 field.traits.text, field.shared, static_cast<uint32_t>(parents.size())},
           bytes_);
    Append(std::span<const uint64_t>(parents), bytes_);
  }
  for (const Batch::Event* event : events) {
    const auto place = std::ranges::find(segments, event->segment) - segments.begin() + 1;
    Append(Event{event->number_count, event->token_count, event->log_price,
                 event->segment == 0 ? 0 : static_cast<uint32_t>(place)},
           bytes_);
  }
  for (const Batch::Event* event : events) Append(batch.NumbersOf(*event), bytes_);
  for (const Batch::Event* event : events) Append(batch.TokensOf(*event), bytes_);
  for (const uint32_t segment : segments) {
    const Batch::Name& name = batch.segments[segment - 1];
    Append(Segment{name.key, name.value.size()}, bytes_);
    bytes_ += name.value;
  }
  bytes_.shrink_to_fit();
}

std::optional<HeldEvents> HeldEvents::FromBytes(std::string bytes) {
  if (Batch batch; !UnpackChecked(bytes, batch)) return std::nullopt;
  HeldEvents events;
  events.bytes_ = std::move(bytes);
  return events;
}

size_t HeldEvents::size() const { return HeaderOf(bytes_).events; }

bool HeldEvents::is_page() const { return HeaderOf(bytes_).ids > 0; }

uint64_t HeldEvents::price_key() const { return HeaderOf(bytes_).price_key; }

std::optional<size_t> HeldEvents::Find(uint64_t id) const {
  std::string_view ids = std::string_view(bytes_).substr(sizeof(Header));
  for (size_t place = 0, count = HeaderOf(bytes_).ids; place < count; ++place) {
    if (uint64_t held = 0; Take(ids, held) && held == id) return place;
  }
  return std::nullopt;
}

void HeldEvents::Unpack(Batch& batch) const { UnpackChecked(bytes_, batch); }

}  // namespace freshet
