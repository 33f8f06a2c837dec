freshet_test(cluster_test
  SOURCES access_test.cc fault_test.cc sharing_test.cc
  LIBRARIES freshet_cluster freshet_test_cluster)
