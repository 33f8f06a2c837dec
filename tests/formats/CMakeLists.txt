find_package(ZLIB REQUIRED)

freshet_test(formats_test
  SOURCES csv_test.cc event_reader_test.cc line_formats_test.cc
  LIBRARIES freshet_formats ZLIB::ZLIB)
