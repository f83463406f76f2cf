#include "sim/ptx/image.h"

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <string_view>

#include "sim/fault.h"

namespace fusejit::sim {
namespace {

class Elf {
 public:
  explicit Elf(const char* data) : data_(data), header_(read<Elf64_Ehdr>(data)) {}

  const Elf64_Ehdr& header() const { return header_; }

  // Empty if there is no such section.
  std::string_view section(std::string_view name) const {
    const char* names = data_ + section_header(header_.e_shstrndx).sh_offset;
    for (size_t index = 0; index < header_.e_shnum; ++index) {
      const Elf64_Shdr section = section_header(index);
      if (names + section.sh_name == name) return {data_ + section.sh_offset, section.sh_size};
    }
    return {};
  }

  // The image may lie at any alignment.
  template <class T>
  static T read(const char* array, size_t index = 0) {
    T value;
    std::memcpy(&value, array + index * sizeof(T), sizeof(T));
    return value;
  }

 private:
  Elf64_Shdr section_header(size_t index) const {
    return read<Elf64_Shdr>(data_ + header_.e_shoff, index);
  }

  const char* data_;
  Elf64_Ehdr header_;
};

int architecture_of(const Elf64_Ehdr& header) {
  const bool in_second_byte = header.e_ident[EI_ABIVERSION] >= 8;
  return (header.e_flags >> (in_second_byte ? 8 : 0)) & 0xff;
}

// The section .nv.info is a list of records. Those wanted here hold a symbol and a number.
std::map<std::string, Resources> resources_of(const Elf& elf) {
  struct Record {
    uint8_t format;
    uint8_t attribute;
    uint16_t size;
  };
  constexpr uint8_t has_payload = 4;
  constexpr uint8_t frame_size = 0x11;
  constexpr uint8_t register_count = 0x2f;

  const std::string_view records = elf.section(".nv.info");
  const char* symbols = elf.section(".symtab").data();
  const char* names = elf.section(".strtab").data();
  std::map<std::string, Resources> resources;
  for (size_t at = 0; at < records.size();) {
    const auto record = Elf::read<Record>(&records[at]);
    at += sizeof(Record);
    if (record.format != has_payload) continue;
    if (record.attribute == frame_size || record.attribute == register_count) {
      const auto symbol = Elf::read<Elf64_Sym>(symbols, Elf::read<uint32_t>(&records[at]));
      Resources& kernel = resources[names + symbol.st_name];
      int& field = record.attribute == frame_size ? kernel.local_bytes : kernel.registers;
      field = Elf::read<int>(&records[at], 1);
    }
    at += record.size;
  }
  return resources;
}

}  // namespace

Image read_image(const void* data) {
  const auto* bytes = static_cast<const char*>(data);
  if (std::strncmp(bytes, ELFMAG, SELFMAG) != 0) {
    if (std::strstr(bytes, ".version") == nullptr) {
      refuse(CUDA_ERROR_INVALID_IMAGE, "the image is neither a CUBIN nor PTX text");
    }
    return {bytes, std::nullopt, {}};
  }
  const Elf elf(bytes);
  if (elf.header().e_machine != EM_CUDA) {
    refuse(CUDA_ERROR_INVALID_IMAGE, "the image is an ELF file for another machine");
  }
  std::string ptx(elf.section(".nv_debug_ptx_txt"));
  if (ptx.empty()) {
    refuse(CUDA_ERROR_INVALID_IMAGE, "the CUBIN holds no PTX: compile it with -lineinfo");
  }
  std::ranges::replace(ptx, '\0', '\n');
  return {std::move(ptx), architecture_of(elf.header()), resources_of(elf)};
}

}  // namespace fusejit::sim
