#include "sim/nccl/mailbox.h"

#include <chrono>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <thread>

#include "sim/fault.h"

namespace fusejit::sim::nccl {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

std::string Mailbox::make_id() {
  std::string folder = fs::temp_directory_path() / "simulated-nccl-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) refuse(CUDA_ERROR_UNKNOWN, "cannot create {}", folder);
  return folder;
}

fs::path Mailbox::path_of(int64_t number, int from, int to) const {
  return folder_ / fmt::format("{}-from-{}-to-{}", number, from, to);
}

void Mailbox::send(int64_t number, const std::string& message) const {
  const fs::path draft = folder_ / fmt::format("draft-{}", rank);
  for (int to = 0; to < ranks; ++to) {
    if (!(std::ofstream(draft, std::ios::binary) << message << std::flush))
      refuse(CUDA_ERROR_INVALID_VALUE, "the id did not come from ncclGetUniqueId");
    fs::rename(draft, path_of(number, rank, to));
  }
}

std::string Mailbox::receive(int64_t number, int from) const {
  const fs::path path = path_of(number, from, rank);
  const auto deadline = std::chrono::steady_clock::now() + 300s;
  while (!fs::exists(path)) {
    if (std::chrono::steady_clock::now() > deadline)
      refuse(CUDA_ERROR_LAUNCH_TIMEOUT, "rank {} never makes NCCL call {}", from, number);
    std::this_thread::sleep_for(200us);
  }
  std::ostringstream message;
  message << std::ifstream(path, std::ios::binary).rdbuf();
  fs::remove(path);
  return std::move(message).str();
}

void Mailbox::close() const {
  std::error_code raced;
  fs::create_directory(folder_ / fmt::format("closed-{}", rank), raced);
  for (int other = 0; other < ranks; ++other) {
    if (!fs::exists(folder_ / fmt::format("closed-{}", other), raced)) return;
  }
  fs::remove_all(folder_, raced);
}

}  // namespace fusejit::sim::nccl
