freshet_library(freshet_sim SOURCES phone_shop.cc shipping.cc PUBLIC freshet_base freshet_messages)

if(NOT FRESHET_CORE_ONLY)
  freshet_library(freshet_sim_trials SOURCES trials.cc PUBLIC freshet_client freshet_sim)
endif()
