// Single instructions at their edges, bit for bit.
#include <bit>
#include <cfenv>
#include <cmath>

#include "sim/tests/gpu.h"

namespace fusejit::sim {
namespace {

struct Case {
  const char* code;
  uint64_t expected;
};

class Instruction : public Gpu {
 protected:
  // The code leaves its result in %rs0, %r0 or %rd0, as `bits` says.
  void check(int bits, const std::vector<Case>& cases) {
    const std::string result = bits == 16 ? "%rs0" : bits == 32 ? "%r0" : "%rd0";
    const std::string store = "; st.global.b" + std::to_string(bits) + " [%data], " + result + ";";
    const CUdeviceptr out = upload<uint64_t>({0});
    for (const auto& [code, expected] : cases) {
      EXPECT_OK(run(ptx(code + store), {}, {out}));
      const uint64_t actual = download<uint64_t>(out, 1)[0];
      EXPECT_TRUE(actual == expected) << code << " gives 0x" << std::hex << actual;
    }
  }
};

TEST_F(Instruction, DirectedRounding) {
  check(32, {
                {"add.rn.f32 %r0, 1.0, 0f33800000", 0x3f800000},
                {"add.rp.f32 %r0, 1.0, 0f00000001", 0x3f800001},
                {"sub.rz.f32 %r0, 1.0, 0f00000001", 0x3f7fffff},
                {"sub.rm.f32 %r0, 1.0, 1.0", 0x80000000},
                {"mul.rz.f32 %r0, 0f7F000000, 4.0", 0x7f7fffff},
                {"div.rz.f32 %r0, 1.0, 3.0", 0x3eaaaaaa},
                {"sqrt.rp.f32 %r0, 2.0", 0x3fb504f4},
                {"fma.rm.f32 %r0, 0f00000001, 0f80000001, -1.0", 0xbf800001},
                {"cvt.rz.f32.f64 %r0, 0d3FEFFFFFFFFFFFFF", 0x3f7fffff},
                {"cvt.rz.f32.u64 %r0, 0xffffffffffffffff", 0x5f7fffff},
                {"cvt.rn.f32.u64 %r0, 0x8000008000000001", 0x5f000001},
                {"cvt.rm.f32.s32 %r0, -16777217", 0xcb800001},
            });
  check(64, {
                {"add.rp.f64 %rd0, 1.0, 0d0000000000000001", 0x3ff0000000000001},
                {"fma.rz.f64 %rd0, 0d0000000000000001, -1.0, 1.0", 0x3fefffffffffffff},
                {"cvt.rm.f64.u64 %rd0, 0", 0},
            });
}

TEST_F(Instruction, TheCallersRoundingModeIsIgnoredAndKept) {
  std::fesetround(FE_UPWARD);
  check(32, {{"add.f32 %r0, 1.0, 0f00000001", 0x3f800000}});
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetround(FE_TONEAREST);
}

TEST_F(Instruction, FlushingSaturationAndNan) {
  check(32, {
                {"mul.f32 %r0, 0f80800000, 0.5", 0x80400000},
                {"mul.ftz.f32 %r0, 0f80800000, 0.5", 0x80000000},
                {"mul.ftz.f32 %r0, 0f00400000, 4.0", 0},
                {"setp.eq.ftz.f32 %p0, 0f00000001, 0.0; selp.u32 %r0, 1, 0, %p0", 1},
                {"cvt.sat.f32.f32 %r0, 1.5", 0x3f800000},
                {"cvt.sat.f32.f32 %r0, 0f7FC00000", 0},
                {"add.sat.f32 %r0, -1.0, 0.5", 0},
                {"add.f32 %r0, 0fFFC00001, 1.0", 0x7fffffff},
                {"max.f32 %r0, 0f7FC00000, 1.0", 0x3f800000},
                {"max.NaN.f32 %r0, 0f7FC00000, 1.0", 0x7fffffff},
                {"min.NaN.f32 %r0, 1.0, 0f7FC00000", 0x7fffffff},
                {"min.NaN.f32 %r0, 0.0, -0.0", 0x80000000},
                {"max.f32 %r0, -0.0, 0.0", 0},
                {"div.approx.f32 %r0, 0f7F000000, 0f7F000000", 0},
            });
  check(64, {
                {"rcp.approx.ftz.f64 %rd0, 3.0", 0x3fd5555500000000},
                {"rcp.approx.ftz.f64 %rd0, 0d800FFFFFFFFFFFFF", 0xfff0000000000000},
                {"rsqrt.approx.ftz.f64 %rd0, 0d40100000FFFFFFFF", 0x3fe0000000000000},
            });
}

TEST_F(Instruction, ConversionsToIntegersSaturate) {
  check(32, {
                {"cvt.rzi.s32.f32 %r0, 0f4F000000", 0x7fffffff},
                {"cvt.rzi.s32.f32 %r0, 0fFF800000", 0x80000000},
                {"cvt.rzi.u32.f32 %r0, -1.5", 0},
                {"cvt.rni.s32.f32 %r0, 2.5", 2},
                {"cvt.rmi.s32.f64 %r0, -0.5", 0xffffffff},
                {"cvt.rzi.s8.f32 %r0, -300.0", 0xffffff80},
                {"cvt.rzi.s32.f32 %r0, 0f7FC00000", 0},
                {"cvt.rzi.s32.f64 %r0, 0d7FF8000000000000", 0x80000000},
                {"cvt.sat.u8.s32 %r0, 300", 255},
                {"cvt.sat.u32.s32 %r0, -1", 0},
            });
  check(64, {
                {"cvt.rzi.u64.f32 %rd0, 0f5F800000", 0xffffffffffffffff},
                {"cvt.rzi.u64.f32 %rd0, 0f7FC00000", 0x8000000000000000},
            });
}

TEST_F(Instruction, ShortFloatsRoundOnce) {
  check(16, {
                {"cvt.rn.f16.f32 %rs0, 65519.0", 0x7bff},
                {"cvt.rn.f16.f32 %rs0, 65520.0", 0x7c00},
                {"cvt.rz.f16.f32 %rs0, -100000.0", 0xfbff},
                {"cvt.rn.f16.f32 %rs0, 0f33000000", 0},
                {"cvt.rn.f16.f32 %rs0, 0f33000001", 1},
                {"cvt.rn.f16.f64 %rs0, 0d3FF0020000000001", 0x3c01},
                {"cvt.rn.f16.s32 %rs0, 2049", 0x6800},
                {"cvt.rn.bf16.f32 %rs0, 0f3F808000", 0x3f80},
                {"cvt.rn.bf16.f32 %rs0, 0f3F818000", 0x3f82},
                {"cvt.rn.bf16.f32 %rs0, 0f7F7FFFFF", 0x7f80},
                {"cvt.rn.bf16.f32 %rs0, 0fFF800001", 0x7fff},
            });
}

TEST_F(Instruction, EveryShortFloatSurvivesARoundTrip) {
  const CUfunction round_trip = kernel(R"(KERNEL k(float* wide, unsigned short* back) {
      const unsigned short i = blockIdx.x * blockDim.x + threadIdx.x;
      asm("cvt.f32.f16 %0, %1;" : "=f"(wide[2 * i]) : "h"(i));
      asm("cvt.f32.bf16 %0, %1;" : "=f"(wide[2 * i + 1]) : "h"(i));
      asm("cvt.rn.f16.f32 %0, %1;" : "=h"(back[2 * i]) : "f"(wide[2 * i]));
      asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(back[2 * i + 1]) : "f"(wide[2 * i + 1]));
    })");
  constexpr size_t count = 2 << 16;
  const CUdeviceptr wide = allocate(4 * count);
  const CUdeviceptr back = allocate(2 * count);
  EXPECT_OK(run(round_trip, {256, 256}, {wide, back}));
  const std::vector<uint32_t> widened = download<uint32_t>(wide, count);
  const std::vector<uint16_t> narrowed = download<uint16_t>(back, count);
  for (uint32_t i = 0; i < count; ++i) {
    const auto bits = static_cast<uint16_t>(i / 2);
    const float value =
        i % 2 == 0 ? float{std::bit_cast<_Float16>(bits)} : std::bit_cast<float>(i / 2 << 16);
    ASSERT_EQ(widened[i], std::isnan(value) ? 0x7fffffff : std::bit_cast<uint32_t>(value)) << i;
    ASSERT_EQ(narrowed[i], std::isnan(value) ? 0x7fff : bits) << i;
  }
}

