find_package(ZLIB REQUIRED)

freshet_test(formats_test
  SOURCES columns_test.cc csv_test.cc event_reader_test.cc line_formats_test.cc variants_test.cc
  LIBRARIES absl::strings absl::time freshet_formats ZLIB::ZLIB)
