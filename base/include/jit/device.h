#pragma once

#include <iosfwd>
#include <string>
#include <string_view>

#include <jit/export.h>

namespace jit {

/// Where a tensor lives. Naming a device checks nothing; its first use does.
class JIT_API Device {
 public:
  static constexpr Device cpu() { return Device(-1); }
  static Device cuda(int index = 0);
  /// Reads "cpu", "cuda" or "cuda:N".
  static Device parse(std::string_view name);

  constexpr bool is_cpu() const { return index_ < 0; }
  constexpr bool is_cuda() const { return index_ >= 0; }
  constexpr int index() const { return is_cuda() ? index_ : 0; }

  friend constexpr bool operator==(Device, Device) = default;

 private:
  constexpr explicit Device(int index) : index_(index) {}

  int index_;
};

JIT_API std::string to_string(Device device);
JIT_API std::ostream& operator<<(std::ostream& out, Device device);

/// What code is compiled for.
class JIT_API Target {
 public:
  /// "cpu" (this machine's); "x86-64", "x86-64-v2" to "x86-64-v4" or "aarch64", which are for
  /// Linux; "windows-x86-64" and its levels; or a CUDA architecture, for either system: "sm_90".
  Target(std::string name);
  Target(const char* name) : Target(std::string(name)) {}

  /// What runs on this machine's `device`.
  Target(Device device);

  static Target cpu() { return {"cpu"}; }
  /// `architecture` is 90 for compute capability 9.0.
  static Target cuda(int architecture);

  bool is_cuda() const { return name_.starts_with("sm_"); }
  const std::string& name() const { return name_; }

  friend bool operator==(const Target&, const Target&) = default;

 private:
  std::string name_;
};

}  // namespace jit
