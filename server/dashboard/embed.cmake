# cmake -DFILES=PATH;... -DOUTPUT=PATH -P embed.cmake writes the definition of dashboard::Files.
# index.html is served at /, and any other file at /dashboard/NAME.

set(type.css "text/css; charset=utf-8")
set(type.html "text/html; charset=utf-8")
set(type.js "text/javascript; charset=utf-8")
set(type.svg "image/svg+xml")
set(type "text/plain; charset=utf-8")

set(entries "")
foreach(file IN LISTS FILES)
  cmake_path(GET file FILENAME name)
  cmake_path(GET file EXTENSION LAST_ONLY extension)
  string(REPLACE "/dashboard/index.html" "/" path "/dashboard/${name}")
  file(READ "${file}" bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  string(APPEND entries "      {\"${path}\", \"${type${extension}}\", \"${bytes}\"sv},\n")
endforeach()

file(WRITE "${OUTPUT}" "#include \"server/dashboard/files.h\"

std::span<const freshet::dashboard::File> freshet::dashboard::Files() {
  using namespace std::string_view_literals;
  static constexpr File kFiles[] = {
${entries}  };
  return kFiles;
}
")
