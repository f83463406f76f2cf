// How the processes of a communicator reach each other: by files in a folder that its id names.
#pragma once

#include <filesystem>
#include <string>

namespace fusejit::sim::nccl {

class Mailbox {
 public:
  // Makes a new folder.
  static std::string make_id();

  Mailbox(std::filesystem::path folder, int rank, int ranks)
      : rank(rank), ranks(ranks), folder_(std::move(folder)) {}

  // To every rank, this one included. It never waits.
  void send(int64_t number, const std::string& message) const;
  // Each message is received once. One that does not come is a fault.
  std::string receive(int64_t number, int from) const;
  // The last rank to call it removes the folder.
  void close() const;

  const int rank;
  const int ranks;

 private:
  std::filesystem::path path_of(int64_t number, int from, int to) const;

  std::filesystem::path folder_;
};

}  // namespace fusejit::sim::nccl
