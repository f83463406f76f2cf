#pragma once

#include <functional>

#include "frontends/python/convert.h"

// The methods that functions and programs have in common.

namespace jit::python {

/// `of` gives what has the methods.
template <class Class, class Of>
void add_common_methods(Class& type, Of of) {
  using Self = const typename Class::Type&;
  type.def(
          "report", [of](Self self) { return without_gil([&] { return of(self).report(); }); },
          "What compiling and running have cost. It waits for pending work.")
      .def(
          "reset_report", [of](Self self) { without_gil([&] { of(self).reset_report(); }); },
          "Forgets the step and call times. What compiling cost stays.")
      .def(
          "save",
          [of](Self self, nb::handle path, nb::handle targets) {
            const Site site{"save"};
            const auto file = from_python<std::string>(path, site);
            std::vector<Target> chosen;
            if (!targets.is_none()) {
              chosen = has_items(targets) ? from_python<std::vector<Target>>(targets, site)
                                          : std::vector{from_python<Target>(targets, site)};
            }
            without_gil([&] { of(self).save(file, chosen, site.where); });
          },
          nb::arg("path"), nb::arg("targets").none() = nb::none(),
          "Writes one file with the captured tensors and with code for each target, by default its "
          "own. Of a function it saves the latest signature. `load` and libfusejit_runtime run "
          "it.");
}

inline constexpr const char* kDumpDoc =
    "The code at a stage: 'traced', 'optimized', 'fused', 'plan', 'source' or 'assembly'.";
inline constexpr const char* kExplainDoc =
    "Each kernel with its lines, bytes and flops, and why it was not fused further.";

template <class Class, class Of>
void add_program_methods(Class& type, Of of) {
  using Self = const typename Class::Type&;
  add_common_methods(type, of);
  type.def(
          "dump",
          [of](Self self, nb::handle name) {
            const auto stage = from_python<Stage>(name, {"dump"});
            return to_python(without_gil([&] { return of(self).dump(stage); }));
          },
          nb::arg("stage"), kDumpDoc)
      .def(
          "explain",
          [of](Self self) { return to_python(without_gil([&] { return of(self).explain(); })); },
          kExplainDoc);
}

}  // namespace jit::python
