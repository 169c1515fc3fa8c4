# Stops the configuration with the command that installs the Debian packages in ARGN.
function(nnferry_stop_for_packages reason)
  list(JOIN ARGN " " packages)
  message(FATAL_ERROR "${reason} On Debian or Ubuntu, run:\n  sudo apt-get install ${packages}\n")
endfunction()

# To be called before a language is enabled, which fails without saying what to install.
function(nnferry_require_compiler)
  separate_arguments(choices UNIX_COMMAND "${CMAKE_CXX_COMPILER} $ENV{CXX} c++")
  list(GET choices 0 compiler)
  find_program(compiler_path ${compiler} NO_CACHE)
  if(NOT compiler_path)
    nnferry_stop_for_packages("nnferry needs a C++20 compiler, and there is no ${compiler}." g++)
  endif()
endfunction()
