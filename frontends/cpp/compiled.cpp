#include "frontends/cpp/compiled.h"

namespace jit::detail {

Compiled::Compiled(std::vector<Capture> captures) : captures_(std::move(captures)) {
  for (const Capture& capture : captures_) ++capture.array.storage->captures;
}

Compiled::~Compiled() {
  for (const Capture& capture : captures_) --capture.array.storage->captures;
}

}  // namespace jit::detail
