foreach(language Python Pandas Node Curl)
  freshet_python_test(Examples.${language} examples_test.py -v ${language})
endforeach()
