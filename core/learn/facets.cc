#include "core/learn/facets.h"

#include <algorithm>

namespace freshet {

void FacetPlan::Set(std::span<const Recipe> recipes, size_t most) {
  most_facets_ = 1 + most * std::tuple_size_v<Recipe>;
  facets_.reserve(most_facets_);
  of_numbers_.reserve(most_facets_);
  places_.reserve(most);

  facets_.assign(1, Facet());
  for (const Recipe& recipe : recipes) {
    std::ranges::remove_copy(recipe, std::back_inserter(facets_), Facet());
  }
  std::ranges::sort(facets_);
  facets_.erase(std::unique(facets_.begin(), facets_.end()), facets_.end());

  of_numbers_.clear();
  for (size_t place = 0; place < facets_.size(); ++place) {
    if (facets_[place].view() != Facet::View::kCategory) of_numbers_.push_back(place);
  }
  places_.clear();
  for (const Recipe& recipe : recipes) {
    std::ranges::transform(recipe, places_.emplace_back().begin(), [&](Facet facet) {
      return std::ranges::lower_bound(facets_, facet) - facets_.begin();
    });
  }
  ++revision_;
}

void FacetReader::Start(const FacetPlan& plan, const Batch& batch) {
  revision_ = plan.revision_;
  readings_.reserve(plan.most_facets_ + 1);
  readings_.assign(plan.facets_.size() + 1, {});
  readings_[0].factor.x = 1;
  place_of_field_.assign(1 + batch.fields.size(), plan.facets_.size());
  for (size_t field = 0; field < batch.fields.size(); ++field) {
    const Facet facet(batch.fields[field].key, Facet::View::kCategory);
    const auto found = std::ranges::lower_bound(plan.facets_, facet);
    if (found != plan.facets_.end() && *found == facet) {
      place_of_field_[1 + field] = found - plan.facets_.begin();
    }
  }
}

bool FacetReader::FindNumber(Facet facet, std::span<const Batch::Number> numbers,
                             uint32_t& position) {
  const auto facet_of = [&](const Batch::Number& number) {
    return Facet(number.key, facet.view());
  };
  position = std::ranges::lower_bound(numbers, facet, {}, facet_of) - numbers.begin();
  return position < numbers.size() && facet_of(numbers[position]) == facet;
}

}  // namespace freshet
