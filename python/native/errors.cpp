#include "errors.h"

#include <exception>
#include <stdexcept>

#include "api/failure.h"
#include "base/budget.h"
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
  PyErr_SetObject(type.ptr(), type(*problems).ptr());
}

}  // namespace

nb::object to_message(const std::string& text) {
  return nb::module_::import_("nnferry._wording").attr("in_python_terms")(to_str(text));
}

nb::object to_problem(const Problem& problem) {
  const Place& where = problem.where;
  return nb::module_::import_("nnferry.errors")
      .attr("Problem")(to_message(problem.what), to_message(problem.remedy.text), to_str(where.text),
                       to_str(where.node), to_str(where.op));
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
