#include <xxhash.h>

#include <cstring>
#include <fstream>
#include <sstream>

#include "export/c_program.h"

namespace jit::test {
namespace {

class Damage : public testing::Test {
 protected:
  Damage() {
    const Tensor weights = counting({8});
    trace([=](Tensor x) { return x * weights; })
        .compile(Spec{float32, {8}}, default_device())
        .save(path_);
    std::ostringstream bytes;
    bytes << std::ifstream(path_, std::ios::binary).rdbuf();
    whole_ = bytes.str();
  }

  /// Both libraries must refuse it in the same words.
  std::string refusal_of(const std::string& bytes, fusejit_status status = FUSEJIT_BAD_FILE) const {
    std::ofstream(path_, std::ios::binary) << bytes;
    const CProgram program(path_);
    EXPECT_EQ(program.status, status);
    EXPECT_EQ(program, nullptr);
    EXPECT_THAT(error_of([&] { load(path_); }), HasSubstr(fusejit_last_error()));
    return fusejit_last_error();
  }

  /// All of the header and of the weights, and some of what lies between.
  std::size_t after(std::size_t at) const {
    return at + (at < 64 || at + 150 > whole_.size() ? 1 : 97);
  }

  const TempDir dir_;
  const std::string path_ = dir_ / "program";
  std::string whole_;
};

TEST_F(Damage, AFileThatIsCutSaysSo) {
  EXPECT_THAT(refusal_of(""), HasSubstr("is empty"));
  for (std::size_t size = 1; size < whole_.size(); size = after(size))
    ASSERT_THAT(refusal_of(whole_.substr(0, size)), HasSubstr("is cut short")) << size;
}

TEST_F(Damage, AnyAlteredBitIsFound) {
  for (std::size_t at = 0; at < whole_.size(); at = after(at)) {
    std::string bytes = whole_;
    bytes[at] = static_cast<char>(bytes[at] ^ (1 << at % 8));
    ASSERT_THAT(refusal_of(bytes), HasSubstr(at < 8 ? "is not an exported program" : "is damaged"))
        << at;
  }
  EXPECT_THAT(refusal_of(whole_ + "x"), HasSubstr("is damaged"));
}

TEST_F(Damage, ANewerFormatAsksForANewerRelease) {
  std::string bytes = whole_;
  bytes[8] = 99;
  const std::uint64_t checksum = XXH3_64bits(bytes.data(), 40);
  std::memcpy(&bytes[40], &checksum, sizeof checksum);
  EXPECT_THAT(refusal_of(bytes, FUSEJIT_NEWER_FORMAT),
              HasSubstr("has format version 99, and this release reads versions up to 1"));
}

TEST_F(Damage, WhatIsNoFileCannotBeRead) {
  EXPECT_EQ(CProgram(dir_ / "absent").status, FUSEJIT_CANNOT_READ);
  EXPECT_THAT(fusejit_last_error(), HasSubstr("absent: No such file"));
  EXPECT_EQ(CProgram(dir_.path()).status, FUSEJIT_CANNOT_READ);
  EXPECT_THAT(fusejit_last_error(), HasSubstr("it is a folder"));
}

}  // namespace
}  // namespace jit::test
