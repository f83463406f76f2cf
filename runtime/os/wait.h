#pragma once

#include <atomic>

// Sleeping until an atomic changes. On Windows, libstdc++ 12's own way can miss a wake-up.

namespace jit::os {

#if defined(_WIN32)

void sleep_on_word(const void* word, const void* seen);
void wake_one(const void* word);

template <class Word>
  requires(sizeof(Word) == 4)
void wait_while(const std::atomic<Word>& word, Word seen) {
  while (word == seen) sleep_on_word(&word, &seen);
}

#else

template <class Word>
void wait_while(const std::atomic<Word>& word, Word seen) {
  word.wait(seen);
}

template <class Word>
void wake_one(std::atomic<Word>* word) {
  word->notify_one();
}

#endif

}  // namespace jit::os
