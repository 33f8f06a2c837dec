freshet_library(freshet_monitor SOURCES monitor.cc PUBLIC freshet_base)
