find_package(FastFloat REQUIRED)
find_package(simdjson REQUIRED)
find_package(ZLIB REQUIRED)

freshet_library(freshet_formats
  SOURCES
    amounts.cc byte_finder.cc byte_source.cc column.cc column_types.cc csv_cells.cc csv_header.cc
    csv_parser.cc dates.cc detect_format.cc event_reader.cc json_keys.cc json_parser.cc labels.cc
    libsvm_parser.cc model_names.cc record_reader.cc row_ids.cc shuffled_records.cc text.cc
    vw_parser.cc
  PUBLIC freshet_base
  PRIVATE
    absl::flat_hash_map absl::flat_hash_set absl::inlined_vector absl::node_hash_map
    absl::strings absl::time FastFloat::fast_float freshet_canonical hwy::hwy simdjson::simdjson
    ZLIB::ZLIB)
