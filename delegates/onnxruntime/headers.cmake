# The plugin needs ONNX Runtime's headers and none of its libraries. It runs in their release and in later ones.

set(SMXPACK_ONNXRUNTIME_HEADERS_URL
    https://raw.githubusercontent.com/microsoft/onnxruntime/v1.24.2/include/onnxruntime/core/session
    CACHE STRING "Where the headers of ONNX Runtime 1.24.2 come from if none are installed")

function(smxpack_check_onnxruntime_version accepted directory)
  file(STRINGS ${directory}/onnxruntime_c_api.h line REGEX "^#define ORT_API_VERSION ")
  string(REGEX MATCH "[0-9]+" version "${line}")
  if(NOT version GREATER_EQUAL 24)
    set(${accepted} FALSE PARENT_SCOPE)
  endif()
endfunction()

# Sets `result` to the directory of the headers, or to a false value.
function(smxpack_find_onnxruntime_headers result)
  find_path(SMXPACK_ONNXRUNTIME_INCLUDE_DIR onnxruntime_c_api.h
    PATH_SUFFIXES onnxruntime onnxruntime/core/session VALIDATOR smxpack_check_onnxruntime_version)
  set(${result} ${SMXPACK_ONNXRUNTIME_INCLUDE_DIR} PARENT_SCOPE)
  if(SMXPACK_ONNXRUNTIME_INCLUDE_DIR)
    return()
  endif()

  set(directory ${CMAKE_CURRENT_BINARY_DIR}/onnxruntime-headers)
  set(names c_api cxx_api cxx_inline ep_c_api float16)
  set(hashes
    9ed0d7054a4e74249467365b25b415d36f51a44a6349e2a994a1812e4723d1e2
    5eb8809db561261210ffcafcf9823873f0603fd799542797b6b728bb3f75e5f6
    022f4559009a35b157bc05a1aae9a59a2603a17e535d9410a49d0f9187f18039
    e94ac3490697bdb107844fa9d403952ee7136134132a057eae5c1207b57ce352
    88b242845d25981633a0bbd1c148e273cf8bfb016ea3f57c4af41a06530f72b0)
  foreach(name expected IN ZIP_LISTS names hashes)
    set(header onnxruntime_${name}.h)
    # EXPECTED_HASH would make a failed download fatal.
    file(DOWNLOAD ${SMXPACK_ONNXRUNTIME_HEADERS_URL}/${header} ${directory}/${header}
      STATUS status TIMEOUT 60 TLS_VERIFY ON)
    file(SHA256 ${directory}/${header} actual)
    if(NOT actual STREQUAL expected)
      message(STATUS "${SMXPACK_ONNXRUNTIME_HEADERS_URL} did not give the pinned ${header} (${status})")
      return()
    endif()
  endforeach()
  set(${result} ${directory} PARENT_SCOPE)
endfunction()
