// The dashboard's files, which the build embeds in the program.
#pragma once

#include <span>
#include <string_view>

namespace freshet::dashboard {

struct File {
  std::string_view path;  // Of its URL.
  std::string_view content_type;
  std::string_view content;
};

std::span<const File> Files();

}  // namespace freshet::dashboard
