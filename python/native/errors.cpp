#include "errors.h"

#include <exception>
#include <stdexcept>

#include "api/failure.h"
#include "base/budget.h"
#include "base/codes.h"
#include "base/options.h"
#include "text.h"

namespace nnferry::python {
namespace {

const char* class_name(ErrorKind kind) {
  if (kind == ErrorKind::kCheckFailed) return "CheckFailedError";
  return kind == ErrorKind::kBadInput ? "BadInputError" : "UnsupportedError";
}

void set_error(const Error& error) {
  const nb::object type = nb::module_::import_("nnferry.errors").attr(class_name(error.kind()));
  const nb::tuple problems = to_tuple(error.problems(), to_problem);
  PyErr_SetObject(type.ptr(), type(*problems, nb::arg("message") = to_str(error.what())).ptr());
}

}  // namespace

nb::object to_problem(const Problem& problem) {
  const Place& where = problem.where;
  const nb::tuple options = to_tuple(problem.remedy.settings, [](const Setting& setting) {
    return nb::make_tuple(to_str(name_of(setting.option)),
                          setting.value.empty() ? nb::none() : nb::object(to_str(setting.value)));
  });
  return nb::module_::import_("nnferry.errors")
      .attr("Problem")(to_str(problem.what), to_str(problem.remedy.text), to_str(where.text),
                       to_str(where.node), to_str(where.op), to_str(name_of(problem.code)), options);
}

void translate_errors() {
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      set_error(error);
    } catch (const TooCostly&) {
      set_error(current_error());
    } catch (const std::length_error&) {
      PyErr_NoMemory();
    }
  });
}

}  // namespace nnferry::python
