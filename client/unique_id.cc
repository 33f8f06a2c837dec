#include "client/unique_id.h"

#include <fmt/format.h>
#include <pthread.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <random>

namespace freshet {
inline namespace client {
namespace {

std::array<char, 32> prefix;
std::atomic<uint64_t> counter;

void DrawPrefix() {
  std::random_device random;
  fmt::format_to(prefix.data(), "{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

}  // namespace

std::string UniqueId() {
  [[maybe_unused]] static const int registered = [] {
    DrawPrefix();
    return pthread_atfork(nullptr, nullptr, DrawPrefix);
  }();
  return fmt::format("{}-{:x}", std::string_view(prefix.data(), prefix.size()), counter++);
}

}  // namespace client
}  // namespace freshet
