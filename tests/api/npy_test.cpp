#include <fstream>

#include "support/support.h"

namespace jit::test {
namespace {

using namespace std::string_literals;

class Npy : public testing::Test {
 protected:
  static std::string file_of(const std::string& header, const std::string& data, int version = 1) {
    std::string bytes =
        "\x93NUMPY"s + static_cast<char>(version) + '\0' + static_cast<char>(header.size());
    return bytes.append(version == 1 ? 1 : 3, '\0') + header + data;
  }

  static std::string header_of(const std::string& descr, const std::string& shape,
                               const std::string& fortran = "False") {
    return "{'descr': " + descr + ", 'fortran_order': " + fortran + ", 'shape': " + shape +
           ", }  \n";
  }

  Tensor load(const std::string& bytes) const {
    std::ofstream(path, std::ios::binary) << bytes;
    return load_npy(path);
  }

  std::string refusal(const std::string& bytes) const {
    const std::string error = error_of([&] { load(bytes); });
    EXPECT_THAT(error, AllOf(HasSubstr(path), HasSubstr("npy_test.cpp")));
    return error;
  }

  TempDir dir;
  std::string path = dir / "x.npy";
};

TEST_F(Npy, EveryDtypeAndShapeComesBack) {
  const Tensor values = tensor({0.F, 1.F, 1.F, 0.F, 1.F, 0.F}, {2, 3});
  for (const DType dtype : {bool_, int8, int16, int32, int64, uint8, uint16, uint32, uint64,
                            float16, float32, float64}) {
    save_npy(path, values.astype(dtype));
    EXPECT_EQ(load_npy(path).dtype(), dtype);
    EXPECT_EQ(floats(load_npy(path)), floats(values));
  }
  for (const Tensor& x :
       {values[0], values[{0, 1}], values[Slice{0, 0}], values[{Slice{}, 1}], Tensor(2.5)}) {
    save_npy(path, x);
    EXPECT_EQ(load_npy(path).shape(), x.shape());
    EXPECT_EQ(floats(load_npy(path)), floats(x));
    EXPECT_EQ(load_npy(path).device(), default_device());
  }
}

TEST_F(Npy, WritesWhatNumPyWrites) {
  save_npy(path, tensor(std::vector<std::int16_t>{1, 258}));
  std::string header = "{'descr': '<i2', 'fortran_order': False, 'shape': (2,), }";
  header.resize(117, ' ');
  std::ifstream file(path, std::ios::binary);
  EXPECT_EQ(std::string(std::istreambuf_iterator<char>(file), {}),
            file_of(header + "\n", "\1\0\2\1"s));
}

TEST_F(Npy, ReadsEveryVersionOrderAndSpelling) {
  const std::string big = "\0\1\0\2\0\3\0\4\0\5\1\0"s;
  for (const int version : {1, 2, 3}) {
    EXPECT_THAT(floats(load(file_of(header_of("'>i2'", "(2, 3)"), big, version))),
                ElementsAre(1, 2, 3, 4, 5, 256));
  }
  EXPECT_THAT(floats(load(file_of(header_of("'>i2'", "(2L, 3L)", "True"), big))),
              ElementsAre(1, 3, 5, 2, 4, 256));
  EXPECT_THAT(floats(load(file_of(header_of("'|u1'", "(2,2,2)", "True"), "\0\1\2\3\4\5\6\7"s))),
              ElementsAre(0, 4, 2, 6, 1, 5, 3, 7));
  EXPECT_EQ(load(file_of(R"({"shape":(),"fortran_order":True,"descr":">f4"})", "\x3f\xc0\0\0"s))
                .item<float>(),
            1.5);
  EXPECT_EQ(load(file_of(header_of("'<f8'", "(0, 3)", "True"), "")).shape(), (Shape{0, 3}));
}

TEST_F(Npy, NamesWhatIsWrongWithAFile) {
  EXPECT_THAT(refusal("1,2,3\n"), HasSubstr("not a .npy file"));
  EXPECT_THAT(refusal("PK\3\4"), HasSubstr(".npz archive"));
  EXPECT_THAT(refusal(file_of("{}", "", 4)), HasSubstr("version 4"));
  EXPECT_THAT(refusal(file_of("{'shape': ()}", "")), HasSubstr("lacks 'descr'"));
  EXPECT_THAT(refusal(file_of(header_of("'<c8'", "()"), "")), HasSubstr("'<c8' is not supported"));
  EXPECT_THAT(refusal(file_of(header_of("[('a', '<f4')]", "()"), "")), HasSubstr("structured"));
  EXPECT_THAT(refusal(file_of(header_of("'|u1'", "(-1,)"), "")), HasSubstr("negative"));
  EXPECT_THAT(refusal(file_of(header_of("'|u1'", "(1.5,)"), "")), HasSubstr("malformed"));
  EXPECT_THAT(refusal(file_of(header_of("'<f4'", "(4294967296, 4294967296)"), "")),
              HasSubstr("overflows"));
  EXPECT_THAT(refusal(file_of(header_of("'<f4'", "(1000000000000,)"), "ab")),
              HasSubstr("but it has 2"));
  EXPECT_THAT(refusal(file_of(header_of("'|u1'", "(1,)"), "ab")), HasSubstr("needs 1 bytes"));
  EXPECT_THAT(error_of([&] { load_npy(dir / "none"); }), FailsHere("No such file"));
  EXPECT_THAT(error_of([&] { load_npy(dir.path()); }), FailsHere("Is a directory"));
}

TEST_F(Npy, AFileCutAnywhereIsRefused) {
  const std::string whole = file_of(header_of("'<i2'", "(2,)"), "abcd");
  for (std::size_t size = 0; size < whole.size(); ++size)
    EXPECT_FALSE(refusal(whole.substr(0, size)).empty());
}

TEST_F(Npy, AFailedSaveKeepsTheOldFile) {
  save_npy(path, ones({1}));
  const Tensor half = zeros({1}, bfloat16);
  EXPECT_THAT(error_of([&] { save_npy(path, half); }), FailsHere("no bf16"));
  EXPECT_THAT(error_of([&] { save_npy(dir / "no/x", ones({1})); }), FailsHere("No such"));
  EXPECT_EQ(load_npy(path).item<int>(), 1);
}

TEST_F(Npy, SavingFollowsALinkAndKeepsTheMode) {
  namespace fs = std::filesystem;
  save_npy(path, ones({1}));
  fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink(path, dir / "link.npy");
  save_npy(dir / "link.npy", zeros({1}));
  EXPECT_EQ(load_npy(path).item<int>(), 0);
  EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

}  // namespace
}  // namespace jit::test
