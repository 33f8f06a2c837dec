#include "core/fit/sparse_matrix.h"

#include <algorithm>

namespace freshet::fit {

void SparseMatrix::Place(Extent& extent) {
  extent.first = used_;
  used_ += extent.ones + 2 * size_t{extent.others};
  if (used_ < capacity_) return;
  capacity_ = 2 * used_ + 1024;
  words_->Grow(capacity_ * sizeof(uint32_t));
}

SparseMatrix::Cursor SparseMatrix::CursorAt(const Extent& extent) {
  uint32_t* first = words_->as<uint32_t>() + extent.first;
  return {first, first + extent.ones};
}

void SparseMatrix::Append(std::span<const Entry> entries) {
  const auto ones = static_cast<uint32_t>(std::ranges::count(entries, 1.0F, &Entry::x));
  extents_.push_back({0, ones, static_cast<uint32_t>(entries.size()) - ones});
  Place(extents_.back());
  Cursor cursor = CursorAt(extents_.back());
  for (const Entry& entry : entries) cursor.Put(entry);
}

std::vector<SparseMatrix::Cursor> SparseMatrix::LayOut() {
  for (Extent& extent : extents_) Place(extent);
  std::vector<Cursor> cursors;
  cursors.reserve(extents_.size());
  for (const Extent& extent : extents_) cursors.push_back(CursorAt(extent));
  return cursors;
}

void SparseMatrix::Renumber(std::span<const uint32_t> indexes) {
  for (const Extent& extent : extents_) {
    const Cursor start = CursorAt(extent);
    for (size_t i = 0; i < extent.ones; ++i) start.one[i] = indexes[start.one[i]];
    for (size_t i = 0; i < extent.others; ++i) start.other[2 * i] = indexes[start.other[2 * i]];
  }
}

}  // namespace freshet::fit
