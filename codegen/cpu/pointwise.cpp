// The range counts positions in the flattened loop nest:
//
//     what never varies
//     for each line that the range touches:
//       what varies by line
//       for each strip: the rest, and the stores

#include "codegen/cpu/body.h"
#include "codegen/cpu/emitters.h"
#include "codegen/cpu/tiling.h"

namespace jit::codegen::cpu {

int emit_pointwise(Frame& frame) {
  const Kernel& kernel = frame.kernel;
  const std::size_t last = kernel.extents.size() - 1;
  Body body(frame, last, choose_lanes(kernel, frame.machine, last));
  std::map<Variance, std::vector<int>> varying;
  for (const auto [i, variance] : llvm::enumerate(variances(kernel)))
    varying[variance].push_back(static_cast<int>(i));

  const Lines lines(frame, last, body.lanes(), body.lanes());
  llvm::Value* streaming = streams(frame, body.lanes());
  body.emit_scalars(varying[Variance::constant], frame.origin());
  lines.for_each([&](const Lines::Line& line) {
    body.emit_scalars(varying[Variance::row], line.offsets);
    const Cut cut = aligned(frame, lines.cut(), line.start, streaming);
    for_each_strip(frame, line.columns, cut, [&](const Strip& strip) {
      body.emit_vectors(varying[Variance::element], line.offsets, strip);
      body.store(false, line.offsets, strip, streaming);
    });
  });
  return lines.granule();
}

}  // namespace jit::codegen::cpu