TEST_F(Instruction, Bits) {
  check(32, {
                {"shl.b32 %r0, 1, 32", 0},
                {"shr.u32 %r0, -1, 40", 0},
                {"shr.s32 %r0, -8, 40", 0xffffffff},
                {"shf.l.wrap.b32 %r0, 0x80000000, 1, 33", 3},
                {"shf.r.clamp.b32 %r0, 1, 2, 33", 2},
                {"bfe.s32 %r0, 0x0f00, 8, 4", 0xffffffff},
                {"bfe.u32 %r0, 0xf0000000, 28, 8", 15},
                {"bfi.b32 %r0, 0xff, 0x1000, 4, 4", 0x10f0},
                {"prmt.b32 %r0, 0x33221180, 0x77665544, 0x7481", 0x7744ff11},
                {"lop3.b32 %r0, 0xf0, 0xcc, 0xaa, 0x1a", 0x1a},
                {"brev.b32 %r0, 3", 0xc0000000},
                {"clz.b64 %r0, 1", 63},
                {"bfind.u32 %r0, 0", 0xffffffff},
                {"div.s32 %r0, 0x80000000, -1", 0x80000000},
                {"div.u32 %r0, 5, 0", 0xffffffff},
                {"add.cc.u32 %r1, -1, 1; addc.u32 %r0, 5, 0", 6},
                {"sub.cc.u32 %r1, 0, 1; subc.u32 %r0, 5, 0", 4},
                {"mov.b32 %r0, 1; { .reg .b32 %r0; mov.b32 %r0, 2; } add.s32 %r0, %r0, 010", 9},
            });
}

}  // namespace
}  // namespace fusejit::sim
