#pragma once

#include <string>

namespace freshet {
inline namespace client {

// An id that no other call returns, in any thread or process: 128 random bits, drawn at first use
// and again after a fork, and a counter.
std::string UniqueId();

}  // namespace client
}  // namespace freshet
