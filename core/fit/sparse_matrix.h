#pragma once

#include <bit>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/base/pages.h"

namespace freshet::fit {

struct Entry {
  uint32_t index;
  float x;
};

// The non-zeros of one row or column. Most are exactly 1, and those are stored as an index alone.
struct Line {
  size_t size() const { return size_t{ones} + others; }

  // Calls `visit(index, x)` for each.
  template <typename Visit>
  void ForEach(Visit visit) const {
    const uint32_t* word = words;
#pragma GCC unroll 2
    for (const uint32_t* end = word + ones; word < end; ++word) visit(*word, 1.0);
#pragma GCC unroll 2
    for (const uint32_t* end = word + 2 * size_t{others}; word < end; word += 2) {
      visit(word[0], double{std::bit_cast<float>(word[1])});
    }
  }

  double Dot(const double* dense) const {
    double sum = 0;
    ForEach([&](uint32_t index, double x) { sum += dense[index] * x; });
    return sum;
  }

  void AddTo(double* dense, double times) const {
    ForEach([&](uint32_t index, double x) { dense[index] += times * x; });
  }

  double SquaredNorm() const {
    double sum = 0;
    ForEach([&](uint32_t, double x) { sum += x * x; });
    return sum;
  }

  void Prefetch() const {
    constexpr size_t kWordsPerCacheLine = 16;
    const size_t end = std::min<size_t>(ones + 2 * size_t{others}, 16 * kWordsPerCacheLine);
    for (size_t i = 0; i < end; i += kWordsPerCacheLine) PrefetchLine(words + i);
    PrefetchLine(words + end);
  }

  const uint32_t* words;
  uint32_t ones, others;
};

// Lines, one after another. A Line is valid until the next Append.
class SparseMatrix {
 public:
  size_t size() const { return extents_.size(); }

  Line operator[](size_t i) const {
    return {words_->as<uint32_t>() + extents_[i].first, extents_[i].ones, extents_[i].others};
  }

  void Append(std::span<const Entry> entries);

  // Replaces each index i by `indexes[i]`.
  void Renumber(std::span<const uint32_t> indexes);

  // The `width` lines that run across `count` others.
  template <typename LineAt>
  static SparseMatrix Transpose(size_t count, size_t width, LineAt line_at) {
    SparseMatrix across;
    across.extents_.resize(width);
    for (size_t i = 0; i < count; ++i) {
      line_at(i).ForEach([&](uint32_t index, double x) {
        ++(x == 1 ? across.extents_[index].ones : across.extents_[index].others);
      });
    }
    std::vector<Cursor> cursors = across.LayOut();
    for (size_t i = 0; i < count; ++i) {
      line_at(i).ForEach([&](uint32_t index, double x) {
        cursors[index].Put({static_cast<uint32_t>(i), static_cast<float>(x)});
      });
    }
    return across;
  }

 private:
  struct Extent {
    size_t first;
    uint32_t ones, others;
  };

  struct Cursor {
    void Put(const Entry& entry) {
      if (entry.x == 1) {
        *one++ = entry.index;
      } else {
        *other++ = entry.index;
        *other++ = std::bit_cast<uint32_t>(entry.x);
      }
    }

    uint32_t *one, *other;
  };

  // Gives the extent room at the end.
  void Place(Extent& extent);
  Cursor CursorAt(const Extent& extent);
  std::vector<Cursor> LayOut();

  std::unique_ptr<Pages> words_ = std::make_unique<Pages>();
  size_t used_ = 0, capacity_ = 0;
  std::vector<Extent> extents_;
};

}  // namespace freshet::fit
