cmake_minimum_required(VERSION 3.22)
project(digits LANGUAGES CXX)

find_package(nnferry 0.1 REQUIRED)
add_executable(digits digits.cpp)
target_link_libraries(digits PRIVATE nnferry::nnferry)
