freshet_library(freshet_monitor_trials SOURCES streams.cc trials.cc PUBLIC freshet_learn)

freshet_test(monitor_test SOURCES diagnosis_test.cc monitor_test.cc LIBRARIES freshet_monitor_trials)
