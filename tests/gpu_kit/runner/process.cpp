#include "gpu_kit/runner/process.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <list>
#include <sstream>
#include <system_error>
#include <thread>

#include <fmt/format.h>

namespace kit {
namespace {

constexpr std::size_t kTailBytes = 4000;
constexpr std::chrono::milliseconds kPollInterval(5);

int checked(int result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
  return result;
}

/// Takes a child's output. Unlike a pipe it never fills, so nothing has to drain it meanwhile.
class Sink {
 public:
  Sink() : file_(checked(memfd_create("output", MFD_CLOEXEC), "memfd_create")) {}
  ~Sink() { close(file_); }
  Sink(const Sink&) = delete;
  Sink& operator=(const Sink&) = delete;

  void replace(int file) const { dup2(file_, file); }

  std::string text() const {
    std::string bytes(lseek(file_, 0, SEEK_END), '\0');
    bytes.resize(checked(pread(file_, bytes.data(), bytes.size(), 0), "pread"));
    return bytes;
  }

 private:
  int file_;
};

class Child {
 public:
  Child(Command command, Finished& result) : result_(result), id_(checked(fork(), "fork")) {
    setpgid(id_, 0);  // on both sides, since either may come first
    if (id_ != 0) return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);  // in a group of its own it would miss a Ctrl-C
    out_.replace(STDOUT_FILENO);
    err_.replace(STDERR_FILENO);
    for (std::string& setting : command.environment) putenv(setting.data());
    std::vector<char*> words(command.words.size() + 1);
    for (std::size_t i = 0; i < command.words.size(); ++i) words[i] = command.words[i].data();
    execvp(words[0], words.data());
    std::perror(words[0]);
    _exit(127);
  }

  /// Fills in the result if the child has ended, or has to.
  bool finish(bool is_late) const {
    int status = 0;
    const bool has_ended = checked(waitpid(id_, &status, WNOHANG), "waitpid") == id_;
    if (!has_ended && !is_late) return false;
    // With whatever it has started. There is no waiting after it: a hung driver holds on to them.
    kill(-id_, SIGKILL);
    result_ = {has_ended ? describe(status) : "timed out", out_.text(), err_.text()};
    return true;
  }

 private:
  static std::string describe(int status) {
    if (WIFSIGNALED(status)) return fmt::format("killed: {}", strsignal(WTERMSIG(status)));
    return status == 0 ? "" : fmt::format("exited with {}", WEXITSTATUS(status));
  }

  Finished& result_;
  Sink out_;
  Sink err_;
  pid_t id_;
};

std::string tail(const std::string& text) {
  return text.substr(text.size() - std::min(text.size(), kTailBytes));
}

}  // namespace

Json Finished::failure() const {
  Json result = outcome(kFailed, problem);
  result["output"] = tail(out) + tail(err);
  return result;
}

Json Finished::json() const {
  if (!problem.empty()) return failure();
  const Json parsed = Json::parse(out, nullptr, false);
  return parsed.is_object() ? parsed : Finished{"printed no JSON object", out, err}.failure();
}

std::vector<std::string> Finished::lines() const {
  std::vector<std::string> result;
  std::istringstream text(out);
  for (std::string line; std::getline(text, line);) result.push_back(line);
  return result;
}

std::vector<Finished> run_all(const std::vector<Command>& commands, int jobs,
                              Clock::time_point deadline) {
  std::vector<Finished> results(commands.size(), {"timed out before it could start", "", ""});
  std::list<Child> running;
  for (std::size_t next = 0;; std::this_thread::sleep_for(kPollInterval)) {
    const bool is_late = Clock::now() >= deadline;
    running.remove_if([&](const Child& child) { return child.finish(is_late); });
    for (; !is_late && next < commands.size() && std::ssize(running) < jobs; ++next) {
      running.emplace_back(commands[next], results[next]);
    }
    if (running.empty()) return results;
  }
}

}  // namespace kit
