// The words that the kit's programs share.
#pragma once

#include <nlohmann/json.hpp>

namespace kit {

using Json = nlohmann::ordered_json;

// The values of "status". Only kFailed, at any depth, fails the run.
constexpr const char* kOk = "ok";
constexpr const char* kFailed = "failed";
constexpr const char* kAbsent = "absent";
constexpr const char* kNeedsHardware = "needs hardware";

inline Json outcome(const char* status, const std::string& reason) {
  return {{"status", status}, {"reason", reason}};
}

inline Json success(const Json& findings) {
  Json result{{"status", kOk}};
  result.update(findings);
  return result;
}

/// What a crashed program prints need not be UTF-8.
inline std::string to_text(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace kit
