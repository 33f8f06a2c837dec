find_package(ICU REQUIRED COMPONENTS uc)

freshet_library(freshet_monitor
  SOURCES advice.cc change_detector.cc comparison.cc diagnosis.cc evidence.cc figures.cc history.cc
          monitor.cc sample.cc segments.cc
  PUBLIC freshet_base
  PRIVATE ICU::uc)
