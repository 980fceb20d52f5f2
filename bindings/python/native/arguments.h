// Python numbers as C numbers, with errors that name the argument.
#pragma once

#include <nanobind/nanobind.h>

#include <limits>
#include <string>

namespace smx::python {

namespace nb = nanobind;

[[noreturn]] inline void RaiseValueError(const char* name, const std::string& problem) {
  throw nb::value_error((std::string(name) + ' ' + problem).c_str());
}

[[noreturn]] inline void RaiseTypeError(const char* name, const std::string& problem) {
  throw nb::type_error((std::string(name) + ' ' + problem).c_str());
}

[[noreturn]] inline void RaiseWrongType(const char* name, const std::string& expected, nb::handle value) {
  RaiseTypeError(name, "must be " + expected + ", not " + nb::inst_name(value).c_str());
}

[[noreturn]] inline void RaiseWrongValue(const char* name, const std::string& expected, nb::handle value) {
  RaiseValueError(name, "must be " + expected + ", not " + nb::repr(value).c_str());
}

inline double ToDouble(nb::handle value, const char* name) {
  double number = 0;
  if (!nb::try_cast(value, number)) RaiseWrongType(name, "a number", value);
  return number;
}

// For the options in which the C interface takes zero to mean "none".
inline double ToNonzero(nb::handle value, const char* name) {
  const double number = ToDouble(value, name);
  if (number == 0) RaiseValueError(name, "must not be 0");
  return number;
}

template <typename Integer>
Integer ToInteger(nb::handle value, const char* name, Integer lowest = std::numeric_limits<Integer>::min()) {
  if (PyIndex_Check(value.ptr()) == 0) RaiseWrongType(name, "an integer", value);
  Integer number = 0;
  if (!nb::try_cast(value, number) || number < lowest) {
    RaiseWrongValue(
        name, "from " + std::to_string(lowest) + " to " + std::to_string(std::numeric_limits<Integer>::max()), value);
  }
  return number;
}

}  // namespace smx::python
