foreach(form OneServer Cluster)
  freshet_python_test(Deploy.${form} deploy_test.py -v ${form})
endforeach()
