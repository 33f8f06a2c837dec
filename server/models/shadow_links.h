#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace freshet {

class LiveModel;

// Which models are shadows, by the name of their source. Thread-safe.
class ShadowLinks {
 public:
  // Moves a model from one source to another. An empty name is none.
  void Move(const std::shared_ptr<LiveModel>& shadow, const std::string& from,
            const std::string& to) {
    const std::lock_guard lock(mutex_);
    std::erase_if(links_, [&](const auto& link) {
      return link.first == from && link.second.lock() == shadow;
    });
    if (!to.empty()) links_.emplace(to, shadow);
    any_ = !links_.empty();
  }

  std::vector<std::shared_ptr<LiveModel>> Of(const std::string& source) const {
    std::vector<std::shared_ptr<LiveModel>> shadows;
    if (!any_) return shadows;
    const std::lock_guard lock(mutex_);
    for (auto [link, end] = links_.equal_range(source); link != end; ++link) {
      if (auto shadow = link->second.lock()) shadows.push_back(std::move(shadow));
    }
    return shadows;
  }

 private:
  std::atomic<bool> any_ = false;
  mutable std::mutex mutex_;
  std::multimap<std::string, std::weak_ptr<LiveModel>> links_;
};

}  // namespace freshet
