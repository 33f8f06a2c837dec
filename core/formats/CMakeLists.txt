find_package(FastFloat REQUIRED)
find_package(simdjson REQUIRED)
find_package(ZLIB REQUIRED)

freshet_library(freshet_formats
  SOURCES
    byte_finder.cc byte_source.cc csv_cells.cc csv_header.cc csv_parser.cc csv_types.cc
    detect_format.cc event_reader.cc json_parser.cc labels.cc libsvm_parser.cc record_reader.cc
    text.cc vw_parser.cc
  PUBLIC freshet_base
  PRIVATE
    absl::flat_hash_map absl::flat_hash_set absl::strings FastFloat::fast_float hwy::hwy
    simdjson::simdjson ZLIB::ZLIB)
