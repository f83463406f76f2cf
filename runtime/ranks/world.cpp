#include "runtime/ranks/world.h"

#include <xxhash.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdio>
#include <sstream>
#include <thread>
#include <vector>

#include "base/errors.h"
#include "runtime/os/os.h"
#include "runtime/ranks/launcher.h"

namespace jit::runtime::ranks {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr std::string_view kHasEnded = "ended";
// Messages move only while they are polled, so a rank naps only once a peer is clearly late.
constexpr auto kSpinTime = 20ms;
constexpr auto kNap = 200us;

double timeout_seconds() {
  const std::string text = os::environment("FUSEJIT_RANK_TIMEOUT").value_or("1800");
  double seconds = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, seconds).ptr != end || !(seconds > 0))
    fail("FUSEJIT_RANK_TIMEOUT must be a positive number of seconds, got '{}'", text);
  return seconds;
}

void start_mpi() {
  int was_started = 0;
  check_mpi(mpi().MPI_Initialized(&was_started), "ask MPI for its state");
  if (was_started != 0) return;
  int provided = 0;
  check_mpi(mpi().MPI_Init_thread(nullptr, nullptr, kMpiThreadSerialized, &provided), "start MPI");
  static const int generation = os::fork_generation();
  // A rank that fails just goes, and mpirun then ends the others.
  os::at_exit([](int status) {
    int has_ended = 0;
    if (status != 0 || os::fork_generation() != generation) return;
    if (mpi().MPI_Finalized(&has_ended) == 0 && has_ended == 0) mpi().MPI_Finalize();
  });
}

std::string first_difference(const std::string& first, int rank, const std::string& other) {
  std::istringstream first_lines(first);
  std::istringstream other_lines(other);
  std::string a;
  std::string b;
  while (a == b && (first_lines || other_lines)) {
    if (!std::getline(first_lines, a)) a = "no further collective in this call";
    if (!std::getline(other_lines, b)) b = "no further collective in this call";
  }
  return fmt::format("the ranks disagree: rank 0 has {}, but rank {} has {}", a, rank, b);
}

}  // namespace

World& World::get() {
  static auto* const world = new World;
  return *world;
}

World::World() {
  if (!was_launched()) return;
  timeout_seconds_ = timeout_seconds();
  start_mpi();
  const Mpi& api = mpi();
  for (Handle* comm : {&control_, &channel_}) {
    check_mpi(api.MPI_Comm_dup(api.world, comm), "join the job");
    check_mpi(api.MPI_Comm_set_errhandler(*comm, api.errors_return), "join the job");
  }
  check_mpi(api.MPI_Comm_rank(control_, &rank_), "join the job");
  check_mpi(api.MPI_Comm_size(control_, &size_), "join the job");

  // MPI_Finalize begins by deleting these attributes, whoever calls it.
  const OnDelete on_delete = [](Handle, int, void* world, void*) {
    static_cast<World*>(world)->leave();
    return 0;
  };
  int key = 0;
  check_mpi(api.MPI_Comm_create_keyval(api.copy_nothing, on_delete, &key, nullptr), "join the job");
  check_mpi(api.MPI_Comm_set_attr(api.self, key, this), "join the job");
}

bool World::poll(Handle& request) {
  int has_ended = 0;
  check_mpi(mpi().MPI_Test(&request, &has_ended, nullptr), "exchange with the other ranks");
  return has_ended != 0;
}

void World::wait(Handle& request, bool is_patient) const {
  for (const Clock::time_point start = Clock::now(); !poll(request);) {
    const std::chrono::duration<double> waited = Clock::now() - start;
    if (waited > kSpinTime) std::this_thread::sleep_for(kNap);
    if (!is_patient && waited.count() > timeout_seconds_) {
      end_job(fmt::format("another rank has not answered for {} s; FUSEJIT_RANK_TIMEOUT sets that",
                          timeout_seconds_));
    }
  }
}

void World::end_job(std::string_view cause) const {
  std::fputs(fmt::format("fusejit: rank {} ends the job: {}\n", rank_, cause).c_str(), stderr);
  mpi().MPI_Abort(mpi().world, 1);
  std::abort();
}

void World::share(void* data, int bytes) {
  if (size_ == 1) return;
  Handle request = nullptr;
  check_mpi(mpi().MPI_Ibcast(data, bytes, mpi().byte, 0, control_, &request), "reach the ranks");
  wait(request);
}

std::string World::text_of(int rank, std::string_view own, std::int64_t length) {
  std::string text(own);
  text.resize(length);
  Handle request = nullptr;
  check_mpi(
      mpi().MPI_Ibcast(text.data(), static_cast<int>(length), mpi().byte, rank, control_, &request),
      "reach the ranks");
  wait(request);
  return text;
}

std::string World::meet(std::string_view intent) {
  struct Card {
    std::uint64_t hash;
    std::int64_t length;
    bool operator==(const Card&) const = default;
  };
  const Card own{XXH3_64bits(intent.data(), intent.size()), std::ssize(intent)};
  std::vector<Card> cards(size_);
  Handle request = nullptr;
  check_mpi(mpi().MPI_Iallgather(&own, sizeof own, mpi().byte, cards.data(), sizeof own, mpi().byte,
                                 control_, &request),
            "reach the ranks");
  wait(request, intent == kHasEnded);

  const auto odd = std::ranges::find_if(cards, [&](const Card& card) { return card != cards[0]; });
  if (odd == cards.end()) return "";
  const int rank = static_cast<int>(odd - cards.begin());
  const std::string first = text_of(0, intent, cards[0].length);
  return first_difference(first, rank, text_of(rank, intent, odd->length));
}

void World::agree(std::string_view intent) {
  if (size_ == 1) return;
  if (generation_ != os::fork_generation()) fail("the forked child of a rank is no rank");
  if (control_ == nullptr) fail("MPI has been finalized");
  if (const std::string difference = meet(intent); !difference.empty()) fail("{}", difference);
}

void World::leave() {
  try {
    const std::lock_guard lock(turn);
    while (!meet(kHasEnded).empty()) continue;
    control_ = nullptr;
  } catch (const Error& error) {
    end_job(error.what());
  }
}

}  // namespace jit::runtime::ranks
