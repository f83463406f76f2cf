#pragma once

#include <cstdint>
#include <map>
#include <string_view>

#include "sim/fault.h"

namespace fusejit::sim {

// No handle is given out twice, whatever its kind, so a stale or mixed-up one is always refused.
inline uintptr_t next_handle() {
  static uintptr_t last = 0x1000;
  return last += 0x10;
}

// The live objects of one kind, by handle.
template <class Handle, class Object>
class Registry {
 public:
  explicit Registry(std::string_view kind, CUresult unknown = CUDA_ERROR_INVALID_HANDLE)
      : kind_(kind), unknown_(unknown) {}

  Handle add(Object object) {
    const auto handle = reinterpret_cast<Handle>(next_handle());
    objects_.emplace(handle, std::move(object));
    return handle;
  }

  Object& at(Handle handle) {
    const auto entry = objects_.find(handle);
    if (entry == objects_.end())
      refuse(unknown_, "{} is not a live {}", static_cast<void*>(handle), kind_);
    return entry->second;
  }

  void remove(Handle handle) {
    at(handle);
    objects_.erase(handle);
  }

  // Gives how many there were.
  size_t remove_all_of(CUcontext context) {
    return std::erase_if(objects_,
                         [&](const auto& entry) { return entry.second.context == context; });
  }

  bool contains(Handle handle) const { return objects_.contains(handle); }
  size_t size() const { return objects_.size(); }

 private:
  std::string_view kind_;
  CUresult unknown_;
  std::map<Handle, Object> objects_;
};

}  // namespace fusejit::sim
