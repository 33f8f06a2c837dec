// Lets a model's settings name the namespaces of VW text, as VW's -q and --ignore do.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <string_view>

#include "core/features/canonical.h"
#include "core/formats/record_parser.h"

namespace freshet {

// Stands in front of a sink. A sparse entry "space^word" is dropped if the settings ignore `space`.
// If they mention it otherwise, and the value is 1, it becomes a category of the feature `space`.
class NamespaceSink final : public EventSink {
 public:
  explicit NamespaceSink(const ReaderOptions& options) {
    for (const std::string& name : options.model_names) spaces_[name];
    for (const std::string& name : options.model_ignored) spaces_[name].ignored = true;
  }

  EventSink& InFrontOf(EventSink& sink) {
    sink_ = &sink;
    return spaces_.empty() ? sink : *this;
  }

  void ForgetFields() {
    for (auto& [name, space] : spaces_) space.field.Forget();
  }

  void AddSparse(std::string_view name, double value) override {
    const size_t caret = name.find('^');
    if (caret == name.npos) return sink_->AddSparse(name, value);
    std::string_view space = name.substr(0, caret);
    if (!IsPlainAscii(space)) space = CanonicalText(space, scratch_);
    const auto found = spaces_.find(absl::string_view(space.data(), space.size()));
    if (found != spaces_.end() && found->second.ignored) return;
    if (found == spaces_.end() || value != 1) return sink_->AddSparse(name, value);
    sink_->AddCategory(found->second.field.Get(found->first, *sink_), name.substr(caret + 1));
  }

  Field Intern(std::string_view name) override { return sink_->Intern(name); }
  void AddNumber(Field field, double value) override { sink_->AddNumber(field, value); }
  void AddCategory(Field field, std::string_view value) override {
    sink_->AddCategory(field, value);
  }
  absl::Status EndEvent(const Outcome& outcome) override { return sink_->EndEvent(outcome); }

 private:
  struct Space {
    bool ignored = false;
    LazyField field;
  };

  absl::flat_hash_map<std::string, Space> spaces_;
  EventSink* sink_ = nullptr;
  std::string scratch_;
};

}  // namespace freshet
